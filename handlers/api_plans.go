package handlers

import (
	"context"
	"net/http"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/display"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/service/change"
)

// PlanAPI is the API of forms, presets and plans.
type PlanAPI struct{ Change *change.Service }

// Routes is empty: the feature has only resources.
func (PlanAPI) Routes() []Route { return nil }

// Resources adds them to the API.
func (h PlanAPI) Resources(api *API) {
	Resource(api, Endpoint{Method: http.MethodPost, Path: "/forms", Summary: "Build an action's form for some values", Reads: true}, h.form)
	Resource(api, Endpoint{Method: http.MethodPost, Path: "/forms/import", Summary: "Read an action's values from a file", Reads: true}, h.importFile)
	Resource(api, Endpoint{Method: http.MethodPost, Path: "/plans", Summary: "Plan an action", Status: http.StatusCreated}, h.plan)
	Resource(api, Endpoint{Method: http.MethodGet, Path: "/plans/{id}", Summary: "Get one of the caller's plans"}, h.findPlan)
	Resource(api, Endpoint{Method: http.MethodGet, Path: "/presets", Summary: "List the team's presets for an action"}, h.presets)
	Resource(api, Endpoint{Method: http.MethodPost, Path: "/presets", Summary: "Save a preset", Status: http.StatusCreated}, h.savePreset)
	Resource(api, Endpoint{Method: http.MethodDelete, Path: "/presets/{id}", Summary: "Delete a preset"}, h.deletePreset)
}

// Filling is an action and values for its form.
type Filling struct {
	Action fleet.ActionID `json:"action"`
	Values form.Values    `json:"values,omitempty" doc:"Shaped like the form. A name left out keeps its value or default; null unsets it."`
}

// FilledForm is a form as the API gives it.
type FilledForm struct {
	Action  fleet.Action        `json:"action"`
	Fields  []*form.Field       `json:"fields"`
	Errors  []form.Problem      `json:"errors,omitempty" doc:"What a plan from these values would be refused for."`
	Notes   []fleet.Consequence `json:"notes,omitempty"`
	Preview []display.Block     `json:"preview,omitempty"`
}

func (h PlanAPI) form(ctx context.Context, caller auth.Caller, in *struct{ Body Filling }) (FilledForm, error) {
	filled, err := h.Change.Form(ctx, caller.Scope, in.Body.Action, in.Body.Values)
	if err != nil {
		return FilledForm{}, err
	}
	filled.Root.Walk(func(field *form.Field) bool {
		field.Hidden = field.Hidden || field.Parent() != nil && field.Parent().Hidden
		if field.Type == form.Secret || field.Type == form.List || field.Type == form.Map {
			field.Value = field.Masked()
		}
		return true
	})
	return FilledForm{filled.Action, append([]*form.Field{}, filled.Root.Fields...), filled.Root.Problems(), filled.Notes, filled.Preview}, nil
}

// ImportRequest is an action and the text of a file that can fill its form.
type ImportRequest struct {
	Action fleet.ActionID `json:"action"`
	File   string         `json:"file"`
}

// Imported is what a file came to.
type Imported struct {
	Values form.Values `json:"values"`
	Notes  []string    `json:"notes,omitempty" doc:"What was left aside."`
}

func (h PlanAPI) importFile(ctx context.Context, caller auth.Caller, in *struct{ Body ImportRequest }) (Imported, error) {
	values, notes, err := h.Change.Import(ctx, caller.Scope, in.Body.Action, []byte(in.Body.File))
	return Imported{values, notes}, err
}

func (h PlanAPI) plan(ctx context.Context, caller auth.Caller, in *struct{ Body Filling }) (*ops.Plan, error) {
	_, plan, err := h.Change.Plan(ctx, caller, in.Body.Action, in.Body.Values)
	return plan, err
}

func (h PlanAPI) findPlan(ctx context.Context, caller auth.Caller, in *ByID) (ops.Plan, error) {
	return h.Change.FindPlan(ctx, caller, in.ID)
}

// ForAction is the input of a resource that belongs to an action.
type ForAction struct {
	Action fleet.ActionID `query:"action" required:"true"`
}

type presetsQuery struct {
	ForAction
	Cursor string `query:"cursor" doc:"The next of an earlier answer. A page holds about 2 MiB of values."`
}

func (h PlanAPI) presets(ctx context.Context, caller auth.Caller, in *presetsQuery) (lists.Page[ops.Preset], error) {
	return h.Change.PresetPage(ctx, caller.Scope, in.Action, in.Cursor)
}

// NewPreset is a filled form and a name to keep it under.
type NewPreset struct {
	Filling
	Name      string `json:"name"`
	Sensitive bool   `json:"sensitive,omitempty" doc:"Keeps scripts and env values too, encrypted. Otherwise they are left out."`
}

func (h PlanAPI) savePreset(ctx context.Context, caller auth.Caller, in *struct{ Body NewPreset }) (ops.Preset, error) {
	body := in.Body
	return h.Change.SavePreset(ctx, caller, change.NewPreset{Action: body.Action, Name: body.Name, Values: body.Values, WithSensitive: body.Sensitive})
}

type presetAddress struct {
	ByID
	ForAction
}

func (h PlanAPI) deletePreset(ctx context.Context, caller auth.Caller, in *presetAddress) (Done, error) {
	return Done{}, h.Change.DeletePreset(ctx, caller, in.Action, in.ID)
}
