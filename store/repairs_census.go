package store

import (
	"context"
	"slices"
	"strings"

	"example.com/watchbill/internal/fleet"
)

// RepairCensus is what the guardrails that span clusters need to know.
type RepairCensus struct {
	// Clusters lists those with repairs that have not ended, oldest request first.
	Clusters []string
	// Queued holds the clusters in which an approved repair waits for its turn.
	Queued  map[string]bool
	Running int
	// Failing keeps each cluster's failures together.
	Failing map[fleet.ZoneKey][]fleet.ZoneFailure
}

// RepairCensus counts the repairs of the whole fleet that have not ended.
func (q Queries) RepairCensus(ctx context.Context) (RepairCensus, error) {
	census := RepairCensus{Queued: map[string]bool{}, Failing: map[fleet.ZoneKey][]fleet.ZoneFailure{}}
	seen := map[string]bool{}
	err := q.main.each(ctx, func(scan scanner) error {
		var (
			failure   fleet.ZoneFailure
			zone      fleet.ZoneKey
			state     fleet.State
			isFailing bool
		)
		err := scan(&failure.Cluster, &state, &isFailing, &zone.Provider, &zone.Zone, fromMillis{&failure.Since})
		if !seen[failure.Cluster] {
			seen[failure.Cluster], census.Clusters = true, append(census.Clusters, failure.Cluster)
		}
		if isFailing && zone.Zone != "" {
			census.Failing[zone] = append(census.Failing[zone], failure)
		}
		if state == fleet.StateRunning {
			census.Running++
		}
		census.Queued[failure.Cluster] = census.Queued[failure.Cluster] || state == fleet.StateScheduled
		return err
	}, `SELECT cluster_id, state, failing, provider, zone, since FROM `+currentRepairs+` WHERE ended = 0 ORDER BY n`)
	for _, failures := range census.Failing {
		slices.SortStableFunc(failures, func(a, b fleet.ZoneFailure) int { return strings.Compare(a.Cluster, b.Cluster) })
	}
	return census, err
}

// ClustersWithFaults lists the ids of the clusters for which a provider reports a fault.
func (q Queries) ClustersWithFaults(ctx context.Context) ([]string, error) {
	return all(ctx, q.cache, column[string], `
		SELECT DISTINCT c.id FROM records r INDEXED BY records_of_repair CROSS JOIN clusters c ON (c.connection, c.key) = (r.connection, r.cluster)
		WHERE r.kind IN ('fault', 'gate') AND r.kind = 'fault'`)
}

// ClustersInRepair narrows ids to the clusters that have a fault, or a repair that has not ended. Some may be listed twice.
func (q Queries) ClustersInRepair(ctx context.Context, ids []string) ([]string, error) {
	wanted := toJSON(ids)
	faulty, err := all(ctx, q.cache, column[string], `
		SELECT c.id FROM json_each(?) wanted CROSS JOIN clusters c ON c.id = wanted.value
		WHERE EXISTS (SELECT 1 FROM records r WHERE (r.connection, r.cluster, r.kind) = (c.connection, c.key, 'fault'))`, wanted)
	if err != nil {
		return nil, err
	}
	open, err := all(ctx, q.main, column[string], `
		SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM repairs INDEXED BY repairs_one_a_member WHERE cluster_id = value AND ended = 0)`, wanted)
	return append(faulty, open...), err
}
