package ack

import (
	"context"
	"slices"
	"strings"

	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
)

// Prepare notes what is there before the step, so that none of it is later taken for the step's effect.
func (p *provider) Prepare(ctx context.Context, job providers.Job, step ops.Step) error {
	g := private[goal](job.Plan.Goal)
	if step.Name == stepApprove || g.Task != "" {
		return nil
	}
	if err := p.noteBefore(ctx, job, g, step); isGone(err) {
		return providers.Outdated("%s", forPeople(err))
	} else if err != nil {
		return providers.Later(max(retryAfter(err), min(p.poll, busyWait)), "The request is not sent yet. %s", err)
	}
	return nil
}

func (p *provider) noteBefore(ctx context.Context, job providers.Job, g goal, step ops.Step) error {
	delete(job.Run.Learned, learnedTask)
	tasks, err := p.api.tasks(ctx, g.Cluster)
	if err != nil {
		return err
	}
	var existing []string
	for _, t := range tasks {
		if t.Created.After(p.api.clock.Now().Add(-2 * providers.TaskWindow)) {
			existing = append(existing, t.ID)
		}
	}
	job.NoteExisting(existing)
	if step.Name != stepModify {
		return nil
	}
	before, err := p.api.pool(ctx, g.Cluster, g.Pool)
	if err != nil {
		return err
	}
	job.Run.Learned[learnedBefore] = string(providers.JSON(fingerprints(before)))
	nodes, err := p.api.nodes(ctx, g.Cluster, g.Pool)
	job.Run.Learned[learnedExcused] = strings.Join(unreadyKeys(nodes), " ")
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
func (p *provider) Find(ctx context.Context, job providers.Job, step ops.Step) (providers.Effect, error) {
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
func (p *provider) shows(ctx context.Context, job providers.Job, g goal, step ops.Step) (bool, error) {
	if g.Task != "" {
		progress, err := p.followControl(ctx, job, g, step)
		return progress.State == ops.StateSucceeded, err
	}
	poolID, err := p.poolOf(ctx, job, g)
	if err != nil || poolID == "" {
		return false, err
	}
	if err := p.findTask(ctx, job, g, poolID, step); err != nil || job.Run.Learned[learnedTask] != "" {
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
		stays := func(n node) bool { return slices.Contains(g.Removed, n.InstanceID) && n.State != "removing" }
		return !slices.ContainsFunc(nodes, stays), err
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

// findTask adopts a task only if it is the one new task of the step's kind, on its pool and nodes, that has no owner.
func (p *provider) findTask(ctx context.Context, job providers.Job, g goal, poolID string, step ops.Step) error {
	tasks, err := p.api.tasks(ctx, g.Cluster)
	if err != nil {
		return err
	}
	var matching []string
	for _, listed := range tasks {
		if !listed.is(taskWords[step.Name]...) {
			continue
		}
		mayAdopt, err := job.MayAdopt(ctx, &p.api.clock, listed.ID, listed.Created.Time)
		if err == nil && mayAdopt {
			mayAdopt, err = p.fits(ctx, g, poolID, listed.ID)
		}
		if err != nil {
			return err
		}
		if mayAdopt {
			matching = append(matching, listed.ID)
		}
	}
	if len(matching) == 1 {
		job.Adopt(matching[0])
		job.Run.Learned[learnedTask] = matching[0]
	}
	return nil
}

// fits reports whether a task is on the pool and, as far as its results show yet, on the nodes that were asked for.
func (p *provider) fits(ctx context.Context, g goal, poolID, taskID string) (bool, error) {
	t, err := p.api.task(ctx, g.Cluster, taskID)
	if err != nil || t.Target.ID != poolID {
		return false, err
	}
	if len(g.Visited) == 0 {
		return true, nil
	}
	nodes, err := p.api.nodes(ctx, g.Cluster, poolID)
	if err != nil {
		return false, err
	}
	// What the results hold is barely documented, so they count only if they name nodes.
	isComplete := outcome(t.State) == ops.StateSucceeded && slices.ContainsFunc(nodes, t.reportsOn)
	differs := slices.ContainsFunc(nodes, func(n node) bool {
		if slices.Contains(g.Visited, n.Name) {
			return isComplete && !t.reportsOn(n)
		}
		return t.reportsOn(n)
	})
	return !differs, nil
}
