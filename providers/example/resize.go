package example

import (
	"context"
	"net/http"
	"time"

	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/rest"
)

// resize carries out one plan.
type resize struct {
	api  *rest.Client
	job  providers.Job
	goal resizeGoal
}

func (p *provider) newResize(job providers.Job, goal resizeGoal) resize {
	return resize{api: p.api, job: job, goal: goal}
}

func (r resize) Send(ctx context.Context, step ops.Step) error {
	_, err := r.api.Do(ctx, rest.Request{Method: step.Method, Path: step.Path, Body: step.Body})
	if rest.StatusOf(err) == http.StatusConflict {
		return providers.Outdated("The cluster has changed since the plan was made.")
	}
	return rest.WriteOutcome(err, time.Second)
}

func (r resize) Find(ctx context.Context, _ ops.Step) (providers.Effect, error) {
	live, err := get[cluster](ctx, r.api, clusterPath(r.goal.Cluster))
	switch {
	case rest.StatusOf(err) == http.StatusNotFound:
		return providers.CannotTell, nil
	case err != nil:
		return providers.CannotTell, err
	case live.LastRequest == r.goal.Request.RequestID:
		return providers.Happened, nil
	case live.Revision == r.goal.Request.Revision:
		// Should the first request still arrive, the revision lets only one of the two act.
		return providers.SafeToSend, nil
	}
	return providers.CannotTell, nil
}

func (r resize) Follow(ctx context.Context) (ops.Progress, error) {
	return r.job.EndIfStalled(r.progress(ctx))
}

func (r resize) progress(ctx context.Context) (ops.Progress, error) {
	live, err := get[cluster](ctx, r.api, clusterPath(r.goal.Cluster))
	switch {
	case rest.StatusOf(err) == http.StatusNotFound:
		return ops.Progress{State: ops.StateFailed, Message: "The cluster is gone."}, nil
	case err != nil:
		return ops.Progress{}, err
	case live.Nodes != r.goal.Request.Nodes:
		return ops.Progress{State: ops.StateFailed, Message: "Something else has resized the cluster."}, nil
	case live.Ready != live.Nodes:
		return ops.Progress{State: ops.StateRunning, Message: "Waiting for the cluster to reach its new size."}, nil
	}
	return ops.Progress{State: ops.StateSucceeded}, nil
}
