package store

import (
	"context"
	"strings"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/lists"
)

// clusterOrder is the columns of one sort, and the index that has the clusters of each team, connection and health in that order.
type clusterOrder struct {
	columns     []string
	withinCount string
}

var clusterOrders = map[string]clusterOrder{
	"name":      {[]string{"sort_name", "n"}, "tallied_by_name"},
	"created":   {[]string{"created", "n"}, "tallied_by_created"},
	"version":   {[]string{"sort_version", "sort_name", "n"}, "tallied_by_version"},
	"health":    {[]string{"clusters.health", "sort_name", "n"}, "tallied_by_name"},
	"unhealthy": {[]string{"sort_trouble", "sort_name", "n"}, "tallied_by_unhealthy"},
	"team":      {[]string{"clusters.team", "sort_name", "n"}, "tallied_by_name"},
}

// fewMatches is the most rows for which looking each up beats reading an index in order.
const fewMatches = 400

// Clusters lists what lists show of the clusters in scope: no labels, conditions or facts.
func (cache *Cache) Clusters(ctx context.Context, scope auth.Scope, filter filters.Clusters) (page lists.Page[fleet.Cluster], err error) {
	if filter, err = filter.Clean(); err != nil {
		return page, err
	}
	w := clusterConditions(scope, filter)
	found, err := cache.fewNamed(ctx, fold(filter.Search))
	if err != nil {
		return page, err
	}
	sort, descending := strings.CutPrefix(filter.Sort, "-")
	list := listing[fleet.Cluster]{
		columns: `id, connection, provider, team, name, kind, namespace, project, environment, version,
			health, phase, summary, since, created, ready, desired`,
		where: w, order: clusterOrders[sort].columns, descending: descending, read: scanListedCluster,
	}
	ofOneTeam := len(w.choices) == 1 && w.choices[0].column == "team" && len(w.choices[0].values) == 1

	counting := "count(*) FROM clusters"
	switch {
	case found != "":
		w.and("n IN (SELECT value FROM json_each(?))", found)
		counting += " NOT INDEXED"
	case filter.Search != "":
		counting = scans(counting, "the word index has found too many to look up, or has no word to go by")
	case filter.Version != "":
		counting += " INDEXED BY clusters_by_version"
	default:
		counting = "coalesce(sum(count), 0) FROM tallies"
	}
	total := -1
	if !filter.Uncounted {
		if total, err = one(ctx, cache.read, column[int], "SELECT "+counting+w.String(), w.args...); err != nil {
			return page, err
		}
	}

	switch {
	case total == 0 && filter.Cursor == "":
		return lists.Page[fleet.Cluster]{Items: []fleet.Cluster{}}, nil
	case found != "":
		list.from = "clusters NOT INDEXED"
	case filter.Version != "" && total >= 0 && total <= fewMatches:
		list.from = "clusters INDEXED BY clusters_by_version"
	case len(w.conditions) == 0:
		list.from = "clusters INDEXED BY clusters_by_" + sort
	case len(w.choices) == 0:
		list.from = scans("clusters INDEXED BY clusters_by_"+sort, "in order, until a page of the many matches is full")
	case ofOneTeam && (sort == "name" || sort == "team"):
		list.from = "clusters INDEXED BY clusters_by_team"
	default:
		// SQLite leaves each such set as soon as its next cluster would not make the page.
		list.from = "tallies CROSS JOIN clusters INDEXED BY " + clusterOrders[sort].withinCount + " USING (team, connection, provider, health)"
	}
	page, err = list.page(ctx, cache.read, filter.Paging)
	page.Total = max(total, 0)
	return page, err
}

func clusterConditions(scope auth.Scope, filter filters.Clusters) *where {
	w := inScope(scope).team(filter.Team).equal("provider", filter.Provider).equal("connection", filter.Connection)
	if healths := filter.Healths(); healths != nil {
		ranks := make([]int64, len(healths))
		for i, health := range healths {
			ranks[i] = healthRank(health)
		}
		in(w, "health", ranks)
	}
	if filter.Version != "" {
		version := sortableVersion(filter.Version)
		w.and("sort_version >= ? AND sort_version < ?", version, version+"\U0010ffff")
	}
	for word := range strings.FieldsSeq(fold(filter.Search)) {
		w.and("instr(search, ?)", word)
	}
	return w
}

// fewNamed lists in JSON the rows that may hold the text. It is empty unless the word index narrows them to a few.
func (cache *Cache) fewNamed(ctx context.Context, text string) (found string, err error) {
	query := endingsQuery(text)
	if query == "" {
		return "", nil
	}
	found, err = one(ctx, cache.read, column[string],
		`SELECT json_group_array(docid) FROM (SELECT docid FROM cluster_words WHERE endings MATCH ?`+limit(fewMatches+1)+`)`, query)
	if strings.Count(found, ",") >= fewMatches {
		return "", err
	}
	return found, err
}

func scanListedCluster(scan scanner) (c fleet.Cluster, err error) {
	var health int
	err = scan(&c.ID, &c.Connection, &c.Provider, &c.Team, &c.Name, &c.Kind, &c.Namespace, &c.Project, &c.Environment, &c.Version,
		&health, &c.Phase, &c.Summary, fromMillis{&c.Since}, fromMillis{&c.Created}, &c.Ready, &c.Desired)
	c.Health = fleet.Healths[health]
	return c, err
}
