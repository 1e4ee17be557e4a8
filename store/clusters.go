package store

import (
	"context"
	"encoding/json"
	"strings"

	"example.com/watchbill/internal/fleet"
)

var clusterOrders = map[string][]string{
	"name":      {"sort_name", "n"},
	"created":   {"created", "n"},
	"version":   {"sort_version", "sort_name", "n"},
	"health":    {"health", "sort_name", "n"},
	"unhealthy": {"sort_trouble", "sort_name", "n"},
	"team":      {"team", "sort_name", "n"},
}

// Clusters lists what lists show of the clusters in scope: no labels, conditions or facts.
func (q Queries) Clusters(ctx context.Context, scope fleet.Scope, filter fleet.ClusterFilter) (page fleet.Page[fleet.Cluster], err error) {
	if filter, err = filter.Clean(); err != nil {
		return page, err
	}
	sort, descending := strings.CutPrefix(filter.Sort, "-")
	w := inScope(scope).team(filter.Team).equal("provider", filter.Provider).equal("+connection", filter.Connection)
	if healths := filter.Healths(); healths != nil {
		ranks := make([]int64, len(healths))
		for i, health := range healths {
			ranks[i] = healthRank(health)
		}
		in(w, "health", ranks)
	}
	count, from := "SELECT coalesce(sum(count), 0) FROM tallies", "clusters"
	if filter.Version != "" {
		version := sortableVersion(filter.Version)
		w.and("sort_version >= ? AND sort_version < ?", version, version+"\U0010ffff")
	}
	if filter.Search != "" {
		if from, err = q.searchClusters(ctx, w, fold(filter.Search)); err != nil {
			return page, err
		}
	}
	if filter.Version != "" || filter.Search != "" {
		count = "SELECT count(*) FROM " + from
	}

	page, err = listing[fleet.Cluster]{
		columns: `id, connection, provider, team, name, kind, namespace, project, environment, version,
			health, phase, summary, since, created, ready, desired`,
		from: from, where: w, order: clusterOrders[sort], descending: descending, read: scanListedCluster,
	}.page(ctx, q.cache, filter.Paging)
	if err == nil && page.Total == 0 {
		page.Total, err = one(ctx, q.cache, column[int], count+w.String(), w.args...)
	}
	return page, err
}

// fewMatches is the most rows for which looking each up beats reading an index in order.
const fewMatches = 400

// searchClusters adds the conditions for every word of the text, and returns the table to read.
func (q Queries) searchClusters(ctx context.Context, w *where, text string) (from string, err error) {
	for word := range strings.FieldsSeq(text) {
		w.and("instr(search, ?)", word)
	}
	query := endingsQuery(text)
	if query == "" {
		return "clusters", nil
	}
	found, err := one(ctx, q.cache, column[string],
		`SELECT json_group_array(docid) FROM (SELECT docid FROM cluster_words WHERE endings MATCH ? LIMIT ?)`, query, fewMatches+1)
	if err != nil || strings.Count(found, ",") >= fewMatches {
		return "clusters", err
	}
	w.and("n IN (SELECT value FROM json_each(?))", found)
	return "clusters NOT INDEXED", nil
}

func scanListedCluster(scan scanner) (c fleet.Cluster, err error) {
	var health int
	err = scan(&c.ID, &c.Connection, &c.Provider, &c.Team, &c.Name, &c.Kind, &c.Namespace, &c.Project, &c.Environment, &c.Version,
		&health, &c.Phase, &c.Summary, fromMillis{&c.Since}, fromMillis{&c.Created}, &c.Ready, &c.Desired)
	c.Health = fleet.Healths[health]
	return c, err
}

const wholeClusters = `
	SELECT r.record, r.private, c.team, c.since
	FROM clusters c JOIN records r ON (r.connection, r.cluster, r.kind, r.key) = (c.connection, c.key, 'cluster', '')`

func scanWholeCluster(scan scanner) (c fleet.Cluster, err error) {
	err = scan(fromJSON{&c}, (*[]byte)(&c.Private), &c.Team, fromMillis{&c.Since})
	return c, err
}

// Cluster returns one cluster without its parts.
func (q Queries) Cluster(ctx context.Context, scope fleet.Scope, id string) (fleet.Cluster, error) {
	w := inScope(scope).and("c.id = ?", id)
	return one(ctx, q.cache, scanWholeCluster, wholeClusters+w.String(), w.args...)
}

// ClusterByKey returns the cluster that its provider addresses so, whoever owns it.
func (q Queries) ClusterByKey(ctx context.Context, connection, key string) (fleet.Cluster, error) {
	return one(ctx, q.cache, scanWholeCluster, wholeClusters+` WHERE (c.connection, c.key) = (?, ?)`, connection, key)
}

// Detail returns one cluster with its parts, each kind in the order of its keys.
func (q Queries) Detail(ctx context.Context, scope fleet.Scope, id string) (*fleet.Detail, error) {
	cluster, err := q.Cluster(ctx, scope, id)
	if err != nil {
		return nil, err
	}
	d := &fleet.Detail{Cluster: cluster, Groups: []fleet.Group{}, Members: []fleet.Member{}}
	err = q.cache.each(ctx, func(scan scanner) error {
		var kind string
		var private, record []byte
		if err := scan(&kind, &private, &record); err != nil {
			return err
		}
		switch fleet.RecordKind(kind) {
		case fleet.KindGroup:
			return decodeOnto(&d.Groups, record, fleet.Group{Cluster: d.Key, Private: private})
		case fleet.KindMember:
			return decodeOnto(&d.Members, record, fleet.Member{Cluster: d.Key, Private: private})
		case fleet.KindGate:
			return decodeOnto(&d.Gates, record, fleet.Gate{Cluster: d.Key})
		case fleet.KindFault:
			return decodeOnto(&d.Faults, record, fleet.Fault{Cluster: d.Key})
		}
		return nil
	}, `SELECT kind, private, record FROM records WHERE (connection, cluster) = (?, ?) ORDER BY kind, key`, d.Connection, d.Key)
	return d, err
}

func decodeOnto[T any](list *[]T, record []byte, start T) error {
	*list = append(*list, start)
	return json.Unmarshal(record, &(*list)[len(*list)-1])
}

// Tallies counts the clusters in scope by team, connection and health.
func (q Queries) Tallies(ctx context.Context, scope fleet.Scope) ([]fleet.Tally, error) {
	w := inScope(scope).and("count > 0")
	return all(ctx, q.cache, func(scan scanner) (t fleet.Tally, err error) {
		var health int
		err = scan(&t.Team, &t.Connection, &t.Provider, &health, &t.Count)
		t.Health = fleet.Healths[health]
		return t, err
	}, `SELECT team, connection, provider, health, count FROM tallies`+w.String(), w.args...)
}

// ClustersByConnection counts the clusters in scope.
func (q Queries) ClustersByConnection(ctx context.Context, scope fleet.Scope) (map[string]int, error) {
	w := inScope(scope)
	return sums[string](ctx, q.cache, `SELECT connection, sum(count) FROM tallies`+w.String()+` GROUP BY connection`, w.args...)
}
