package api

import (
	"cmp"
	"context"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/repairs"
)

// coverageResource is who decides on each group's repairs.
type coverageResource struct{ handlers.Services }

func (h coverageResource) register(api *API) {
	Resource(api, get("/repairs/coverage", "List who decides on each group's repairs"), h.coverage)
	Resource(api, post("/repairs/coverage/accept", "Accept the loss of a group's gate"), h.acceptLoss)
}

type coverageQuery struct {
	InCluster
	Mode string `query:"mode" doc:"gated, automatic, external, unchecked, or attention for lost gates and problems."`
	Paged
}

func (h coverageResource) coverage(ctx context.Context, caller auth.Caller, in *coverageQuery) (lists.Page[repairs.Coverage], error) {
	return h.Store.Coverage(ctx, caller.Scope, filters.Coverage{Team: in.Team, Cluster: in.Cluster, Mode: in.Mode, Paging: in.Paging()})
}

type acceptRequest struct {
	InGroup
	Body *FromRevision
}

func (h coverageResource) acceptLoss(ctx context.Context, caller auth.Caller, in *acceptRequest) (repairs.Coverage, error) {
	body := cmp.Or(in.Body, &FromRevision{})
	return h.Repair.AcceptLoss(ctx, caller, in.Cluster, in.Group, body.Revision)
}
