package pages

import (
	"context"
	"errors"
	"net/http"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/pubsub"
	"example.com/watchbill/views"
)

// firstFew is as much of a list as a card shows.
var firstFew = lists.Paging{Limit: 6}

// summaryTopics are what the overview and the wall depend on. Lost gates come as faults, and the write stop as policy.
var summaryTopics = []pubsub.Topic{
	pubsub.TopicCluster, pubsub.TopicOperation, pubsub.TopicRepair, pubsub.TopicConnection, pubsub.TopicFault, pubsub.TopicPolicy,
}

type overviewPage struct{ *Pages }

func (h overviewPage) routes() []handlers.Route {
	return []handlers.Route{{Method: http.MethodGet, Path: "/", Live: &handlers.Live{View: h.view, On: summaryTopics}}}
}

func (h overviewPage) view(ctx context.Context, r handlers.Request) (views.Page, error) {
	var o views.Overview
	var failures [8]error
	scope := r.Caller.Scope
	operations := func(state string) (lists.Page[ops.Operation], error) {
		return h.Store.Operations(ctx, scope, filters.Operations{State: state, Paging: firstFew})
	}
	o.Fleet, failures[0] = h.fleetOf(ctx, scope)
	o.Counts, failures[1] = h.Store.Cache.HealthCounts(ctx, scope)
	o.Troubled, failures[2] = h.Store.Cache.Clusters(ctx, scope, filters.Clusters{Health: filters.NeedingAttention, Sort: "unhealthy", Paging: firstFew})
	o.Waiting, failures[3] = operations(string(ops.StatePendingApproval))
	o.Stuck, failures[4] = operations(filters.NeedingAttention)
	o.Recent, failures[5] = operations("")
	var counts map[ops.State]int
	counts, failures[6] = h.Store.OperationCounts(ctx, scope)
	o.Running = counts[ops.StateRunning]
	o.Repairs, failures[7] = h.Store.RepairSummary(ctx, scope)
	watch := pubsub.DependsOn(pubsub.FieldHealth, o.Troubled.Items)
	return views.Page{Title: "Overview", Body: views.OverviewPage(o), Watch: watch}, errors.Join(failures[:]...)
}
