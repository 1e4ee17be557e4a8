package ack

import (
	"context"
	"strings"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/rest"
)

// The steps, named after the vendor's actions.
const (
	stepCreate    = "CreateClusterNodePool"
	stepModify    = "ModifyClusterNodePool"
	stepDelete    = "DeleteClusterNodepool"
	stepRemove    = "RemoveNodePoolNodes"
	stepUpgrade   = "UpgradeClusterNodepool"
	stepFix       = "FixNodePoolVuls"
	stepRepair    = "RepairClusterNodePool"
	stepConfigure = "ModifyNodePoolNodeConfig"

	stepPrecheck       = "RunClusterCheck"
	stepUpgradeCluster = "UpgradeCluster"
)

// taskWords are what the type of each step's task is expected to contain.
var taskWords = map[string][]string{
	stepCreate: {"create"}, stepModify: {"update", "modify", "scal"}, stepDelete: {"delete"}, stepRemove: {"remove"},
	stepUpgrade: {"upgrade"}, stepFix: {"vul", "cve"}, stepRepair: {"repair"}, stepConfigure: {"config"},
	stepUpgradeCluster: {"cluster_upgrade", "master_upgrade"},
}

const (
	learnedTask = "task"
	learnedPool = "pool"
	// learnedBefore holds the fingerprints of the pool just before it was modified.
	learnedBefore = "before"
	// learnedExcused holds the nodes that were not Ready just before the pool was modified.
	learnedExcused = "excused"
	// learnedWaiting holds when Follow began to wait for something that no task is working on.
	learnedWaiting = "waitingSince"
	// busyWait is how long a step waits for a pool that is taken up with another task.
	busyWait = 10 * time.Second
)

// execution is what every kind of job has: the job itself, its goal, and the way to ACK.
type execution struct {
	api  *client
	poll time.Duration
	job  providers.Job
	goal goal
}

func (p *provider) newExecution(job providers.Job, g goal) execution {
	return execution{api: p.api, poll: p.PollInterval(), job: job, goal: g}
}

// poolExecution creates, changes or deletes a pool, or works on its nodes.
type poolExecution struct{ execution }

func (p *provider) newPoolExecution(job providers.Job, g goal) poolExecution {
	return poolExecution{p.newExecution(job, g)}
}

func (e execution) lastStep() ops.Step { return e.job.Plan.Steps[len(e.job.Plan.Steps)-1] }

// retryWait is the least wait before a step that ACK did not take is sent again.
func (e execution) retryWait() time.Duration { return min(e.poll, busyWait) }

func (e execution) Send(ctx context.Context, step ops.Step) error {
	var answer createAnswer
	var into any = &answer.taskAnswer
	if step.Name == stepCreate {
		into = &answer
	}
	if err := e.api.send(ctx, step, into); err != nil {
		return e.writeOutcome(err, step)
	}
	e.learn(answer.Pool, answer.Task)
	return nil
}

func (e execution) writeOutcome(err error, step ops.Step) error {
	// A refusal may quote the request.
	err = rest.Redact(err, private[document](step.Body).text(pathPassword), "the password")
	refusal := rest.ErrorOf(err)
	isBusy := refusal.Code == "InvalidNodePoolStatus.Forbidden" && !strings.Contains(refusal.Detail, "fail")
	switch {
	case refusal.Throttled: // This comes first, whatever the code.
	case isBusy:
		return providers.Later(e.retryWait(), "Waiting for the pool's running task to end. %s", err)
	case isGone(err):
		return providers.Outdated("%s", forPeople(err))
	}
	return rest.WriteOutcome(err, e.retryWait())
}

func (e execution) learn(poolID, taskID string) {
	run := e.job.Run
	if poolID != "" {
		run.Learned[learnedPool] = poolID
	}
	if taskID != "" {
		run.Learned[learnedTask] = taskID
		run.Tasks = append(run.Tasks, taskID)
	}
}

func (e execution) Control(ctx context.Context, control ops.Control) error {
	id := e.job.Run.Learned[learnedTask]
	if id == "" || !e.job.Plan.Cancellable {
		return apperr.Errorf(apperr.Conflict, "ACK cannot %s this operation.", control)
	}
	err := e.api.send(ctx, controlStep(control, id), new(any))
	if rest.ErrorOf(err).Rejected {
		return apperr.Errorf(apperr.Conflict, "%s", err)
	}
	return err
}
