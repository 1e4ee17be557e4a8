package api

import (
	"context"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/display"
	"example.com/watchbill/internal/model/fleet"
)

// panelsResource is the panels that providers fill on request.
type panelsResource struct{ handlers.Services }

func (h panelsResource) register(api *API) {
	Resource(api, compute("/panels", "Fetch a panel from its provider"), h.fetch)
}

// PanelRequest names a panel.
type PanelRequest struct {
	Panel  fleet.ActionID `json:"panel"`
	Reveal bool           `json:"reveal,omitempty" doc:"Needed for a secret panel. It is audited."`
}

func (h panelsResource) fetch(ctx context.Context, caller auth.Caller, in *struct{ Body PanelRequest }) (display.Panel, error) {
	return h.Change.Panel(ctx, caller, in.Body.Panel, in.Body.Reveal)
}
