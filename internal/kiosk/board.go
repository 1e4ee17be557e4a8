package kiosk

import (
	"context"
	"errors"
	"slices"

	"example.com/watchbill/internal/fleet"
)

// What fits on the smallest screen.
const (
	listRows = 5
	maxTiles = 24
)

// Board gathers the views from the store alone. Its size does not grow with the fleet.
func (s *Service) Board(ctx context.Context, scope fleet.Scope, name string, views []fleet.ScreenView) (fleet.Board, error) {
	b := fleet.Board{Name: name, Views: views, At: s.store.Now(), Teams: s.mirror.Teams(scope)}
	var failures [8]error
	b.Tallies, failures[0] = s.store.Tallies(ctx, scope)
	b.Silent, failures[1] = s.mirror.Connections(ctx, scope)
	b.Silent = slices.DeleteFunc(b.Silent, func(c fleet.Connection) bool { return c.State == fleet.Connected })
	b.RepairSummary, failures[5] = s.store.RepairSummary(ctx, scope)
	few := fleet.Paging{Limit: listRows}
	if slices.Contains(views, fleet.ViewFleet) {
		var troubled, all fleet.Page[fleet.Cluster]
		troubled, failures[2] = s.store.Clusters(ctx, scope, fleet.ClusterFilter{Health: fleet.NeedingAttention, Sort: "unhealthy", Paging: few})
		all, failures[3] = s.store.Clusters(ctx, scope, fleet.ClusterFilter{Sort: "name", Paging: fleet.Paging{Limit: maxTiles}})
		if b.Troubled = troubled.Items; all.Next == "" {
			b.Tiles = all.Items
		}
	}
	if slices.Contains(views, fleet.ViewRepairs) {
		b.Repairs, failures[4] = s.store.Repairs(ctx, scope, fleet.RepairFilter{State: fleet.AnyOpen, Paging: few})
	}
	if slices.Contains(views, fleet.ViewOperations) {
		b.Operations, failures[6] = s.store.Operations(ctx, scope, fleet.OperationFilter{State: fleet.AnyOpen, Paging: few})
		b.OperationCounts, failures[7] = s.store.OperationCounts(ctx, scope)
	}
	return b, errors.Join(failures[:]...)
}
