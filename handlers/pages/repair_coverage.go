package pages

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/pubsub"
	"example.com/watchbill/views"
)

// coveragePage is the list of who decides on each group's repairs.
type coveragePage struct{ *Pages }

func (h coveragePage) routes() []handlers.Route {
	live := &handlers.Live{View: h.view, On: []pubsub.Topic{pubsub.TopicFault, pubsub.TopicConnection}}
	return []handlers.Route{
		{Method: http.MethodGet, Path: views.CoveragePath, Live: live},
		{Method: http.MethodGet, Path: views.CoveragePath + ".csv", Handle: download(h.files().Coverage)},
		{Method: http.MethodPost, Path: views.CoveragePath + "/accept", Handle: h.acceptLoss},
	}
}

func (h coveragePage) view(ctx context.Context, r handlers.Request) (_ views.Page, err error) {
	c := views.RepairCoverage{List: r.List()}
	filter := filters.Parse[filters.Coverage](r.Query)
	filter.Paging = pagingOf(r)
	c.Filter, err = filter.Clean()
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
