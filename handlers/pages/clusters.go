package pages

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/pubsub"
	"example.com/watchbill/views"
)

const clustersPath = "/clusters"

type clusterList struct{ *Pages }

func (h clusterList) routes() []handlers.Route {
	return []handlers.Route{
		{Method: http.MethodGet, Path: clustersPath, Live: &handlers.Live{View: h.view, On: []pubsub.Topic{pubsub.TopicCluster, pubsub.TopicConnection}}},
		{Method: http.MethodGet, Path: clustersPath + ".csv", Handle: h.export},
	}
}

func clusterFilter(query url.Values, paging lists.Paging) filters.Clusters {
	return filters.Clusters{
		Search: query.Get("q"), Team: query.Get("team"), Provider: query.Get("provider"), Connection: query.Get("connection"),
		Health: query.Get("health"), Version: query.Get("version"), Sort: query.Get("sort"), Paging: paging,
	}
}

func (h clusterList) view(ctx context.Context, r handlers.Request) (views.Page, error) {
	filter := clusterFilter(r.Query, lists.Paging{Cursor: r.Query.Get("cursor")})
	page, err := h.Store.Cache.Clusters(ctx, r.Caller.Scope, filter)
	if err != nil {
		return views.Page{}, err
	}
	f, err := h.fleetOf(ctx, r.Caller.Scope)
	return views.Page{Title: "Clusters", Body: views.Clusters(f, r.List(), page), Watch: pubsub.DependsOn(filter.Fields(), page.Items)}, err
}

var clusterColumns = []handlers.Column[fleet.Cluster]{
	{"id", func(c fleet.Cluster) string { return c.ID }},
	{"name", func(c fleet.Cluster) string { return c.Name }},
	{"health", func(c fleet.Cluster) string { return string(c.Health) }},
	{"since", func(c fleet.Cluster) string { return handlers.ExportTime(c.Since) }},
	{"summary", func(c fleet.Cluster) string { return c.Summary }},
	{"kind", func(c fleet.Cluster) string { return c.Kind }},
	{"version", func(c fleet.Cluster) string { return c.Version }},
	{"ready", func(c fleet.Cluster) string { return strconv.Itoa(c.Ready) }},
	{"desired", func(c fleet.Cluster) string { return strconv.Itoa(c.Desired) }},
	{"team", func(c fleet.Cluster) string { return c.Team }},
	{"provider", func(c fleet.Cluster) string { return c.Provider }},
	{"connection", func(c fleet.Cluster) string { return c.Connection }},
	{"place", func(c fleet.Cluster) string { return c.Where() }},
	{"created", func(c fleet.Cluster) string { return handlers.ExportTime(c.Created) }},
}

func (h clusterList) export(c echo.Context) error {
	return handlers.ExportCSV(c, "clusters", clusterColumns, func(paging lists.Paging) (lists.Page[fleet.Cluster], error) {
		return h.Store.Cache.Clusters(c.Request().Context(), handlers.Caller(c).Scope, clusterFilter(c.QueryParams(), paging))
	})
}
