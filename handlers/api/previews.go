package api

import (
	"context"
	"time"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
)

// previewsResource says what a request would come to, before it is made.
type previewsResource struct{ handlers.Services }

func (h previewsResource) register(api *API) {
	Resource(api, get("/plans/{id}/timing", "Get when one of the caller's plans could start"), h.timing)
	Resource(api, compute("/repairs/preview", "See what a member's repair would do, without asking for it"), h.repair)
}

// PlanTiming says when the calendars let a plan start. Approval and other changes may delay it further.
type PlanTiming struct {
	NeverWaits bool    `json:"neverWaits" doc:"Windows and freezes do not apply to this plan, so it has no openings."`
	Soonest    Opening `json:"soonest,omitzero" doc:"When it could start if it were submitted now."`
	InWindow   Opening `json:"inWindow,omitzero" doc:"When it could start if it were submitted with inWindow."`
}

// Opening is a moment at which the calendars allow a change.
type Opening struct {
	At     time.Time      `json:"at,omitzero" doc:"Left out if there is none."`
	Reason ops.WaitReason `json:"reason,omitempty"`
	Why    string         `json:"why,omitempty" doc:"What it waits for until then."`
}

func (h previewsResource) timing(ctx context.Context, caller auth.Caller, in *ByID) (PlanTiming, error) {
	plan, err := h.Change.FindPlan(ctx, caller, in.ID)
	if err != nil {
		return PlanTiming{}, err
	}
	if !plan.CanWait() {
		return PlanTiming{NeverWaits: true}, nil
	}
	soonest, inWindow, err := h.Change.Openings(ctx, plan)
	return PlanTiming{Soonest: Opening(soonest), InWindow: Opening(inWindow)}, err
}

// RepairPreview is a repair's form, and what asking for it with these values would do.
type RepairPreview struct {
	FilledForm
	Consequences []fleet.Consequence `json:"consequences,omitempty"`
	Obstacle     string              `json:"obstacle,omitempty" doc:"Why it cannot be asked for now, where no value is at fault."`
	Pending      string              `json:"pending,omitempty" doc:"The id of the repair that the member has already."`
}

func (h previewsResource) repair(ctx context.Context, caller auth.Caller, in *struct{ Body Filling }) (RepairPreview, error) {
	filled, plan, refusal := h.Repair.Preview(ctx, caller, in.Body.Action, in.Body.Values)
	if filled == nil {
		return RepairPreview{}, refusal
	}
	preview := RepairPreview{FilledForm: describeForm(filled), Consequences: plan.Consequences, Obstacle: handlers.ObstacleOf(refusal)}
	pending, err := h.Repair.Pending(ctx, caller.Scope, in.Body.Action)
	if pending != nil {
		preview.Pending = pending.ID
	}
	return preview, err
}
