package handlers

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/internal/mirror"
	"example.com/watchbill/store"
	"example.com/watchbill/views"
)

// Move is the page that gives a cluster to another team.
type Move struct {
	Store  *store.Store
	Mirror *mirror.Mirror
	Teams  fleet.Teams
}

// Routes lists its routes.
func (h Move) Routes() []Route {
	return []Route{
		{Method: http.MethodGet, Path: "/clusters/:id/move", Handle: h.form},
		{Method: http.MethodPost, Path: "/clusters/:id/move", Handle: h.move},
	}
}

// Destination names a cluster's new team.
type Destination struct {
	Team string `json:"team" doc:"Empty leaves the cluster to operators."`
}

type moveRequest struct {
	ByID
	Body Destination
}

// Resources adds it to the API.
func (h Move) Resources(api *API) {
	Resource(api, Endpoint{Method: http.MethodPost, Path: "/clusters/{id}/move", Summary: "Give a cluster to another team"},
		func(ctx context.Context, caller fleet.Caller, in *moveRequest) (fleet.Cluster, error) {
			if err := h.Mirror.Move(ctx, caller, in.ID, in.Body.Team); err != nil {
				return fleet.Cluster{}, err
			}
			return h.Store.Cluster(ctx, caller.Scope, in.ID)
		})
}

func (h Move) form(c echo.Context) error {
	cluster, err := h.Store.Cluster(c.Request().Context(), Caller(c).Scope, c.Param("id"))
	if err != nil {
		return err
	}
	if !Caller(c).Can(fleet.Administer, "") {
		return fleet.Errorf(fleet.Forbidden, "Only operators move a cluster to another team.")
	}
	body := views.MoveCluster(cluster, h.Teams, ResultOf(c).Entry)
	return Render(c, http.StatusOK, views.Page{Title: "Move " + cluster.Name, Body: body})
}

func (h Move) move(c echo.Context) error {
	if err := h.Mirror.Move(c.Request().Context(), Caller(c), c.Param("id"), c.FormValue("team")); err != nil {
		return Refuse(c, c.Request().URL.EscapedPath(), err)
	}
	Flash(c, "The cluster has moved.")
	return Redirect(c, "/clusters/"+c.Param("id"))
}
