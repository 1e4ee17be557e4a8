package handlers

import (
	"cmp"
	"context"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/repairs"
	"example.com/watchbill/internal/model/revisions"
	"example.com/watchbill/internal/service/repair"
)

// FromRevision is the part of a write that says what it was made from.
type FromRevision struct {
	Revision string `json:"revision,omitempty" doc:"The revision as it was read. A write that would undo a later change gets 409."`
}

// SwitchRequest is the body that pauses, stops or resumes.
type SwitchRequest struct {
	Reason string `json:"reason,omitempty"`
	FromRevision
}

type acceptRequest struct {
	InGroup
	Body *FromRevision
}

func (h Repairs) apiAcceptLoss(ctx context.Context, caller auth.Caller, in *acceptRequest) (repairs.Coverage, error) {
	body := cmp.Or(in.Body, &FromRevision{})
	return h.Repair.AcceptLoss(ctx, caller, in.Cluster, in.Group, body.Revision)
}

func (h Repairs) apiSettings(ctx context.Context, caller auth.Caller, _ *struct{}) (lists.Page[repairs.Setting], error) {
	settings, err := h.Store.RepairSettings(ctx, caller.Scope)
	return WholeList(settings), err
}

// EffectiveSetting is what is set for a target, with the policy in force there.
type EffectiveSetting struct {
	repairs.Setting
	Effective repairs.Policy `json:"effective"`
	Revision  string         `json:"revision"`
	Kept      []string       `json:"kept,omitempty" doc:"What others had changed since the revision, which the write left alone."`
}

func effectiveSetting(s repair.Saved) EffectiveSetting {
	revision := revisions.Encode(repairs.PolicySnapshotOf(s.Setting, s.Inherited))
	return EffectiveSetting{s.Setting, s.Policy.Over(s.Inherited), revision, s.Kept}
}

func (h Repairs) apiSetting(ctx context.Context, caller auth.Caller, in *InGroup) (EffectiveSetting, error) {
	own, inherited, err := h.Repair.Setting(ctx, caller.Scope, in.target())
	return effectiveSetting(repair.Saved{Setting: own, Inherited: inherited}), err
}

// RepairPolicyRequest is the body that sets a policy.
type RepairPolicyRequest struct {
	repairs.Policy
	FromRevision
}

type policyRequest struct {
	InGroup
	Body RepairPolicyRequest
}

func (h Repairs) apiSetPolicy(ctx context.Context, caller auth.Caller, in *policyRequest) (EffectiveSetting, error) {
	saved, err := h.Repair.SetPolicy(ctx, caller, in.target(), in.Body.Policy, in.Body.Revision)
	return effectiveSetting(saved), err
}

type pauseRequest struct {
	InGroup
	Body *SwitchRequest
}

func (h Repairs) apiPause(pause bool) func(context.Context, auth.Caller, *pauseRequest) (EffectiveSetting, error) {
	return func(ctx context.Context, caller auth.Caller, in *pauseRequest) (EffectiveSetting, error) {
		body := cmp.Or(in.Body, &SwitchRequest{})
		saved, err := h.Repair.Pause(ctx, caller, in.target(), pause, body.Reason, body.Revision)
		return effectiveSetting(saved), err
	}
}

// FleetGuardrails are the operators' limits and their switch.
type FleetGuardrails struct {
	repairs.FleetLimits
	WriteStop *ops.WriteStop `json:"writeStop,omitempty"`
	Revision  string         `json:"revision"`
	Kept      []string       `json:"kept,omitempty" doc:"What others had changed since the revision, which the write left alone."`
}

func (h Repairs) apiFleet(ctx context.Context, _ auth.Caller, _ *struct{}) (FleetGuardrails, error) {
	limits, err := h.Store.FleetLimits(ctx)
	stop := h.Store.WriteStop()
	revision := revisions.Encode(repairs.FleetSnapshotOf(limits, stop))
	return FleetGuardrails{FleetLimits: limits, WriteStop: stop, Revision: revision}, err
}

// FleetLimitsRequest is the body that sets the fleet's limits.
type FleetLimitsRequest struct {
	repairs.FleetLimits
	FromRevision
}

func (h Repairs) apiSetFleetLimits(
	ctx context.Context, caller auth.Caller, in *struct{ Body FleetLimitsRequest },
) (FleetGuardrails, error) {
	kept, err := h.Repair.SetFleetLimits(ctx, caller, in.Body.FleetLimits, in.Body.Revision)
	if err != nil {
		return FleetGuardrails{}, err
	}
	guardrails, err := h.apiFleet(ctx, caller, nil)
	guardrails.Kept = kept
	return guardrails, err
}

type stopRequest struct{ Body *SwitchRequest }

func (h Repairs) apiStopWrites(stop bool) func(context.Context, auth.Caller, *stopRequest) (FleetGuardrails, error) {
	return func(ctx context.Context, caller auth.Caller, in *stopRequest) (FleetGuardrails, error) {
		body := cmp.Or(in.Body, &SwitchRequest{})
		if err := h.Change.StopWrites(ctx, caller, stop, body.Reason, body.Revision); err != nil {
			return FleetGuardrails{}, err
		}
		return h.apiFleet(ctx, caller, nil)
	}
}
