package pages

import (
	"context"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/accounts"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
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
		{Method: http.MethodGet, Path: "/people.csv", Handle: download(h.files().People)},
		{Method: http.MethodGet, Path: "/teams", Live: &handlers.Live{View: h.teams, On: onAccess}},
		{Method: http.MethodGet, Path: "/people/invite", Handle: h.showNew(accounts.PersonLocal)},
		{Method: http.MethodPost, Path: "/people/invite", Handle: h.invite},
		{Method: http.MethodGet, Path: "/people/service", Handle: h.showNew(accounts.PersonService)},
		{Method: http.MethodPost, Path: "/people/service", Handle: h.addService},
	}
}

func (h peoplePages) list(ctx context.Context, r handlers.Request) (views.Page, error) {
	filter := filters.Parse[filters.People](r.Query)
	everyone, err := h.Access.People(ctx, r.Caller.Scope)
	body := views.People(filter.All(everyone), strings.TrimSpace(filter.Search), r.Caller.Manages(), h.Access.AllowsLocal())
	return views.Page{Title: "People", Body: body}, err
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
	scope := auth.Scope{
		Operator: c.FormValue("reach") == "operator",
		Auditor:  c.FormValue("reach") == "auditor",
		Roles:    map[string]auth.Role{},
	}
	for name := range c.Request().PostForm {
		if team, isRole := strings.CutPrefix(name, "roles/"); isRole {
			scope.Roles[team] = auth.Role(c.FormValue(name))
		}
	}
	return scope
}
