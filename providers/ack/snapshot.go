package ack

import (
	"context"
	"errors"
	"slices"

	"example.com/watchbill/internal/model/fleet"
)

// snapshot is a cluster as one poll read it.
type snapshot struct {
	cluster  cluster
	pools    []pool
	nodes    []node
	policies []policy
	tasks    []task
	// kubeNodes are those of the pools that ask before repairing, unless kubeError is set.
	kubeNodes map[string]*kubeNode
	kubeError error
	faults    []fleet.Fault
}

func (p *provider) read(ctx context.Context, c cluster) (seen *snapshot, err error) {
	seen = &snapshot{cluster: c}
	if seen.pools, err = p.api.pools(ctx, c.ID); err != nil {
		return nil, err
	}
	if seen.nodes, err = p.api.nodes(ctx, c.ID, ""); err != nil {
		return nil, err
	}
	// The list of pools has no count to tell a stray answer by, and taking one for empty would end every fault.
	if len(seen.pools) == 0 && slices.ContainsFunc(seen.nodes, func(n node) bool { return n.Pool != "" }) {
		return nil, errors.New("ACK lists nodes of pools, but no pools")
	}
	// Pools and nodes are worth showing without tasks, and a pool's gate tells of a policy that is missing.
	tasks, _ := p.api.tasks(ctx, c.ID)
	seen.tasks = p.api.withDetails(ctx, c.ID, tasks)
	if slices.ContainsFunc(seen.pools, func(each pool) bool { return each.customPolicy() != "" }) {
		seen.policies, err = p.api.policies(ctx, c.ID)
		if isTransient(err) {
			return nil, err // Going on would drop, for a moment, the requests that use the policy's own labels.
		}
	}
	if gated := seen.gatedPools(); len(gated) > 0 {
		seen.kubeNodes, seen.kubeError = p.kubeNodes(ctx, c.ID, gated)
	}
	return seen, nil
}

func (r *snapshot) gatedPools() (ids []string) {
	for _, each := range r.pools {
		if each.gate(r.policies).Mode == fleet.Gated {
			ids = append(ids, each.id())
		}
	}
	return ids
}
