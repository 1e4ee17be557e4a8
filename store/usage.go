package store

import (
	"context"

	"example.com/watchbill/internal/fleet"
)

// Usage sums what the team's clusters use, and what its open operations will add. If
// counts is not nil, it says which clusters do.
func (q Queries) Usage(ctx context.Context, team string, counts func(fleet.Identity) bool) (used fleet.Usage, err error) {
	if used, err = q.presentUsage(ctx, team, counts); err != nil {
		return used, err
	}
	err = q.main.each(ctx, func(scan scanner) error {
		var adds fleet.Usage
		var subject fleet.Identity
		err := scan(fromJSON{&adds}, fromJSON{&subject})
		if counts == nil || counts(subject) {
			used = used.Plus(adds.Growth())
		}
		return err
	}, `SELECT plan -> 'adds', plan -> 'subject' FROM operations INDEXED BY operations_unsettled WHERE unsettled = 1 AND team = ?`, team)
	return used, err
}

func (q Queries) presentUsage(ctx context.Context, team string, counts func(fleet.Identity) bool) (used fleet.Usage, err error) {
	if counts == nil {
		return one(ctx, q.cache, func(scan scanner) (u fleet.Usage, err error) {
			err = scan(&u.Clusters, &u.Nodes, &u.CPU, &u.MemoryGiB, &u.StorageGiB, &u.Unmeasured)
			return u, err
		}, `SELECT count(*), coalesce(sum(nodes), 0), total(cpu), total(memory), total(storage), coalesce(sum(unmeasured), 0)
			FROM clusters WHERE team = ?`, team)
	}
	err = q.cache.each(ctx, func(scan scanner) error {
		cluster, err := scanWholeCluster(scan)
		if cluster.Usage.Clusters = 1; counts(cluster.Identity) {
			used = used.Plus(cluster.Usage)
		}
		return err
	}, wholeClusters+` WHERE c.team = ?`, team)
	return used, err
}
