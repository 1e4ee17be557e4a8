package pages

import (
	"context"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/pubsub"
	"example.com/watchbill/internal/model/repairs"
	"example.com/watchbill/views"
)

// coveragePage is the list of who decides on each group's repairs.
type coveragePage struct{ *Pages }

func (h coveragePage) routes() []handlers.Route {
	live := &handlers.Live{View: h.view, On: []pubsub.Topic{pubsub.TopicFault, pubsub.TopicConnection}}
	return []handlers.Route{
		{Method: http.MethodGet, Path: views.CoveragePath, Live: live},
		{Method: http.MethodGet, Path: views.CoveragePath + ".csv", Handle: h.export},
		{Method: http.MethodPost, Path: views.CoveragePath + "/accept", Handle: h.acceptLoss},
	}
}

func coverageFilter(query url.Values, paging lists.Paging) filters.Coverage {
	return filters.Coverage{Team: query.Get("team"), Cluster: query.Get("cluster"), Mode: query.Get("mode"), Paging: paging}
}

func (h coveragePage) view(ctx context.Context, r handlers.Request) (_ views.Page, err error) {
	c := views.RepairCoverage{List: r.List()}
	c.Filter, err = coverageFilter(r.Query, lists.Paging{Cursor: r.Query.Get("cursor")}).Clean()
	if err != nil {
		return views.Page{}, err
	}
	if c.Fleet, err = h.fleetOf(ctx, r.Caller.Scope); err != nil {
		return views.Page{}, err
	}
	if c.Filter.Cluster != "" {
		c.ClusterName = h.Store.ClusterName(ctx, r.Caller.Scope, c.Filter.Cluster)
	}
	if c.Counts, err = h.Store.CoverageCounts(ctx, r.Caller.Scope, c.Filter.Team); err != nil {
		return views.Page{}, err
	}
	c.Page, err = h.Store.Coverage(ctx, r.Caller.Scope, c.Filter)
	return views.Page{Title: "Repair coverage", Body: views.RepairCoveragePage(c)}, err
}

func (h coveragePage) acceptLoss(c echo.Context) error {
	cluster, group := c.FormValue("cluster"), c.FormValue("group")
	accepted, err := h.Repair.AcceptLoss(c.Request().Context(), handlers.Caller(c), cluster, group, c.FormValue("revision"))
	if err != nil {
		return err
	}
	handlers.Flash(c, accepted.GroupName+" of "+accepted.ClusterName+" is no longer flagged.")
	return handlers.Redirect(c, views.CoveragePath)
}

var coverageColumns = []handlers.Column[repairs.Coverage]{
	{"team", func(c repairs.Coverage) string { return c.Team }},
	{"cluster", func(c repairs.Coverage) string { return c.ClusterName }},
	{"group", func(c repairs.Coverage) string { return c.GroupName }},
	{"mode", func(c repairs.Coverage) string { return string(c.Mode) }},
	{"problem", func(c repairs.Coverage) string { return c.Problem }},
	{"gate lost", func(c repairs.Coverage) string { return handlers.ExportTime(c.Ungated) }},
}

func (h coveragePage) export(c echo.Context) error {
	return handlers.ExportCSV(c, "coverage", coverageColumns, func(paging lists.Paging) (lists.Page[repairs.Coverage], error) {
		return h.Store.Coverage(c.Request().Context(), handlers.Caller(c).Scope, coverageFilter(c.QueryParams(), paging))
	})
}
