package handlers

import (
	"context"
	"errors"
	"net/http"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/views"
)

// firstFew is as much of a list as a card shows.
var firstFew = fleet.Paging{Limit: 6}

// summaryTopics are what the overview and the wall depend on. Lost gates come as faults, and the write stop as policy.
var summaryTopics = []fleet.Topic{
	fleet.TopicCluster, fleet.TopicOperation, fleet.TopicRepair, fleet.TopicConnection, fleet.TopicFault, fleet.TopicPolicy,
}

type overviewPage struct{ console }

func (h overviewPage) Routes() []Route {
	return []Route{{Method: http.MethodGet, Path: "/", Live: &Live{View: h.view, On: summaryTopics}}}
}

func (overviewPage) Nav() []Nav {
	return []Nav{{NavLink: views.NavLink{Title: "Overview", Path: "/", Icon: views.IconOverview, Key: "h"}, Order: 10}}
}

func (h overviewPage) view(ctx context.Context, r Request) (views.Page, error) {
	var o views.Overview
	var failures [8]error
	scope := r.Caller.Scope
	operations := func(state string) (fleet.Page[fleet.Operation], error) {
		return h.store.Operations(ctx, scope, fleet.OperationFilter{State: state, Paging: firstFew})
	}
	o.Fleet, failures[0] = h.fleetOf(ctx, scope)
	o.Tallies, failures[1] = h.store.Tallies(ctx, scope)
	o.Troubled, failures[2] = h.store.Clusters(ctx, scope, fleet.ClusterFilter{Health: fleet.NeedingAttention, Sort: "unhealthy", Paging: firstFew})
	o.Waiting, failures[3] = operations(string(fleet.StatePendingApproval))
	o.Stuck, failures[4] = operations(fleet.NeedingAttention)
	o.Recent, failures[5] = operations("")
	var counts map[fleet.State]int
	counts, failures[6] = h.store.OperationCounts(ctx, scope)
	o.Running = counts[fleet.StateRunning]
	o.Repairs, failures[7] = h.store.RepairSummary(ctx, scope)
	watch := fleet.Watching(fleet.FacetHealth, o.Troubled.Items)
	return views.Page{Title: "Overview", Body: views.OverviewPage(o), Watch: watch}, errors.Join(failures[:]...)
}
