package pages

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/handlers"
	"example.com/watchbill/handlers/api"
	"example.com/watchbill/internal/model/accounts"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/pubsub"
	"example.com/watchbill/internal/service/access"
	"example.com/watchbill/views"
)

// peoplePages is the pages of accounts and teams.
type peoplePages struct{ *Pages }

func (h peoplePages) routes() []handlers.Route {
	onAccess := []pubsub.Topic{pubsub.TopicAccess}
	return []handlers.Route{
		{Method: http.MethodGet, Path: "/people", Live: &handlers.Live{View: h.list, On: onAccess}},
		{Method: http.MethodGet, Path: "/people.csv", Handle: h.export},
		{Method: http.MethodGet, Path: "/teams", Live: &handlers.Live{View: h.teams, On: onAccess}},
		{Method: http.MethodGet, Path: "/people/invite", Handle: h.showNew(accounts.PersonLocal)},
		{Method: http.MethodPost, Path: "/people/invite", Handle: h.invite},
		{Method: http.MethodGet, Path: "/people/service", Handle: h.showNew(accounts.PersonService)},
		{Method: http.MethodPost, Path: "/people/service", Handle: h.addService},
	}
}

func (h peoplePages) matching(ctx context.Context, scope auth.Scope, search string) ([]accounts.Account, error) {
	everyone, err := h.Access.People(ctx, scope)
	return slices.DeleteFunc(everyone, func(account accounts.Account) bool {
		return !holdsWords(search, append(account.Scope.RoleNames(), account.Name, account.Login, account.Status.Words())...)
	}), err
}

var accountColumns = []handlers.Column[accounts.Account]{
	{"name", func(a accounts.Account) string { return a.Name }},
	{"login", func(a accounts.Account) string { return a.Login }},
	{"roles", func(a accounts.Account) string { return strings.Join(a.Scope.RoleNames(), "; ") }},
	{"standing", func(a accounts.Account) string { return string(a.Status) }},
	{"signed in", func(a accounts.Account) string { return handlers.ExportTime(a.SignedIn) }},
}

func (h peoplePages) export(c echo.Context) error {
	return handlers.ExportCSV(c, "people", accountColumns, func(lists.Paging) (lists.Page[accounts.Account], error) {
		accounts, err := h.matching(c.Request().Context(), handlers.Caller(c).Scope, c.QueryParam("q"))
		return api.WholeList(accounts), err
	})
}

func (h peoplePages) list(ctx context.Context, r handlers.Request) (views.Page, error) {
	search := strings.TrimSpace(r.Query.Get("q"))
	accounts, err := h.matching(ctx, r.Caller.Scope, search)
	return views.Page{Title: "People", Body: views.People(accounts, search, r.Caller.Manages(), h.Access.AllowsLocal())}, err
}

func (h peoplePages) teams(ctx context.Context, r handlers.Request) (views.Page, error) {
	crews, err := h.Access.TeamMembers(ctx, r.Caller.Scope)
	return views.Page{Title: "Teams", Section: "/people", Body: views.Teams(crews, r.Caller.SeesAll())}, err
}

func (h peoplePages) showNew(kind accounts.PersonKind) echo.HandlerFunc {
	return func(c echo.Context) error {
		if !handlers.Caller(c).Manages() {
			return access.ErrNotOperator
		}
		body := views.NewAccount(kind, h.Access.Teams(), handlers.ResultOf(c).Entry)
		return handlers.Render(c, http.StatusOK, views.Page{Title: views.NewAccountTitle(kind), Body: body})
	}
}

func (h peoplePages) invite(c echo.Context) error {
	link, err := h.Access.Invite(c.Request().Context(), handlers.Caller(c), c.FormValue("login"), c.FormValue("name"), postedScope(c))
	if err != nil {
		return handlers.Refuse(c, c.Path(), err)
	}
	return revealSecret(c, link)
}

func (h peoplePages) addService(c echo.Context) error {
	id, err := h.Access.AddService(c.Request().Context(), handlers.Caller(c), c.FormValue("name"), postedScope(c))
	if err != nil {
		return handlers.Refuse(c, c.Path(), err)
	}
	handlers.Flash(c, "The service is added. Make it a token below.")
	return handlers.Redirect(c, "/people/"+id)
}

func postedScope(c echo.Context) auth.Scope {
	scope := auth.Scope{Operator: c.FormValue("reach") == "operator", Auditor: c.FormValue("reach") == "auditor", Roles: map[string]auth.Role{}}
	for name := range c.Request().PostForm {
		if team, isRole := strings.CutPrefix(name, "roles/"); isRole {
			scope.Roles[team] = auth.Role(c.FormValue(name))
		}
	}
	return scope
}
