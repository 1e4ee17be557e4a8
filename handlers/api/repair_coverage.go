package api

import (
	"cmp"
	"context"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/repairs"
)

// coverageResource is who decides on each group's repairs.
type coverageResource struct{ handlers.Services }

func (h coverageResource) register(api *API) {
	Resource(api, get("/repairs/coverage", "List who decides on each group's repairs"), h.coverage)
	Resource(api, get("/repairs/coverage/counts", "Count the groups by who decides on their repairs"), h.counts)
	Resource(api, post("/repairs/coverage/accept", "Accept the loss of a group's gate"), h.acceptLoss)
}

type coverageQuery struct {
	filters.Coverage
	Paged
}

func (h coverageResource) coverage(ctx context.Context, caller auth.Caller, in *coverageQuery) (lists.Page[repairs.Coverage], error) {
	in.Coverage.Paging = in.Paged.Paging()
	return h.Store.Coverage(ctx, caller.Scope, in.Coverage)
}

// CoverageCounts sums up the coverage.
type CoverageCounts struct {
	Groups map[fleet.GateMode]int `json:"groups" doc:"The number of groups in each mode."`
}

func (h coverageResource) counts(ctx context.Context, caller auth.Caller, in *InTeam) (CoverageCounts, error) {
	filter, err := filters.Coverage{Team: in.Team}.Clean()
	if err != nil {
		return CoverageCounts{}, err
	}
	counted, err := h.Store.CoverageCounts(ctx, caller.Scope, filter.Team)
	groups := map[fleet.GateMode]int{}
	for _, mode := range repairs.GateModes {
		groups[mode] = counted[mode]
	}
	return CoverageCounts{Groups: groups}, err
}

type acceptRequest struct {
	InGroup
	Body *FromRevision
}

func (h coverageResource) acceptLoss(ctx context.Context, caller auth.Caller, in *acceptRequest) (repairs.Coverage, error) {
	body := cmp.Or(in.Body, &FromRevision{})
	return h.Repair.AcceptLoss(ctx, caller, in.Cluster, in.Group, body.Revision)
}
