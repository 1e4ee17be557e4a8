package handlers

import (
	"context"
	"net/http"
	"slices"
	"strconv"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/display"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/pubsub"
	"example.com/watchbill/views"
)

const connectionsPath = "/connections"

// connectionPages shows the connections, and what can be created on them.
type connectionPages struct{ console }

func (h connectionPages) Routes() []Route {
	return []Route{
		{Method: http.MethodGet, Path: connectionsPath, Live: &Live{View: h.view, On: []pubsub.Topic{pubsub.TopicConnection, pubsub.TopicCluster}}},
		{Method: http.MethodGet, Path: connectionsPath + ".csv", Handle: h.export},
		{Method: http.MethodGet, Path: "/create", Handle: h.create},
	}
}

func (connectionPages) Nav() []Nav {
	return []Nav{{NavLink: views.NavLink{Title: "Connections", Path: connectionsPath, Icon: views.IconPlug, Key: "n"}, Order: 50}}
}

func (h connectionPages) Banner(ctx context.Context, scope auth.Scope) (templ.Component, error) {
	connections, err := h.mirror.Connections(ctx, scope)
	if down := slices.DeleteFunc(connections, func(c fleet.Connection) bool { return c.State != fleet.Down }); len(down) > 0 {
		return views.DownBanner(down), err
	}
	return nil, err
}

func (h connectionPages) view(ctx context.Context, r Request) (views.Page, error) {
	f, err := h.fleetOf(ctx, r.Caller.Scope)
	panels := map[string][]display.PanelRef{}
	for _, connection := range f.Sources {
		panels[connection.ID] = h.change.ConnectionPanels(r.Caller.Scope, connection.ID)
	}
	return views.Page{Title: "Connections", Body: views.Connections(f, panels), Watch: pubsub.DependsOn(pubsub.FieldIdentity)}, err
}

func (h connectionPages) export(c echo.Context) error {
	return ExportCSV(c, "connections", []Column[fleet.Connection]{
		{"name", func(c fleet.Connection) string { return c.Name }},
		{"provider", func(c fleet.Connection) string { return c.Provider }},
		{"state", func(c fleet.Connection) string { return string(c.State) }},
		{"heard", func(c fleet.Connection) string { return ExportTime(c.LastSync) }},
		{"clusters", func(c fleet.Connection) string { return strconv.Itoa(c.Clusters) }},
		{"last_error", func(c fleet.Connection) string { return c.LastError }},
	}, onePage(h.mirror.Connections(c.Request().Context(), Caller(c).Scope)))
}

func (h console) offers(f views.Fleet) (offers []views.Offer) {
	for _, connection := range f.Sources {
		for _, action := range h.change.ConnectionActions(f.Scope, connection.ID) {
			offers = append(offers, views.Offer{Action: action, Connection: connection})
		}
	}
	return offers
}

func (h connectionPages) create(c echo.Context) error {
	f, err := h.fleetOf(c.Request().Context(), Caller(c).Scope)
	if err != nil {
		return err
	}
	var panels []display.PanelRef
	for _, connection := range f.Sources {
		panels = append(panels, h.change.ConnectionPanels(f.Scope, connection.ID)...)
	}
	body := views.Create(f, h.offers(f), panels, c.QueryParam("team"))
	return Render(c, http.StatusOK, views.Page{Title: "Create", Section: clustersPath, Body: body})
}
