package store

import (
	"context"
	"slices"
	"strings"
	"time"

	"example.com/watchbill/internal/fleet"
)

// The shelves order the queue: what is stuck, then what can be decided, before the rest.
const (
	shelfAttention = iota
	shelfDecidable
	shelfApproved
	shelfHeld
	shelfAside
	shelfEnded
)

// Naming the partial index keeps the cost of the queue from growing with its history.
const currentRepairs = "repairs INDEXED BY repairs_current"

func shelfOf(r fleet.Repair) int {
	switch {
	case !r.Ended.IsZero():
		return shelfEnded
	case r.IsSetAside():
		return shelfAside
	case r.Attention:
		return shelfAttention
	case r.IsApproved():
		return shelfApproved
	case len(r.Blocks()) > 0:
		return shelfHeld
	}
	return shelfDecidable
}

// SaveRepair stores a repair, new or not, and announces it.
func (tx *Tx) SaveRepair(ctx context.Context, r fleet.Repair) error {
	var approved time.Time
	if d := r.Decision; d != nil && d.Approved && d.By != fleet.Watchbill {
		approved = d.At
	}
	tx.Publish(fleet.Event{Topic: fleet.TopicRepair, ID: r.ID, Cluster: r.ClusterID, Team: r.Team})
	return tx.main.run(ctx, `
		INSERT INTO repairs VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17)
		ON CONFLICT (id) DO UPDATE SET (team, zone, state, shelf, waits, failing, incident, since, approved, ended, repair) =
			(?2, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?15, ?16, ?17)`,
		r.ID, r.Team, r.Provider, r.ClusterID, r.Group, r.MemberUID, r.Zone, string(r.State), shelfOf(r), r.WaitsForPerson(),
		r.Failing, r.Incident, millis(r.Since), millis(r.Created), millis(approved), millis(r.Ended), toJSON(r))
}

// Repair returns one repair.
func (q Queries) Repair(ctx context.Context, scope fleet.Scope, id string) (fleet.Repair, error) {
	w := inScope(scope).and("id = ?", id)
	return one(ctx, q.main, document[fleet.Repair], `SELECT repair FROM repairs`+w.String(), w.args...)
}

// Repairs lists the repairs in scope: open ones in the order in which they want a person, others newest first.
func (q Queries) Repairs(ctx context.Context, scope fleet.Scope, filter fleet.RepairFilter) (page fleet.Page[fleet.Repair], err error) {
	if filter, err = filter.Clean(); err != nil {
		return page, err
	}
	w := inScope(scope).team(filter.Team).equal("provider", filter.Provider).equal("cluster_id", filter.Cluster).equal("incident", filter.Incident)
	if filter.Lone {
		w.and("incident = ''")
	}
	list := listing[fleet.Repair]{columns: "repair", from: currentRepairs, where: w, order: []string{"shelf", "n"}, read: document[fleet.Repair]}
	switch {
	case filter.State == fleet.AnyOpen:
		w.and("ended = 0 AND shelf < ?", shelfAside)
	case filter.State == fleet.NeedingAttention:
		w.and("ended = 0 AND shelf = ?", shelfAttention)
	case filter.State == fleet.SetAside:
		w.and("ended = 0 AND shelf = ?", shelfAside)
	case fleet.State(filter.State).IsOpen():
		w.and("ended = 0 AND state = ?", filter.State)
	case filter.State == fleet.AnyEnded:
		list.from, list.order, list.descending = "repairs", []string{"n"}, true
		w.and("shelf = ?", shelfEnded)
	default:
		list.from, list.order, list.descending = "repairs", []string{"n"}, true
		w.equal("state", filter.State)
	}
	if page, err = list.page(ctx, q.main, filter.Paging); err != nil || page.Total > 0 {
		return page, err
	}
	if list.from == currentRepairs {
		page.Total, err = one(ctx, q.main, column[int], "SELECT count(*) FROM "+list.from+w.String(), w.args...)
		return page, err
	}
	err = list.countUpToMax(ctx, q.main, &page)
	return page, err
}

// RepairsEndedSince lists the last few that ended, the latest first.
func (q Queries) RepairsEndedSince(ctx context.Context, scope fleet.Scope, filter fleet.RepairFilter, since time.Time) ([]fleet.Repair, error) {
	w := inScope(scope).team(filter.Team).equal("provider", filter.Provider).equal("cluster_id", filter.Cluster).and("ended != 0 AND ended > ?", millis(since))
	return all(ctx, q.main, document[fleet.Repair],
		`SELECT repair FROM repairs INDEXED BY repairs_by_end`+w.String()+` ORDER BY ended DESC LIMIT 5`, w.args...)
}

