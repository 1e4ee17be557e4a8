package pages

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/pubsub"
	"example.com/watchbill/views"
)

const operationsPath = "/operations"

type operationList struct{ *Pages }

func (h operationList) routes() []handlers.Route {
	return []handlers.Route{
		{Method: http.MethodGet, Path: operationsPath, Live: &handlers.Live{View: h.view, On: []pubsub.Topic{pubsub.TopicOperation}}},
		{Method: http.MethodGet, Path: operationsPath + ".csv", Handle: h.export},
	}
}

func operationFilter(query url.Values, paging lists.Paging) filters.Operations {
	return filters.Operations{
		Search: query.Get("q"), Team: query.Get("team"), Provider: query.Get("provider"), Cluster: query.Get("cluster"),
		State: query.Get("state"), Paging: paging,
	}
}

func (h operationList) view(ctx context.Context, r handlers.Request) (views.Page, error) {
	page, err := h.Store.Operations(ctx, r.Caller.Scope, operationFilter(r.Query, lists.Paging{Cursor: r.Query.Get("cursor")}))
	if err != nil {
		return views.Page{}, err
	}
	list := r.List()
	if id := r.Query.Get("cluster"); id != "" {
		list.Names = map[string]string{"cluster": h.Store.ClusterName(ctx, r.Caller.Scope, id)}
	}
	f, err := h.fleetOf(ctx, r.Caller.Scope)
	return views.Page{Title: "Operations", Body: views.Operations(f, list, page)}, err
}

// exported is an operation with what anyone who may see it may read of its changes.
type exported struct {
	ops.Operation
	changes []string
}

var operationColumns = []handlers.Column[exported]{
	{"id", func(op exported) string { return op.ID }},
	{"created", func(op exported) string { return handlers.ExportTime(op.Created) }},
	{"ended", func(op exported) string { return handlers.ExportTime(op.Ended) }},
	{"state", func(op exported) string { return string(op.State) }},
	{"title", func(op exported) string { return op.Title }},
	{"cluster", func(op exported) string { return op.ClusterName }},
	{"team", func(op exported) string { return op.Team }},
	{"connection", func(op exported) string { return op.Connection }},
	{"requester", func(op exported) string { return views.Requester(op.Operation) }},
	{"note", func(op exported) string { return op.Note }},
	{"decisions", func(op exported) string { return describeDecisions(op.Decisions) }},
	{"changes", func(op exported) string { return strings.Join(op.changes, "\n") }},
	{"result", func(op exported) string { return op.Progress.Message }},
}

func describeDecisions(decisions []ops.Decision) string {
	lines := make([]string, len(decisions))
	for i, d := range decisions {
		lines[i] = strings.TrimSuffix(views.Verdict(d)+": "+d.Reason, ": ")
	}
	return strings.Join(lines, "\n")
}

func (h operationList) export(c echo.Context) error {
	ctx, scope := c.Request().Context(), handlers.Caller(c).Scope
	return handlers.ExportCSV(c, "operations", operationColumns, func(paging lists.Paging) (lists.Page[exported], error) {
		listed, err := h.Store.Operations(ctx, scope, operationFilter(c.QueryParams(), paging))
		if err != nil {
			return lists.Page[exported]{}, err
		}
		changes, err := h.Store.ChangesOf(ctx, listed.Items)
		page := lists.Page[exported]{Next: listed.Next}
		for _, op := range listed.Items {
			row := exported{Operation: op}
			for _, change := range changes[op.ID] {
				row.changes = append(row.changes, change.Label+": "+cmp.Or(change.Before, "not set")+" → "+cmp.Or(change.After, "not set"))
			}
			page.Items = append(page.Items, row)
		}
		return page, err
	})
}
