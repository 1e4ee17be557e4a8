package ack

import (
	"context"
	"slices"
	"strings"

	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
)

// Prepare notes what is there before the step, so that none of it is later taken for the step's effect.
func (e poolExecution) Prepare(ctx context.Context, step ops.Step) error {
	return e.unsent(e.noteBefore(ctx, step))
}

// unsent says what a read that failed before a step means for the operation.
func (e execution) unsent(err error) error {
	switch {
	case isGone(err):
		return providers.Outdated("%s", forPeople(err))
	case err != nil:
		return providers.Later(max(retryAfter(err), e.retryWait()), "The request is not sent yet. %s", err)
	}
	return nil
}

func (e execution) noteTasks(ctx context.Context) error {
	delete(e.job.Run.Learned, learnedTask)
	tasks, err := e.api.tasks(ctx, e.goal.Cluster)
	if err != nil {
		return err
	}
	var existing []string
	for _, t := range tasks {
		if t.Created.After(e.api.Clock.Now().Add(-2 * providers.TaskWindow)) {
			existing = append(existing, t.ID)
		}
	}
	e.job.NoteExisting(existing)
	return nil
}

func (e poolExecution) noteBefore(ctx context.Context, step ops.Step) error {
	if err := e.noteTasks(ctx); err != nil {
		return err
	}
	if step.Name != stepModify && step.Name != stepConfigure {
		return nil
	}
	before, err := e.api.pool(ctx, e.goal.Cluster, e.goal.Pool)
	if err != nil {
		return err
	}
	e.job.Run.Learned[learnedBefore] = string(providers.JSON(fingerprints(before)))
	nodes, err := e.api.nodes(ctx, e.goal.Cluster, e.goal.Pool)
	e.job.Run.Learned[learnedExcused] = strings.Join(unreadyKeys(nodes), " ")
	return err
}

func unreadyKeys(nodes []node) (keys []string) {
	for _, n := range nodes {
		if !n.ready() {
			keys = append(keys, n.key())
		}
	}
	return keys
}

// Find never answers SafeToSend: no write has an idempotency token or a precondition, so
// one that has not shown yet may still arrive.
func (e poolExecution) Find(ctx context.Context, step ops.Step) (providers.Effect, error) {
	delete(e.job.Run.Learned, learnedTask)
	happened, err := e.isVisible(ctx, step)
	if err != nil || !happened {
		return providers.CannotTell, err
	}
	return providers.Happened, nil
}

// isVisible reports whether the step's task or its effect can be seen.
func (e poolExecution) isVisible(ctx context.Context, step ops.Step) (bool, error) {
	poolID, err := e.poolOf(ctx)
	if err != nil || poolID == "" {
		return false, err
	}
	if err := e.findTask(ctx, poolID, step); err != nil || e.job.Run.Learned[learnedTask] != "" {
		return err == nil, err
	}
	now, err := e.api.pool(ctx, e.goal.Cluster, poolID)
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
		return !e.goal.Unseen && len(notApplied(private[document](step.Body), now)) == 0, nil
	case stepRemove:
		nodes, err := e.api.nodes(ctx, e.goal.Cluster, poolID)
		stays := func(n node) bool { return slices.Contains(e.goal.Removed, n.InstanceID) && n.State != "removing" }
		return !slices.ContainsFunc(nodes, stays), err
	}
	return false, nil
}

// poolOf gives the operation's pool. A new one whose ID was never received is found by
// its name, which no pool had just before the request was sent.
func (e poolExecution) poolOf(ctx context.Context) (string, error) {
	if e.goal.Pool != "" {
		return e.goal.Pool, nil
	}
	if e.job.Run.Learned[learnedPool] == "" {
		pools, err := e.api.pools(ctx, e.goal.Cluster)
		if err != nil {
			return "", err
		}
		if i := slices.IndexFunc(pools, func(each pool) bool { return each.name() == e.goal.Name }); i >= 0 {
			e.learn(pools[i].id(), "")
		}
	}
	return e.job.Run.Learned[learnedPool], nil
}

// findTask adopts a task only if it is the one new task of the step's kind, on its target and nodes, that has no owner.
// The target is a pool's ID, or the cluster's.
func (e execution) findTask(ctx context.Context, targetID string, step ops.Step) error {
	tasks, err := e.api.tasks(ctx, e.goal.Cluster)
	if err != nil {
		return err
	}
	var matching []string
	for _, listed := range tasks {
		if !listed.is(taskWords[step.Name]...) {
			continue
		}
		mayAdopt, err := e.job.MayAdopt(ctx, &e.api.Clock, listed.ID, listed.Created.Time)
		if err == nil && mayAdopt {
			mayAdopt, err = e.taskMatches(ctx, targetID, listed.ID)
		}
		if err != nil {
			return err
		}
		if mayAdopt {
			matching = append(matching, listed.ID)
		}
	}
	if len(matching) == 1 {
		e.job.Adopt(matching[0])
		e.job.Run.Learned[learnedTask] = matching[0]
	}
	return nil
}

// taskMatches reports whether a task is on the target and, as far as its results show yet, on the nodes that were asked for.
func (e execution) taskMatches(ctx context.Context, targetID, taskID string) (bool, error) {
	t, err := e.api.task(ctx, e.goal.Cluster, taskID)
	if err != nil || t.Target.ID != targetID {
		return false, err
	}
	if len(e.goal.Visited) == 0 {
		return true, nil
	}
	nodes, err := e.api.nodes(ctx, e.goal.Cluster, targetID)
	if err != nil {
		return false, err
	}
	// A task that has ended without naming the nodes may have been for any others of the pool.
	isComplete := outcome(t.State) == ops.StateSucceeded
	differs := slices.ContainsFunc(nodes, func(n node) bool {
		if slices.Contains(e.goal.Visited, n.Name) {
			return isComplete && !t.reportsOn(n)
		}
		return t.reportsOn(n)
	})
	return !differs, nil
}
