package capi

import (
	"context"

	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/capi/objects"
	"example.com/watchbill/providers/kube/gitops"
)

// execution carries out a plan that is one write to a cluster or to one of its groups.
type execution struct {
	objects.Reader
	job  providers.Job
	goal goal
}

func (x execution) Send(ctx context.Context, step ops.Step) error {
	return x.goal.Send(ctx, x.Conn, x.job, step)
}

func (x execution) Find(ctx context.Context, step ops.Step) (providers.Effect, error) {
	return x.goal.Find(ctx, x.Conn, x.job, step)
}

// Control stops the wait for a commit. Cluster API itself has no way to cancel a change.
func (x execution) Control(_ context.Context, control ops.Control) error {
	if x.goal.Git == "" || control != ops.Cancel || x.job.Run.Learned[learnedShown] != "" {
		return objects.ErrCannotStop
	}
	gitops.StopWaiting(x.job)
	return nil
}
