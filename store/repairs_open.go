package store

import (
	"context"
	"slices"
	"strings"

	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/repairs"
)

// OpenRepairCounts is what the guardrails that span clusters need to know.
type OpenRepairCounts struct {
	// Clusters lists those with repairs that have not ended, oldest request first.
	Clusters []string
	// Queued holds the clusters in which an approved repair waits for its turn.
	Queued  map[string]bool
	Running int
	// Failing keeps each cluster's failures together.
	Failing map[repairs.ZoneKey][]repairs.ZoneFailure
}

// OpenRepairCounts counts the repairs of the whole fleet that have not ended.
func (q Queries) OpenRepairCounts(ctx context.Context) (OpenRepairCounts, error) {
	counts := OpenRepairCounts{Queued: map[string]bool{}, Failing: map[repairs.ZoneKey][]repairs.ZoneFailure{}}
	seen := map[string]bool{}
	err := q.main.each(ctx, func(scan scanner) error {
		var (
			failure   repairs.ZoneFailure
			zone      repairs.ZoneKey
			state     ops.State
			isFailing bool
		)
		err := scan(&failure.Cluster, &state, &isFailing, &zone.Provider, &zone.Zone, fromMillis{&failure.Since})
		if !seen[failure.Cluster] {
			seen[failure.Cluster], counts.Clusters = true, append(counts.Clusters, failure.Cluster)
		}
		if isFailing && zone.Zone != "" {
			counts.Failing[zone] = append(counts.Failing[zone], failure)
		}
		if state == ops.StateRunning {
			counts.Running++
		}
		counts.Queued[failure.Cluster] = counts.Queued[failure.Cluster] || state == ops.StateScheduled
		return err
	}, `SELECT cluster_id, state, failing, provider, zone, since FROM `+currentRepairs+` WHERE ended = 0 ORDER BY n`)
	for _, failures := range counts.Failing {
		slices.SortStableFunc(failures, func(a, b repairs.ZoneFailure) int { return strings.Compare(a.Cluster, b.Cluster) })
	}
	return counts, err
}

// ClustersWithFaults lists the ids of the clusters for which a provider reports a fault.
func (cache *Cache) ClustersWithFaults(ctx context.Context) ([]string, error) {
	return all(ctx, cache.read, column[string], `
		SELECT DISTINCT c.id FROM records r INDEXED BY records_of_repair
		CROSS JOIN clusters c ON (c.connection, c.key) = (r.connection, r.cluster)
		WHERE r.kind IN ('fault', 'gate') AND r.kind = 'fault'`)
}

// ClustersInRepair narrows ids to the clusters that have a fault, or a repair that has not ended. Some may be listed twice.
func (s *Store) ClustersInRepair(ctx context.Context, ids []string) ([]string, error) {
	wanted := toJSON(ids)
	faulty, err := all(ctx, s.Cache.read, column[string], `
		SELECT c.id FROM json_each(?) wanted CROSS JOIN clusters c ON c.id = wanted.value
		WHERE EXISTS (SELECT 1 FROM records r WHERE (r.connection, r.cluster, r.kind) = (c.connection, c.key, 'fault'))`, wanted)
	if err != nil {
		return nil, err
	}
	open, err := all(ctx, s.main, column[string], `
		SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM repairs INDEXED BY repairs_one_a_member
		WHERE cluster_id = value AND ended = 0)`, wanted)
	return append(faulty, open...), err
}
