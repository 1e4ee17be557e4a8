package pages

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/pubsub"
	"example.com/watchbill/views"
)

type clusterPage struct{ *Pages }

func (h clusterPage) routes() []handlers.Route {
	return []handlers.Route{
		{Method: http.MethodGet, Path: views.ClusterPath(":id"), Live: h.live(), Handle: h.show},
		{Method: http.MethodGet, Path: views.RecycledPath(":id"), Handle: h.refreshRecycled, Background: true},
		{Method: http.MethodGet, Path: views.ClusterPath(":id") + "/members.csv", Handle: h.export},
	}
}

func (h clusterPage) live() *handlers.Live {
	return liveCluster(h.view, func(r handlers.Request) string { return r.ID })
}

// liveCluster is a view that depends on the one cluster that idOf finds in its address.
func liveCluster(view func(context.Context, handlers.Request) (views.Page, error), idOf func(handlers.Request) string) *handlers.Live {
	return &handlers.Live{
		View: view,
		On: []pubsub.Topic{
			pubsub.TopicCluster, pubsub.TopicParts, pubsub.TopicFault, pubsub.TopicOperation, pubsub.TopicRepair,
			pubsub.TopicConnection, pubsub.TopicPolicy,
		},
		Touches: func(r handlers.Request, e pubsub.Event) bool {
			id := idOf(r)
			return e.Cluster == id || e.ID == id || e.Topic == pubsub.TopicConnection || e.Topic == pubsub.TopicPolicy
		},
	}
}

// show also asks the provider, which a live view must not.
func (h clusterPage) show(c echo.Context) error {
	ctx := c.Request().Context()
	r := h.live().Request(ctx, handlers.Caller(c), c.Request().URL, c.Param("id"))
	cluster, err := h.cluster(ctx, r.Caller.Scope, r.ID)
	if apperr.CodeOf(err) == apperr.NotFound {
		return h.showDeleted(c)
	}
	if err != nil {
		return err
	}
	h.Mirror.Refresh(cluster.Cluster)
	page, err := h.summary(ctx, r, cluster)
	if err != nil {
		return err
	}
	return handlers.RenderLive(c, http.StatusOK, page)
}

// cluster loads what every page of a cluster shows.
func (h *Pages) cluster(ctx context.Context, scope auth.Scope, id string) (c views.Cluster, err error) {
	if c.Detail, err = h.Store.Cache.Detail(ctx, scope, id); err != nil {
		return c, err
	}
	c.Scope = scope
	c.Actions, c.Panels = h.Change.Actions(scope, c.Detail), h.Change.Panels(scope, c.Detail)
	if c.History, err = h.history(ctx, scope, id); err != nil {
		return c, err
	}
	c.Sources, err = h.Mirror.Connections(ctx, scope)
	return c, err
}

func (h *Pages) history(ctx context.Context, scope auth.Scope, clusterID string) (lists.Page[ops.Operation], error) {
	return h.Store.Operations(ctx, scope, filters.Operations{Cluster: clusterID, Paging: firstFew})
}

func (h clusterPage) view(ctx context.Context, r handlers.Request) (views.Page, error) {
	c, err := h.cluster(ctx, r.Caller.Scope, r.ID)
	if apperr.CodeOf(err) == apperr.NotFound {
		deleted, err := h.deleted(ctx, r.Caller.Scope, r.ID)
		return deletedPage(deleted), err
	}
	if err != nil {
		return views.Page{}, err
	}
	return h.summary(ctx, r, c)
}

func (h clusterPage) summary(ctx context.Context, r handlers.Request, c views.Cluster) (_ views.Page, err error) {
	c.List, c.Shown = r.List(), pageOfMembers(c.Members, r.Query)
	c.Repairs, err = h.repairs(ctx, r, c.Detail)
	return views.Page{Title: c.Name, Body: views.ClusterPage(c), Scripts: panelScripts}, err
}

// repairs loads a cluster's repairs and policy. It gives nil for a cluster that has nothing to repair.
func (h clusterPage) repairs(ctx context.Context, r handlers.Request, cluster *fleet.Detail) (_ *views.ClusterRepairs, err error) {
	if len(cluster.Members) == 0 && len(cluster.Gates) == 0 {
		return nil, nil
	}
	c := views.ClusterRepairs{Detail: cluster}
	if c.Repairs, err = h.Store.Repairs(ctx, r.Caller.Scope, filters.Repairs{Cluster: cluster.ID, Paging: firstFew}); err != nil {
		return nil, err
	}
	if c.Coverage, err = h.Store.CoverageOf(ctx, cluster.ID); err != nil {
		return nil, err
	}
	c.Settings, err = h.Store.RepairSettingsOf(ctx, cluster.Team, cluster.ID)
	return &c, err
}

// matchingMembers applies the list's filters, and puts those in trouble first.
func matchingMembers(members []fleet.Member, query url.Values) (found []*fleet.Member) {
	search, group := query.Get("q"), query.Get("group")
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
	return found
}

// pageOfMembers has a count of rows to pass over as its cursor.
func pageOfMembers(members []fleet.Member, query url.Values) lists.Page[fleet.Member] {
	found := matchingMembers(members, query)
	start, _ := strconv.Atoi(query.Get("cursor"))
	if start < 0 || start >= len(found) {
		start = 0
	}
	end := min(start+lists.PageSize, len(found))
	page := lists.Page[fleet.Member]{Total: len(found)}
	for _, member := range found[start:end] {
		page.Items = append(page.Items, *member)
	}
	if start > 0 {
		page.Previous = strconv.Itoa(max(0, start-lists.PageSize))
	}
	if end < len(found) {
		page.Next = strconv.Itoa(end)
	}
	return page
}

func (h clusterPage) export(c echo.Context) error {
	cluster, err := h.Store.Cache.Detail(c.Request().Context(), handlers.Caller(c).Scope, c.Param("id"))
	if err != nil {
		return err
	}
	return handlers.ExportCSV(c, "members", []handlers.Column[*fleet.Member]{
		{"name", func(m *fleet.Member) string { return m.Name }},
		{"group", func(m *fleet.Member) string { return views.GroupName(cluster, m.Group) }},
		{"health", func(m *fleet.Member) string { return string(m.Health) }},
		{"summary", func(m *fleet.Member) string { return m.Summary }},
		{"role", func(m *fleet.Member) string { return m.Role }},
		{"zone", func(m *fleet.Member) string { return m.Zone }},
		{"version", func(m *fleet.Member) string { return m.Version }},
		{"created", func(m *fleet.Member) string { return handlers.ExportTime(m.Created) }},
	}, handlers.OnePage(matchingMembers(cluster.Members, c.QueryParams()), nil))
}
