package handlers

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/views"
)

type clusterPage struct{ console }

func (h clusterPage) Routes() []Route {
	live := &Live{
		View: h.view, Opened: h.refresh,
		On: []fleet.Topic{
			fleet.TopicCluster, fleet.TopicParts, fleet.TopicFault, fleet.TopicOperation, fleet.TopicRepair,
			fleet.TopicConnection, fleet.TopicPolicy,
		},
		Touches: func(r Request, e fleet.Event) bool {
			return e.Cluster == r.ID || e.ID == r.ID || e.Topic == fleet.TopicConnection || e.Topic == fleet.TopicPolicy
		},
	}
	return []Route{
		{Method: http.MethodGet, Path: views.ClusterPath(":id"), Live: live},
		{Method: http.MethodGet, Path: views.ClusterPath(":id") + "/members.csv", Handle: h.export},
	}
}

func (h clusterPage) refresh(ctx context.Context, r Request) {
	if cluster, err := h.store.Cluster(ctx, r.Caller.Scope, r.ID); err == nil {
		h.mirror.Refresh(cluster)
	}
}

// cluster loads what every page of a cluster shows.
func (h console) cluster(ctx context.Context, scope fleet.Scope, id string) (c views.Cluster, err error) {
	if c.Detail, err = h.store.Detail(ctx, scope, id); err != nil {
		return c, err
	}
	c.Scope = scope
	c.Actions, c.Panels = h.change.Actions(scope, c.Detail), h.change.Panels(scope, c.Detail)
	c.Sources, err = h.mirror.Connections(ctx, scope)
	return c, err
}

func (h clusterPage) view(ctx context.Context, r Request) (views.Page, error) {
	c, err := h.cluster(ctx, r.Caller.Scope, r.ID)
	if err != nil {
		return views.Page{}, err
	}
	c.List, c.Shown = r.list(), pageOfMembers(c.Members, r.Query)
	if c.History, err = h.store.Operations(ctx, r.Caller.Scope, fleet.OperationFilter{Cluster: c.ID, Paging: firstFew}); err != nil {
		return views.Page{}, err
	}
	c.Sections, err = sectionsOf(ctx, func(e ClusterExtension) (templ.Component, error) { return e.ClusterSection(ctx, r, c.Detail) })
	return views.Page{Title: c.Name, Body: views.ClusterPage(c)}, err
}

// pageOfMembers puts those in trouble first. Its cursor is a count of rows to pass over.
func pageOfMembers(members []fleet.Member, query url.Values) fleet.Page[fleet.Member] {
	search, group := query.Get("q"), query.Get("group")
	var found []*fleet.Member
	for i := range members {
		m := &members[i]
		if (group == "" || m.Group == group) && (search == "" || holdsWords(search, m.Name, m.Zone, m.Role, m.Version, string(m.Health))) {
			found = append(found, m)
		}
	}
	calm := func(m *fleet.Member) int {
		return min(slices.Index(fleet.Healths, m.Health), slices.Index(fleet.Healths, fleet.Changing))
	}
	slices.SortStableFunc(found, func(a, b *fleet.Member) int {
		return cmp.Or(cmp.Compare(calm(a), calm(b)), cmp.Compare(a.Name, b.Name))
	})

	start, _ := strconv.Atoi(query.Get("cursor"))
	if start < 0 || start >= len(found) {
		start = 0
	}
	end := min(start+fleet.PageSize, len(found))
	page := fleet.Page[fleet.Member]{Total: len(found)}
	for _, member := range found[start:end] {
		page.Items = append(page.Items, *member)
	}
	if start > 0 {
		page.Previous = strconv.Itoa(max(0, start-fleet.PageSize))
	}
	if end < len(found) {
		page.Next = strconv.Itoa(end)
	}
	return page
}

func (h clusterPage) export(c echo.Context) error {
	cluster, err := h.store.Detail(c.Request().Context(), Caller(c).Scope, c.Param("id"))
	if err != nil {
		return err
	}
	return ExportCSV(c, "members", []Column[fleet.Member]{
		{"name", func(m fleet.Member) string { return m.Name }},
		{"group", func(m fleet.Member) string { return views.GroupName(cluster, m.Group) }},
		{"health", func(m fleet.Member) string { return string(m.Health) }},
		{"summary", func(m fleet.Member) string { return m.Summary }},
		{"role", func(m fleet.Member) string { return m.Role }},
		{"zone", func(m fleet.Member) string { return m.Zone }},
		{"version", func(m fleet.Member) string { return m.Version }},
		{"created", func(m fleet.Member) string { return ExportTime(m.Created) }},
	}, onePage(cluster.Members, nil))
}
