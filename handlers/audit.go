package handlers

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/history"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/pubsub"
	"example.com/watchbill/internal/service/audit"
	"example.com/watchbill/internal/service/mirror"
	"example.com/watchbill/store"
	"example.com/watchbill/views"
)

const auditPath = "/audit"

// Audit is the audit log, its exports, and comments.
type Audit struct {
	Store  *store.Store
	Mirror *mirror.Mirror
	Audit  *audit.Service
}

var commentSubjects = []audit.Subject{audit.OnOperation, audit.OnRepair}

func subjectPath(on audit.Subject, id string) string { return "/" + string(on) + "s/" + id }

// Routes lists its routes.
func (h Audit) Routes() []Route {
	routes := []Route{
		{Method: http.MethodGet, Path: auditPath, Live: &Live{View: h.view, On: []pubsub.Topic{pubsub.TopicAudit}}},
		{Method: http.MethodGet, Path: auditPath + ".csv", Handle: func(c echo.Context) error { return ExportCSV(c, "audit", auditColumns, h.pages(c)) }},
		{Method: http.MethodGet, Path: auditPath + ".jsonl", Handle: h.exportLines},
	}
	for _, on := range commentSubjects {
		routes = append(routes, Route{Method: http.MethodPost, Path: subjectPath(on, ":id") + "/comments", Handle: h.comment(on)})
	}
	return routes
}

// Nav puts the log in the account menu.
func (Audit) Nav() []Nav {
	return []Nav{{NavLink: views.NavLink{Title: "Audit log", Path: auditPath}, Order: 30, InMenu: true}}
}

func auditFilter(query url.Values, paging lists.Paging) filters.Audit {
	return filters.Audit{
		Search: query.Get("q"), Team: query.Get("team"), Action: query.Get("action"), Actor: query.Get("actor"), Object: query.Get("object"),
		Since: query.Get("since"), Until: query.Get("until"), Paging: paging,
	}
}

func (h Audit) view(ctx context.Context, r Request) (views.Page, error) {
	page, err := h.Store.AuditLog(ctx, r.Caller.Scope, auditFilter(r.Query, lists.Paging{Cursor: r.Query.Get("cursor")}))
	if err != nil {
		return views.Page{}, err
	}
	actions, err := h.Store.AuditActions(ctx)
	teams := views.TeamFilter(r.Caller.Scope, h.Mirror.Teams(r.Caller.Scope))
	return views.Page{Title: "Audit log", Body: views.AuditLog(r.list(), teams, actions, page)}, err
}

func (h Audit) pages(c echo.Context) func(lists.Paging) (lists.Page[history.AuditEntry], error) {
	return func(paging lists.Paging) (lists.Page[history.AuditEntry], error) {
		return h.Store.AuditLog(c.Request().Context(), Caller(c).Scope, auditFilter(c.QueryParams(), paging))
	}
}

var auditColumns = []Column[history.AuditEntry]{
	{"id", func(e history.AuditEntry) string { return strconv.FormatInt(e.ID, 10) }},
	{"at", func(e history.AuditEntry) string { return ExportTime(e.At) }},
	{"actor", func(e history.AuditEntry) string { return e.Actor.Name }},
	{"actor_id", func(e history.AuditEntry) string { return e.Actor.ID }},
	{"action", func(e history.AuditEntry) string { return e.Action }},
	{"team", func(e history.AuditEntry) string { return e.Team }},
	{"object", func(e history.AuditEntry) string { return e.Object }},
	{"summary", func(e history.AuditEntry) string { return e.Summary }},
	{"detail", func(e history.AuditEntry) string { detail, _ := e.Detail.(json.RawMessage); return string(detail) }},
}

// exportLines holds one page in memory at a time.
func (h Audit) exportLines(c echo.Context) error {
	lines, pages := json.NewEncoder(c.Response()), h.pages(c)
	for paging := (lists.Paging{Limit: lists.MaxPageSize, Uncounted: true}); ; {
		page, err := pages(paging)
		if err != nil && c.Response().Committed {
			siteOf(c.Request().Context()).report(c.Request().Context(), "export", err)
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

// OperationSection adds the comments to an operation's page.
func (h Audit) OperationSection(ctx context.Context, r Request, op ops.Operation) (templ.Component, error) {
	comments, err := h.Audit.Comments(ctx, r.Caller.Scope, audit.OnOperation, op.ID)
	refused, _ := r.Result.Value.(refusedComment)
	return views.Comments(views.OperationPath(op.ID), comments, audit.MayComment(r.Caller.Scope, op.Team), views.Entry(refused)), err
}

func (h Audit) comment(on audit.Subject) echo.HandlerFunc {
	return func(c echo.Context) error {
		page := subjectPath(on, url.PathEscape(c.Param("id")))
		err := h.Audit.Comment(c.Request().Context(), Caller(c), on, c.Param("id"), c.FormValue("text"))
		if err == nil {
			return Redirect(c, page)
		}
		refused, err := refusedResult(c, err)
		if err != nil {
			return err
		}
		return Show(c, page, Result{Value: refusedComment(refused.Entry), Status: refused.Status})
	}
}

// refusedComment is kept apart from a result's Entry, which is for the page's other forms.
type refusedComment views.Entry

type auditQuery struct {
	Search string `query:"q" doc:"Whole words of the summary or the actor's name."`
	Team   string `query:"team"`
	Action string `query:"action" doc:"An action, or the noun before its dot."`
	Actor  string `query:"actor" doc:"An account's id."`
	Object string `query:"object" doc:"The id of what was acted on."`
	Since  string `query:"since" doc:"A date in UTC or an RFC 3339 time, included."`
	Until  string `query:"until" doc:"A date in UTC or an RFC 3339 time, included."`
	Paged
}

// NewComment is what someone has to say.
type NewComment struct {
	Text string `json:"text"`
}

type commentRequest struct {
	ByID
	Body NewComment
}

// Resources adds the log and comments to the API.
func (h Audit) Resources(api *API) {
	Resource(api, Endpoint{Method: http.MethodGet, Path: auditPath, Summary: "List audit entries, newest first"},
		func(ctx context.Context, caller auth.Caller, in *auditQuery) (lists.Page[history.AuditEntry], error) {
			return h.Store.AuditLog(ctx, caller.Scope, filters.Audit{
				Search: in.Search, Team: in.Team, Action: in.Action, Actor: in.Actor, Object: in.Object, Since: in.Since, Until: in.Until, Paging: in.Paging(),
			})
		})
	for _, on := range commentSubjects {
		list := func(ctx context.Context, caller auth.Caller, in *ByID) (lists.Page[history.AuditEntry], error) {
			comments, err := h.Audit.Comments(ctx, caller.Scope, on, in.ID)
			return WholeList(comments), err
		}
		path := subjectPath(on, "{id}") + "/comments"
		Resource(api, Endpoint{Method: http.MethodGet, Path: path, Summary: "List the " + string(on) + "'s comments; each summary is one's text"}, list)
		Resource(api, Endpoint{Method: http.MethodPost, Path: path, Summary: "Comment on the " + string(on), Status: http.StatusCreated},
			func(ctx context.Context, caller auth.Caller, in *commentRequest) (lists.Page[history.AuditEntry], error) {
				if err := h.Audit.Comment(ctx, caller, on, in.ID, in.Body.Text); err != nil {
					return lists.Page[history.AuditEntry]{}, err
				}
				return list(ctx, caller, &in.ByID)
			})
	}
}
