package pages

import (
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/views"
)

// movePage is the page that gives a cluster to another team.
type movePage struct{ *Pages }

func (h movePage) routes() []handlers.Route {
	return []handlers.Route{
		{Method: http.MethodGet, Path: "/clusters/:id/move", Handle: h.form},
		{Method: http.MethodPost, Path: "/clusters/:id/move", Handle: h.move},
	}
}

func (h movePage) form(c echo.Context) error {
	cluster, err := h.Store.Cache.Cluster(c.Request().Context(), handlers.Caller(c).Scope, c.Param("id"))
	if err != nil {
		return err
	}
	if !handlers.Caller(c).Can(auth.Administer, "") {
		return apperr.Errorf(apperr.Forbidden, "Only operators move a cluster to another team.")
	}
	body := views.MoveCluster(cluster, h.Access.Teams(), handlers.ResultOf(c).Entry)
	return handlers.Render(c, http.StatusOK, views.Page{Title: "Move " + cluster.Name, Body: body})
}

var moveForm = settingsForm[string]{inputs: func(team string) url.Values { return url.Values{"team": {team}} }}

func (h movePage) move(c echo.Context) error {
	ctx, id := c.Request().Context(), c.Param("id")
	refusal := h.Owners.MoveFrom(ctx, handlers.Caller(c), id, c.FormValue("team"), c.FormValue("revision"))
	if refusal == nil {
		handlers.Flash(c, "The cluster has moved.")
		return handlers.Redirect(c, views.ClusterPath(id))
	}
	cluster, err := h.Store.Cache.Cluster(ctx, handlers.Caller(c).Scope, id)
	if err != nil {
		return refusal
	}
	return moveForm.refuse(c, c.Request().URL.EscapedPath(), refusal, cluster.Team)
}
