package capi

import (
	"context"
	"slices"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
)

// Repairs work through Cluster API's external remediation. A health check that points at Watchbill's
// template raises a request and does nothing more; approving supplies the condition on which the
// Machine's owner acts. See docs/cluster-api-repairs.md.

var (
	approvalAction = action{
		fleet.Action{Name: actionApproval, Title: "Repair approval", Help: "Choose whether unhealthy machines wait for an admin, or are replaced at once."},
		always, (*editor).approvalForm,
	}
	classApprovalAction = fleet.Action{
		Name: actionClassApproval, Title: "Repair approval for a class", OperatorsOnly: true,
		Help: "Choose it for every cluster of a ClusterClass at once.",
	}
)

// repairActions offers the replacement of each member.
func repairActions(cluster *fleet.Detail) []fleet.Action {
	own := traitsIn(cluster.Private)
	offers := make([]fleet.Action, len(cluster.Members))
	for i, member := range cluster.Members {
		offer := fleet.Action{
			Name: actionRepair, Title: "Replace", Help: "Ask for this machine to be drained and replaced by a new one.",
			Group: member.Group, Member: member.Key, Repair: true, Destructive: true, OperatorsOnly: own.Management,
		}
		checked := slices.ContainsFunc(cluster.Gates, func(gate fleet.Gate) bool { return gate.Group == member.Group && gate.Mode != fleet.External })
		switch {
		case own.Deleting:
			offer.Unavailable = "The cluster is being deleted."
		case !checked && parseGroupKey(member.Group).kind != machinePool:
			offer.Unavailable = noCheckToAsk
		}
		offers[i] = offer
	}
	return offers
}

// ownJob is an operation that is not a single edit of a cluster, and so runs by its own rules.
type ownJob interface {
	send(context.Context, ops.Step) error
	find(context.Context, ops.Step) (providers.Effect, error)
	follow(context.Context) (ops.Progress, error)
	cancel(context.Context) error
}

// ownJobOf returns nil for any other operation.
func (p *provider) ownJobOf(job providers.Job) ownJob {
	switch job.Plan.Action.Target().Action {
	case actionRepair:
		if own := (repairJob{provider: p, job: job}); decodeJSON(job.Plan.Goal, &own.goal) == nil {
			return own
		}
	case actionApproval, actionClassApproval:
		if own := (gateJob{provider: p, job: job}); decodeJSON(job.Plan.Goal, &own.goal) == nil {
			return own
		}
	}
	return nil
}
