package store

import (
	"context"

	"example.com/watchbill/internal/model/fleet"
)

// Usage sums what the team's clusters use. If counts is not nil, it says which clusters do. See also Reservations.
func (cache *Cache) Usage(ctx context.Context, team string, counts func(fleet.Identity) bool) (used fleet.Usage, err error) {
	if counts == nil {
		return one(ctx, cache.read, scanUsage, `SELECT `+usageSums+` FROM clusters WHERE team = ?`, team)
	}
	err = cache.read.each(ctx, func(scan scanner) error {
		cluster, err := scanWholeCluster(scan)
		cluster.Usage.Clusters = 1
		if counts(cluster.Identity) {
			used = used.Plus(cluster.Usage)
		}
		return err
	}, wholeClusters+` WHERE c.team = ?`, team)
	return used, err
}

// ClusterUsage is what one cluster counts for in the team's Usage: nothing if it is not mirrored, or not the team's.
func (cache *Cache) ClusterUsage(ctx context.Context, team, clusterID string) (fleet.Usage, error) {
	return one(ctx, cache.read, scanUsage, `SELECT `+usageSums+` FROM clusters WHERE id = ? AND +team = ?`, clusterID, team)
}

const usageSums = `count(*), coalesce(sum(nodes), 0), total(cpu), total(memory), total(storage), coalesce(sum(unmeasured), 0)`

func scanUsage(scan scanner) (u fleet.Usage, err error) {
	err = scan(&u.Clusters, &u.Nodes, &u.CPU, &u.MemoryGiB, &u.StorageGiB, &u.Unmeasured)
	return u, err
}
