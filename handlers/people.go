package handlers

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/access"
	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/views"
)

// People is the pages of accounts and teams.
type People struct{ Access *access.Service }

// Routes lists its routes.
func (h People) Routes() []Route {
	onAccess := []fleet.Topic{fleet.TopicAccess}
	return append([]Route{
		{Method: http.MethodGet, Path: "/people", Live: &Live{View: h.list, On: onAccess}},
		{Method: http.MethodGet, Path: "/people.csv", Handle: h.export},
		{Method: http.MethodGet, Path: "/teams", Live: &Live{View: h.teams, On: onAccess}},
		{Method: http.MethodGet, Path: "/people/invite", Handle: h.showNew(fleet.PersonLocal)},
		{Method: http.MethodPost, Path: "/people/invite", Handle: h.invite},
		{Method: http.MethodGet, Path: "/people/service", Handle: h.showNew(fleet.PersonService)},
		{Method: http.MethodPost, Path: "/people/service", Handle: h.addService},
	}, h.accountRoutes()...)
}

// Nav puts people in the navigation of those who look after them, and the rest in everyone's menu.
func (People) Nav() []Nav {
	return []Nav{
		{NavLink: views.NavLink{Title: "People", Path: "/people", Icon: views.IconPerson}, Order: 70, For: fleet.Scope.SeesAll},
		{NavLink: views.NavLink{Title: "Account and tokens", Path: "/account"}, Order: 1, InMenu: true},
		{NavLink: views.NavLink{Title: "Teams", Path: "/teams"}, Order: 2, InMenu: true},
	}
}

func (h People) matching(ctx context.Context, scope fleet.Scope, search string) ([]fleet.Account, error) {
	accounts, err := h.Access.People(ctx, scope)
	return slices.DeleteFunc(accounts, func(account fleet.Account) bool {
		return !holdsWords(search, append(account.Scope.RoleNames(), account.Name, account.Login, account.Standing.Words())...)
	}), err
}

var accountColumns = []Column[fleet.Account]{
	{"name", func(a fleet.Account) string { return a.Name }},
	{"login", func(a fleet.Account) string { return a.Login }},
	{"roles", func(a fleet.Account) string { return strings.Join(a.Scope.RoleNames(), "; ") }},
	{"standing", func(a fleet.Account) string { return string(a.Standing) }},
	{"signed in", func(a fleet.Account) string { return ExportTime(a.SignedIn) }},
}

func (h People) export(c echo.Context) error {
	return ExportCSV(c, "people", accountColumns, func(fleet.Paging) (fleet.Page[fleet.Account], error) {
		accounts, err := h.matching(c.Request().Context(), Caller(c).Scope, c.QueryParam("q"))
		return WholeList(accounts), err
	})
}

func (h People) list(ctx context.Context, r Request) (views.Page, error) {
	search := strings.TrimSpace(r.Query.Get("q"))
	accounts, err := h.matching(ctx, r.Caller.Scope, search)
	return views.Page{Title: "People", Body: views.People(accounts, search, r.Caller.Manages(), h.Access.AllowsLocal())}, err
}

func (h People) teams(ctx context.Context, r Request) (views.Page, error) {
	crews, err := h.Access.Crews(ctx, r.Caller.Scope)
	return views.Page{Title: "Teams", Section: "/people", Body: views.Teams(crews, r.Caller.SeesAll())}, err
}

func (h People) showNew(kind fleet.PersonKind) echo.HandlerFunc {
	return func(c echo.Context) error {
		if !Caller(c).Manages() {
			return access.ErrNotOperator
		}
		body := views.NewAccount(kind, h.Access.Teams(), ResultOf(c).Entry)
		return Render(c, http.StatusOK, views.Page{Title: views.NewAccountTitle(kind), Body: body})
	}
}

func (h People) invite(c echo.Context) error {
	link, err := h.Access.Invite(c.Request().Context(), Caller(c), c.FormValue("login"), c.FormValue("name"), postedScope(c))
	if err != nil {
		return Refuse(c, c.Path(), err)
	}
	return h.reveal(c, link)
}

func (h People) addService(c echo.Context) error {
	id, err := h.Access.AddService(c.Request().Context(), Caller(c), c.FormValue("name"), postedScope(c))
	if err != nil {
		return Refuse(c, c.Path(), err)
	}
	Flash(c, "The service is added. Make it a token below.")
	return Redirect(c, "/people/"+id)
}

func postedScope(c echo.Context) fleet.Scope {
	scope := fleet.Scope{Operator: c.FormValue("reach") == "operator", Auditor: c.FormValue("reach") == "auditor", Roles: map[string]fleet.Role{}}
	for name := range c.Request().PostForm {
		if team, isRole := strings.CutPrefix(name, "roles/"); isRole {
			scope.Roles[team] = fleet.Role(c.FormValue(name))
		}
	}
	return scope
}
