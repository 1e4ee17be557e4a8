package ack

import (
	"context"
	"errors"
	"strings"
	"time"

	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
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
)

// taskWords are what the type of each step's task is expected to contain.
var taskWords = map[string][]string{
	stepCreate: {"create"}, stepModify: {"update", "modify", "scal"}, stepDelete: {"delete"}, stepRemove: {"remove"},
	stepUpgrade: {"upgrade"}, stepFix: {"vul", "cve"}, stepRepair: {"repair"}, stepConfigure: {"config"},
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

func (p *provider) Send(ctx context.Context, job providers.Job, step ops.Step) error {
	g := private[goal](job.Plan.Goal)
	if step.Name == stepApprove {
		return p.sendApproval(ctx, g, step)
	}
	var answer struct {
		Task string `json:"task_id"`
		Pool string `json:"nodepool_id"`
	}
	err := p.api.send(ctx, step, &answer)
	switch refused, _ := errors.AsType[*apiError](err); {
	case err == nil:
		learn(job, answer.Pool, answer.Task)
		return nil
	case isThrottled(err):
		return providers.Later(max(refused.retryAfter, min(p.poll, busyWait)), "%s", err)
	case errorCode(err) == "InvalidNodePoolStatus.Forbidden" && !strings.Contains(refused.Message, "fail"):
		return providers.Later(min(p.poll, busyWait), "Waiting for the pool's running task to end. %s", err)
	case isGone(err):
		return providers.Outdated("%s", forPeople(err))
	case isRefusal(err):
		return providers.Refused("%s", withoutPassword(err.Error(), step))
	}
	return err
}

// withoutPassword keeps a refusal that quotes the request from revealing it.
func withoutPassword(message string, step ops.Step) string {
	if password := private[document](step.Body).text(pathPassword); password != "" {
		return strings.ReplaceAll(message, password, "the password")
	}
	return message
}

func learn(job providers.Job, poolID, taskID string) {
	if poolID != "" {
		job.Run.Learned[learnedPool] = poolID
	}
	if taskID != "" {
		job.Run.Learned[learnedTask], job.Run.Tasks = taskID, append(job.Run.Tasks, taskID)
	}
}
