package api

import (
	"cmp"
	"context"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/repairs"
	"example.com/watchbill/internal/model/revisions"
	"example.com/watchbill/internal/service/repair"
)

// repairPolicyResource is the guardrails on repairs, and the switch that stops all writes.
type repairPolicyResource struct{ handlers.Services }

func (h repairPolicyResource) register(api *API) {
	Resource(api, get("/repairs/policies", "List the policies and pauses that are set"), h.settings)
	Resource(api, get("/repairs/policy", "Get the policy of a team, cluster or group"), h.setting)
	Resource(api, put("/repairs/policy", "Set the policy of a team, cluster or group"), h.setPolicy)
	Resource(api, post("/repairs/policy/pause", "Pause the repairs of a team, cluster or group, with a reason"), h.pause(true))
	Resource(api, post("/repairs/policy/resume", "Resume the repairs of a team, cluster or group"), h.pause(false))
	Resource(api, get("/repairs/fleet", "Get the fleet's limits, and whether writes are stopped"), h.fleet)
	Resource(api, put("/repairs/fleet", "Set the fleet's limits"), h.setFleetLimits)
	Resource(api, post("/repairs/fleet/stop", "Stop every write to every provider, with a reason"), h.stopWrites(true))
	Resource(api, post("/repairs/fleet/resume", "Let writes to providers go on"), h.stopWrites(false))
}

// InGroup is the input of a resource about a team, a cluster, or a cluster's group.
type InGroup struct {
	InCluster
	Group string `query:"group" doc:"The key of one of the cluster's groups."`
}

func (in InGroup) target() repairs.PolicyTarget {
	return repairs.PolicyTarget{Team: in.Team, Cluster: in.Cluster, Group: in.Group}
}

// FromRevision is the part of a write that says what it was made from.
type FromRevision struct {
	Revision string `json:"revision,omitempty" doc:"The revision as it was read. A write that would undo a later change gets 409."`
}

// SwitchRequest is the body that pauses, stops or resumes.
type SwitchRequest struct {
	Reason string `json:"reason,omitempty"`
	FromRevision
}

func (h repairPolicyResource) settings(ctx context.Context, caller auth.Caller, _ *struct{}) (lists.Page[repairs.Setting], error) {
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

func (h repairPolicyResource) setting(ctx context.Context, caller auth.Caller, in *InGroup) (EffectiveSetting, error) {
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

func (h repairPolicyResource) setPolicy(ctx context.Context, caller auth.Caller, in *policyRequest) (EffectiveSetting, error) {
	saved, err := h.Repair.SetPolicy(ctx, caller, in.target(), in.Body.Policy, in.Body.Revision)
	return effectiveSetting(saved), err
}

type pauseRequest struct {
	InGroup
	Body *SwitchRequest
}

func (h repairPolicyResource) pause(pause bool) handler[pauseRequest, EffectiveSetting] {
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

func (h repairPolicyResource) fleet(ctx context.Context, _ auth.Caller, _ *struct{}) (FleetGuardrails, error) {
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

func (h repairPolicyResource) setFleetLimits(
	ctx context.Context, caller auth.Caller, in *struct{ Body FleetLimitsRequest },
) (FleetGuardrails, error) {
	kept, err := h.Repair.SetFleetLimits(ctx, caller, in.Body.FleetLimits, in.Body.Revision)
	if err != nil {
		return FleetGuardrails{}, err
	}
	guardrails, err := h.fleet(ctx, caller, nil)
	guardrails.Kept = kept
	return guardrails, err
}

type stopRequest struct{ Body *SwitchRequest }

func (h repairPolicyResource) stopWrites(stop bool) handler[stopRequest, FleetGuardrails] {
	return func(ctx context.Context, caller auth.Caller, in *stopRequest) (FleetGuardrails, error) {
		body := cmp.Or(in.Body, &SwitchRequest{})
		if err := h.Change.StopWrites(ctx, caller, stop, body.Reason, body.Revision); err != nil {
			return FleetGuardrails{}, err
		}
		return h.fleet(ctx, caller, nil)
	}
}
