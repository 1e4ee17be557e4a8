package handlers

import (
	"context"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/revisions"
	"example.com/watchbill/internal/service/mirror"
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
	Team string  `json:"team" doc:"Empty leaves the cluster to operators."`
	From *string `json:"from,omitempty" doc:"If given, the move is refused unless this is the cluster's team."`
}

type moveRequest struct {
	ByID
	Body Destination
}

// Resources adds it to the API.
func (h Move) Resources(api *API) {
	Resource(api, Endpoint{Method: http.MethodPost, Path: "/clusters/{id}/move", Summary: "Give a cluster to another team"},
		func(ctx context.Context, caller auth.Caller, in *moveRequest) (fleet.Cluster, error) {
			var revision string
			if in.Body.From != nil {
				revision = revisions.Encode(*in.Body.From)
			}
			if err := h.Mirror.MoveFrom(ctx, caller, in.ID, in.Body.Team, revision); err != nil {
				return fleet.Cluster{}, err
			}
			return h.Store.Cache.Cluster(ctx, caller.Scope, in.ID)
		})
}

func (h Move) form(c echo.Context) error {
	cluster, err := h.Store.Cache.Cluster(c.Request().Context(), Caller(c).Scope, c.Param("id"))
	if err != nil {
		return err
	}
	if !Caller(c).Can(auth.Administer, "") {
		return apperr.Errorf(apperr.Forbidden, "Only operators move a cluster to another team.")
	}
	body := views.MoveCluster(cluster, h.Teams, ResultOf(c).Entry)
	return Render(c, http.StatusOK, views.Page{Title: "Move " + cluster.Name, Body: body})
}

var moveForm = settingsForm[string]{inputs: func(team string) url.Values { return url.Values{"team": {team}} }}

func (h Move) move(c echo.Context) error {
	ctx, id := c.Request().Context(), c.Param("id")
	refusal := h.Mirror.MoveFrom(ctx, Caller(c), id, c.FormValue("team"), c.FormValue("revision"))
	if refusal == nil {
		Flash(c, "The cluster has moved.")
		return Redirect(c, views.ClusterPath(id))
	}
	cluster, err := h.Store.Cache.Cluster(ctx, Caller(c).Scope, id)
	if err != nil {
		return refusal
	}
	return moveForm.refuse(c, c.Request().URL.EscapedPath(), refusal, cluster.Team)
}
