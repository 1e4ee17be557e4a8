package handlers

import (
	"context"
	"net/http"
	"slices"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/display"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/service/change"
	"example.com/watchbill/internal/service/mirror"
	"example.com/watchbill/store"
)

// FleetAPI is the API of teams, connections and clusters.
type FleetAPI struct {
	Store  *store.Store
	Mirror *mirror.Mirror
	Change *change.Service
}

// Routes is empty: the feature has only resources.
func (FleetAPI) Routes() []Route { return nil }

// Resources adds them to the API.
func (h FleetAPI) Resources(api *API) {
	Resource(api, Endpoint{Method: http.MethodGet, Path: "/teams", Summary: "List the caller's teams"}, h.teams)
	Resource(api, Endpoint{Method: http.MethodGet, Path: "/connections", Summary: "List connections and their state"}, h.connections)
	Resource(api, Endpoint{Method: http.MethodGet, Path: "/connections/{id}/actions", Summary: "List a connection's actions"},
		ofConnection(h, h.Change.ConnectionActions))
	Resource(api, Endpoint{Method: http.MethodGet, Path: "/connections/{id}/panels", Summary: "List a connection's panels"},
		ofConnection(h, h.Change.ConnectionPanels))
	Resource(api, Endpoint{Method: http.MethodGet, Path: "/clusters", Summary: "List clusters"}, h.clusters)
	Resource(api, Endpoint{Method: http.MethodGet, Path: "/clusters/{id}", Summary: "Get a cluster with its groups and members"}, h.cluster)
	Resource(api, Endpoint{Method: http.MethodGet, Path: "/clusters/{id}/actions", Summary: "List the actions of a cluster, its groups and members"},
		ofCluster(h, h.Change.Actions))
	Resource(api, Endpoint{Method: http.MethodGet, Path: "/clusters/{id}/panels", Summary: "List the panels of a cluster, its groups and members"},
		ofCluster(h, h.Change.Panels))
	Resource(api, Endpoint{Method: http.MethodPost, Path: "/panels", Summary: "Fetch a panel from its provider", Reads: true}, h.panel)
}

func (h FleetAPI) teams(_ context.Context, caller auth.Caller, _ *struct{}) (lists.Page[fleet.Team], error) {
	return WholeList(h.Mirror.Teams(caller.Scope)), nil
}

type connectionsQuery struct {
	Provider string `query:"provider"`
	Paged
}

func (h FleetAPI) connections(ctx context.Context, caller auth.Caller, in *connectionsQuery) (lists.Page[fleet.Connection], error) {
	connections, err := h.Mirror.Connections(ctx, caller.Scope)
	connections = slices.DeleteFunc(connections, func(c fleet.Connection) bool { return in.Provider != "" && c.Provider != in.Provider })
	page := lists.Page[fleet.Connection]{Total: len(connections)}
	page.Items = connections[slices.IndexFunc(connections, func(c fleet.Connection) bool { return c.ID == in.Cursor })+1:]
	if size := in.Paging().Size(); len(page.Items) > size {
		page.Items, page.Next = page.Items[:size], page.Items[size-1].ID
	}
	return page, err
}

func ofConnection[T any](h FleetAPI, list func(auth.Scope, string) []T) func(context.Context, auth.Caller, *ByID) (lists.Page[T], error) {
	return func(ctx context.Context, caller auth.Caller, in *ByID) (lists.Page[T], error) {
		connections, err := h.Mirror.Connections(ctx, caller.Scope)
		if err == nil && !slices.ContainsFunc(connections, func(c fleet.Connection) bool { return c.ID == in.ID }) {
			err = apperr.ErrNotFound
		}
		return WholeList(list(caller.Scope, in.ID)), err
	}
}

type clustersQuery struct {
	Search     string `query:"q" doc:"Words that must all be part of the name, kind or place."`
	Team       string `query:"team" doc:"A team's name, or - for none."`
	Provider   string `query:"provider"`
	Connection string `query:"connection"`
	Health     string `query:"health" doc:"A health, or attention for any that needs a look."`
	Version    string `query:"version" doc:"Whole numbers from the start: 1.3 finds 1.3.7, not 1.31.0."`
	Sort       string `query:"sort" doc:"name, created, version, health, unhealthy or team; - in front reverses it."`
	Paged
}

func (h FleetAPI) clusters(ctx context.Context, caller auth.Caller, in *clustersQuery) (lists.Page[fleet.Cluster], error) {
	return h.Store.Cache.Clusters(ctx, caller.Scope, filters.Clusters{
		Search: in.Search, Team: in.Team, Provider: in.Provider, Connection: in.Connection,
		Health: in.Health, Version: in.Version, Sort: in.Sort, Paging: in.Paging(),
	})
}

func (h FleetAPI) cluster(ctx context.Context, caller auth.Caller, in *ByID) (*fleet.Detail, error) {
	cluster, err := h.Store.Cache.Detail(ctx, caller.Scope, in.ID)
	if err == nil {
		h.Mirror.Refresh(cluster.Cluster)
	}
	return cluster, err
}

func ofCluster[T any](h FleetAPI, list func(auth.Scope, *fleet.Detail) []T) func(context.Context, auth.Caller, *ByID) (lists.Page[T], error) {
	return func(ctx context.Context, caller auth.Caller, in *ByID) (lists.Page[T], error) {
		cluster, err := h.cluster(ctx, caller, in)
		if err != nil {
			return lists.Page[T]{}, err
		}
		return WholeList(list(caller.Scope, cluster)), nil
	}
}

// PanelRequest names a panel.
type PanelRequest struct {
	Panel  fleet.ActionID `json:"panel"`
	Reveal bool           `json:"reveal,omitempty" doc:"Needed for a secret panel. It is audited."`
}

func (h FleetAPI) panel(ctx context.Context, caller auth.Caller, in *struct{ Body PanelRequest }) (display.Panel, error) {
	return h.Change.Panel(ctx, caller, in.Body.Panel, in.Body.Reveal)
}
