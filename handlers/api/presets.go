package api

import (
	"context"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/service/change"
)

// presetsResource is the teams' saved form values.
type presetsResource struct{ handlers.Services }

func (h presetsResource) register(api *API) {
	Resource(api, get("/presets", "List the team's presets for an action"), h.presets)
	Resource(api, create("/presets", "Save a preset"), h.savePreset)
	Resource(api, remove("/presets/{id}", "Delete a preset"), h.deletePreset)
}

// ForAction is the input of a resource that belongs to an action.
type ForAction struct {
	Action fleet.ActionID `query:"action" required:"true"`
}

type presetsQuery struct {
	ForAction
	Cursor string `query:"cursor" doc:"The next of an earlier answer. A page holds about 2 MiB of values."`
}

func (h presetsResource) presets(ctx context.Context, caller auth.Caller, in *presetsQuery) (lists.Page[ops.Preset], error) {
	return h.Change.PresetPage(ctx, caller.Scope, in.Action, in.Cursor)
}

// NewPreset is a filled form and a name to keep it under.
type NewPreset struct {
	Filling
	Name      string `json:"name"`
	Sensitive bool   `json:"sensitive,omitempty" doc:"Keeps scripts and env values too, encrypted. Otherwise they are left out."`
}

func (h presetsResource) savePreset(ctx context.Context, caller auth.Caller, in *struct{ Body NewPreset }) (ops.Preset, error) {
	body := in.Body
	return h.Change.SavePreset(ctx, caller, change.NewPreset{
		Action:        body.Action,
		Name:          body.Name,
		Values:        body.Values,
		WithSensitive: body.Sensitive,
	})
}

type presetAddress struct {
	ByID
	ForAction
}

func (h presetsResource) deletePreset(ctx context.Context, caller auth.Caller, in *presetAddress) (Done, error) {
	return Done{}, h.Change.DeletePreset(ctx, caller, in.Action, in.ID)
}