// RepairsWaiting counts those that wait for a person.
func (q Queries) RepairsWaiting(ctx context.Context, scope fleet.Scope) (int, error) {
	w := inScope(scope).and("ended = 0 AND waits")
	return one(ctx, q.main, column[int], `SELECT count(*) FROM `+currentRepairs+w.String(), w.args...)
}

// Incidents lists the incidents that hold repairs in scope, oldest first. Their counts are of those repairs alone.
func (q Queries) Incidents(ctx context.Context, scope fleet.Scope, filter fleet.RepairFilter) ([]fleet.Incident, error) {
	filter, err := filter.Clean()
	if err != nil {
		return nil, err
	}
	w := inScope(scope).team(filter.Team).equal("cluster_id", filter.Cluster).equal("incident", filter.Incident).and("ended = 0 AND incident != ''")
	return all(ctx, q.main, func(scan scanner) (incident fleet.Incident, err error) {
		var first fleet.Repair
		err = scan(fromJSON{&first}, fromMillis{&incident.Since}, &incident.Repairs, &incident.Clusters)
		incident.ID, incident.Title, incident.Reason = first.Incident, first.IncidentTitle(), first.IncidentHold().Reason
		return incident, err
	}, `SELECT repair, began, members, clusters FROM (
			SELECT min(n) AS first, min(since) AS began, count(*) AS members, count(DISTINCT cluster_id) AS clusters
			FROM `+currentRepairs+w.String()+` GROUP BY incident ORDER BY first LIMIT ?
		) JOIN repairs ON n = first ORDER BY first`, append(w.args, fleet.PageSize)...)
}

// IsKnownIncident reports whether any repair of the team is held by the incident.
func (q Queries) IsKnownIncident(ctx context.Context, team, id string) (bool, error) {
	return one(ctx, q.main, column[bool], `SELECT EXISTS (SELECT 1 FROM `+currentRepairs+` WHERE ended = 0 AND team = ? AND incident = ?)`, team, id)
}

// CurrentRepairs lists a cluster's repairs that have not ended, oldest first.
func (q Queries) CurrentRepairs(ctx context.Context, clusterID string) ([]fleet.Repair, error) {
	return all(ctx, q.main, document[fleet.Repair],
		`SELECT repair FROM repairs INDEXED BY repairs_one_a_member WHERE cluster_id = ? AND ended = 0 ORDER BY n`, clusterID)
}

// EarlierRepairs lists a group's ended repairs since a time, newest first.
func (q Queries) EarlierRepairs(ctx context.Context, clusterID, group string, since time.Time) ([]fleet.Repair, error) {
	return all(ctx, q.main, document[fleet.Repair], `
		SELECT repair FROM repairs INDEXED BY repairs_by_group WHERE (cluster_id, group_key) = (?, ?) AND ended > ? ORDER BY n DESC LIMIT ?`,
		clusterID, group, millis(since), fleet.MaxPageSize)
}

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

// RepairTrends sums up the repairs in scope that were raised since a time.
func (q Queries) RepairTrends(ctx context.Context, scope fleet.Scope, team string, since time.Time) (trends fleet.RepairTrends, err error) {
	const recent = " FROM repairs INDEXED BY repairs_by_age"
	within := func() *where {
		return inScope(scope).team(strings.ToLower(strings.TrimSpace(team))).and("created >= ?", millis(since))
	}
	daily := func(end string, w *where) ([]fleet.DailyMean, error) {
		return all(ctx, q.main, func(scan scanner) (mean fleet.DailyMean, err error) {
			err = scan(fromMillis{&mean.Day}, &mean.Count, &mean.Seconds)
			return mean, err
		}, `SELECT created / 86400000 * 86400000 AS day, count(*), avg(`+end+` - created) / 1000`+recent+w.String()+` GROUP BY day ORDER BY day`, w.args...)
	}
	if trends.ToApprove, err = daily("approved", within().and("approved != 0")); err != nil {
		return trends, err
	}
	if trends.ToRepair, err = daily("ended", within().and("state = ?", string(fleet.StateSucceeded))); err != nil {
		return trends, err
	}
	w := within()
	trends.Groups, err = all(ctx, q.main, func(scan scanner) (g fleet.BreakingGroup, err error) {
		err = scan(&g.ClusterID, &g.ClusterName, &g.GroupName, &g.Count)
		return g, err
	}, `SELECT cluster_id, repair ->> 'clusterName', repair ->> 'groupName', requests FROM (
			SELECT max(n) AS latest, count(*) AS requests`+recent+w.String()+` GROUP BY cluster_id, group_key ORDER BY requests DESC, latest DESC LIMIT 5
		) JOIN repairs ON n = latest ORDER BY requests DESC, latest DESC`, w.args...)
	return trends, err
}
