package ack

import (
	"context"
	"slices"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/actions"
)

// target is what an action or panel is about, as ACK has it now. A cluster's action has no pool.
type target struct {
	providers.Request
	clusterID string
	pool      pool
	nodes     []node
}

func (p *provider) target(ctx context.Context, request providers.Request) (t *target, err error) {
	if request.Cluster == nil {
		return nil, apperr.ErrNotFound
	}
	t = &target{Request: request, clusterID: request.Cluster.Key}
	if i := slices.IndexFunc(request.Cluster.Members, func(m fleet.Member) bool { return m.Key == request.Member }); i >= 0 {
		t.Group = request.Cluster.Members[i].Group
	}
	if t.Group == "" {
		return t, nil
	}
	if t.pool, err = p.api.pool(ctx, t.clusterID, t.Group); err != nil {
		return nil, err
	}
	t.nodes, err = p.api.nodes(ctx, t.clusterID, t.Group)
	return t, err
}

func (t *target) path() string { return poolPath(t.clusterID, t.pool.id()) }

// formBuilder builds an action's form on its target.
type formBuilder func(context.Context, *target, *form.Field) (providers.Draft, error)

// withTarget reads the request's target afresh before it builds the form.
func (p *provider) withTarget(build formBuilder) actions.FormFunc {
	return func(ctx context.Context, request providers.Request, f *form.Field) (providers.Draft, error) {
		t, err := p.target(ctx, request)
		if err != nil {
			return providers.Draft{}, forPeople(err)
		}
		if request.Member != "" && t.Group == "" {
			return providers.Draft{}, apperr.ErrNotFound
		}
		draft, err := build(ctx, t, f)
		return draft, forPeople(err)
	}
}
