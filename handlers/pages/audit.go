package pages

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/history"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/pubsub"
	"example.com/watchbill/views"
)

const auditPath = "/audit"

// auditPage is the audit log and its exports.
type auditPage struct{ *Pages }

func (h auditPage) routes() []handlers.Route {
	return []handlers.Route{
		{Method: http.MethodGet, Path: auditPath, Live: &handlers.Live{View: h.view, On: []pubsub.Topic{pubsub.TopicAudit}}},
		{Method: http.MethodGet, Path: auditPath + ".csv", Handle: func(c echo.Context) error { return handlers.ExportCSV(c, "audit", auditColumns, h.pages(c)) }},
		{Method: http.MethodGet, Path: auditPath + ".jsonl", Handle: h.exportLines},
	}
}

func auditFilter(query url.Values, paging lists.Paging) filters.Audit {
	return filters.Audit{
		Search: query.Get("q"), Team: query.Get("team"), Action: query.Get("action"), Actor: query.Get("actor"), Object: query.Get("object"),
		Since: query.Get("since"), Until: query.Get("until"), Paging: paging,
	}
}

func (h auditPage) view(ctx context.Context, r handlers.Request) (views.Page, error) {
	page, err := h.Store.AuditLog(ctx, r.Caller.Scope, auditFilter(r.Query, lists.Paging{Cursor: r.Query.Get("cursor")}))
	if err != nil {
		return views.Page{}, err
	}
	actions, err := h.Store.AuditActions(ctx)
	teams := views.TeamFilter(r.Caller.Scope, h.Mirror.Teams(r.Caller.Scope))
	return views.Page{Title: "Audit log", Body: views.AuditLog(r.List(), teams, actions, page)}, err
}

func (h auditPage) pages(c echo.Context) func(lists.Paging) (lists.Page[history.AuditEntry], error) {
	return func(paging lists.Paging) (lists.Page[history.AuditEntry], error) {
		return h.Store.AuditLog(c.Request().Context(), handlers.Caller(c).Scope, auditFilter(c.QueryParams(), paging))
	}
}

var auditColumns = []handlers.Column[history.AuditEntry]{
	{"id", func(e history.AuditEntry) string { return strconv.FormatInt(e.ID, 10) }},
	{"at", func(e history.AuditEntry) string { return handlers.ExportTime(e.At) }},
	{"actor", func(e history.AuditEntry) string { return e.Actor.Name }},
	{"actor_id", func(e history.AuditEntry) string { return e.Actor.ID }},
	{"action", func(e history.AuditEntry) string { return e.Action }},
	{"team", func(e history.AuditEntry) string { return e.Team }},
	{"object", func(e history.AuditEntry) string { return e.Object }},
	{"summary", func(e history.AuditEntry) string { return e.Summary }},
	{"detail", func(e history.AuditEntry) string { detail, _ := e.Detail.(json.RawMessage); return string(detail) }},
}

// exportLines holds one page in memory at a time.
func (h auditPage) exportLines(c echo.Context) error {
	lines, pages := json.NewEncoder(c.Response()), h.pages(c)
	for paging := (lists.Paging{Limit: lists.MaxPageSize, Uncounted: true}); ; {
		page, err := pages(paging)
		if err != nil && c.Response().Committed {
			handlers.LogFailure(c.Request().Context(), "export", err)
			panic(http.ErrAbortHandler) // so that half a log cannot pass for all of it
		} else if err != nil {
			return err
		}
		c.Response().Header().Set(echo.HeaderContentType, "application/jsonl")
		c.Response().Header().Set(echo.HeaderContentDisposition, `attachment; filename="audit.jsonl"`)
		for _, entry := range page.Items {
			if err := lines.Encode(entry); err != nil {
				return err
			}
		}
		if paging.Cursor = page.Next; page.Next == "" {
			return nil
		}
	}
}
