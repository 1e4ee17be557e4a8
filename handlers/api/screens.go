package api

import (
	"context"
	"time"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/screens"
)

// screensResource is the management of wall screens.
type screensResource struct{ handlers.Services }

func (h screensResource) register(api *API) {
	Resource(api, get("/screens", "List the wall screens that the caller manages"), h.list)
	Resource(api, create("/screens", "Pair or provision a wall screen"), h.add)
	Resource(api, put("/screens/{id}", "Change what a wall screen shows"), h.update)
	Resource(api, remove("/screens/{id}", "Revoke a wall screen"), h.revoke)
}

// ListedScreen is a wall screen and when it was last seen.
type ListedScreen struct {
	screens.Screen
	LastSeen time.Time `json:"heard,omitzero"`
	Revision string    `json:"revision"`
}

func (h screensResource) list(ctx context.Context, caller auth.Caller, _ *struct{}) (lists.Page[ListedScreen], error) {
	screens, err := h.Kiosk.Screens(ctx, caller.Scope)
	var listed []ListedScreen
	for _, screen := range screens {
		listed = append(listed, ListedScreen{screen, screen.LastSeen, screen.Revision()})
	}
	return WholeList(listed), err
}

// ScreenSettings say what a wall screen shows.
type ScreenSettings struct {
	Name       string         `json:"name"`
	Everything bool           `json:"everything,omitempty" doc:"Every team, and the clusters of none. For operators."`
	Teams      []string       `json:"teams,omitempty"`
	Views      []screens.View `json:"views" enum:"fleet,repairs,operations"`
}

func (s ScreenSettings) screen(id string) screens.Screen {
	return screens.Screen{ID: id, Name: s.Name, Everything: s.Everything, Teams: s.Teams, Views: s.Views}
}

// NewScreen is a wall screen to add.
type NewScreen struct {
	ScreenSettings
	Code string `json:"code,omitempty" doc:"The code that the screen shows. Without one, the answer holds a new key."`
}

// AddedScreen has a provisioned screen's key, this once.
type AddedScreen struct {
	Key string `json:"key,omitempty" doc:"Have the screen open /kiosk#KEY."`
}

func (h screensResource) add(ctx context.Context, caller auth.Caller, in *struct{ Body NewScreen }) (added AddedScreen, err error) {
	if in.Body.Code != "" {
		return added, h.Kiosk.Pair(ctx, caller, in.Body.Code, in.Body.screen(""))
	}
	added.Key, err = h.Kiosk.Provision(ctx, caller, in.Body.screen(""))
	return added, err
}

// ScreenChange is the settings that take the place of a wall screen's.
type ScreenChange struct {
	ScreenSettings
	Revision string `json:"revision,omitempty" doc:"The screen's, as last listed. If it has changed since, the answer is 409."`
}

type screenChange struct {
	ByID
	Body ScreenChange
}

func (h screensResource) update(ctx context.Context, caller auth.Caller, in *screenChange) (Done, error) {
	return Done{}, h.Kiosk.Repoint(ctx, caller, in.Body.screen(in.ID), in.Body.Revision)
}

func (h screensResource) revoke(ctx context.Context, caller auth.Caller, in *ByID) (Done, error) {
	return Done{}, h.Kiosk.Revoke(ctx, caller, in.ID)
}
