package ack

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"example.com/watchbill/internal/fleet"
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
	// busyWait is how long a step waits for a pool that is taken up with another task.
	busyWait = 10 * time.Second
)

func (p *provider) Send(ctx context.Context, job providers.Job, step fleet.Step) error {
	g := private[goal](job.Plan.Goal)
	if step.Name == stepApprove {
		return p.sendApproval(ctx, g, step)
	}
	var answer struct {
		Task string `json:"task_id"`
		Pool string `json:"nodepool_id"`
	}
	if step.Name == stepModify {
		// Without this reading, the change is still compared with what was asked.
		if before, err := p.api.pool(ctx, g.Cluster, g.Pool); err == nil {
			job.Run.Learned[learnedBefore] = string(providers.JSON(fingerprints(before)))
		}
	}
	delete(job.Run.Learned, learnedTask)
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
func withoutPassword(message string, step fleet.Step) string {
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

// Find never answers SafeToSend: no write has an idempotency token or a precondition, so
// one that has not shown yet may still arrive.
func (p *provider) Find(ctx context.Context, job providers.Job, step fleet.Step) (providers.Effect, error) {
	g := private[goal](job.Plan.Goal)
	if step.Name == stepApprove {
		return p.findApproval(ctx, g, job.Run.SentAt)
	}
	delete(job.Run.Learned, learnedTask)
	happened, err := p.shows(ctx, job, g, step)
	if err != nil || !happened {
		return providers.CannotTell, err
	}
	return providers.Happened, nil
}

// shows reports whether the step's task or its effect can be seen.
func (p *provider) shows(ctx context.Context, job providers.Job, g goal, step fleet.Step) (bool, error) {
	if g.Task != "" {
		progress, err := p.followControl(ctx, g, step)
		return progress.State == fleet.StateSucceeded, err
	}
	poolID, err := p.poolOf(ctx, job, g)
	if err != nil || poolID == "" {
		return false, err
	}
	if err := p.findTask(ctx, job, g.Cluster, poolID, step); err != nil || job.Run.Learned[learnedTask] != "" {
		return err == nil, err
	}
	now, err := p.api.pool(ctx, g.Cluster, poolID)
	if err != nil {
		if isGone(err) {
			return step.Name == stepDelete, nil
		}
		return false, err
	}
	switch step.Name {
	case stepCreate:
		return true, nil
	case stepDelete:
		return now.state() == "deleting", nil
	case stepModify:
		return !g.Unseen && len(notApplied(private[document](step.Body), now)) == 0, nil
	case stepRemove:
		nodes, err := p.api.nodes(ctx, g.Cluster, poolID)
		return !slices.ContainsFunc(nodes, func(n node) bool { return slices.Contains(g.Removed, n.InstanceID) && n.State != "removing" }), err
	}
	return false, nil
}

// poolOf gives the operation's pool. A new one whose ID was never heard is found by
// its name, which no pool had just before the request was sent.
func (p *provider) poolOf(ctx context.Context, job providers.Job, g goal) (string, error) {
	if g.Pool != "" {
		return g.Pool, nil
	}
	if job.Run.Learned[learnedPool] == "" {
		pools, err := p.api.pools(ctx, g.Cluster)
		if err != nil {
			return "", err
		}
		if i := slices.IndexFunc(pools, func(each pool) bool { return each.name() == g.Name }); i >= 0 {
			learn(job, pools[i].id(), "")
		}
	}
	return job.Run.Learned[learnedPool], nil
}

// findTask learns the task that a step started: one of its kind, on its pool, begun since it was sent.
func (p *provider) findTask(ctx context.Context, job providers.Job, clusterID, poolID string, step fleet.Step) error {
	tasks, err := p.api.tasks(ctx, clusterID)
	if err != nil {
		return err
	}
	for _, listed := range slices.Backward(tasks) {
		since := job.Run.SentAt
		if listed.Created.Nanosecond() == 0 {
			since = since.Truncate(time.Second)
		}
		if listed.Created.Before(since) || !listed.is(taskWords[step.Name]...) || slices.Contains(job.Run.Tasks, listed.ID) {
			continue
		}
		t, err := p.api.task(ctx, clusterID, listed.ID)
		if err != nil {
			return err
		}
		if t.Target.ID == poolID {
			learn(job, "", t.ID)
			break
		}
	}
	return nil
}
