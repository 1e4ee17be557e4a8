package nubes_test

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"testing"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/service/connections"
	"example.com/watchbill/internal/service/mirror"
	"example.com/watchbill/internal/service/ownership"
	pt "example.com/watchbill/providers/providertest"
	"example.com/watchbill/store/storetest"
)

func TestAJobThatEndsWhileWatchbillIsDownEndsInTheHistory(t *testing.T) {
	for name, isFollowed := range map[string]bool{"as the last job": false, "followed by another": true} {
		t.Run(name, func(t *testing.T) {
			elsewhere, advance := openWithClock(t)
			history := storetest.Open(t)
			watchUntil := func(state ops.State) {
				provider, err := elsewhere.Setup.Provider()
				if err != nil {
					t.Fatal(err)
				}
				registry := connections.Registry{{Name: pt.Connection, Provider: provider}}
				owners, err := ownership.New(t.Context(), history, elsewhere.Teams, slog.New(slog.DiscardHandler))
				if err != nil {
					t.Fatal(err)
				}
				m, err := mirror.New(t.Context(), history, owners, registry, slog.New(slog.DiscardHandler))
				if err != nil {
					t.Fatal(err)
				}
				ctx, stop := context.WithCancel(t.Context())
				var running sync.WaitGroup
				defer running.Wait()
				defer stop()
				running.Go(func() { m.Run(ctx) })
				elsewhere.Await("the job to be "+string(state), func() bool {
					page, _ := history.Operations(ctx, auth.Everything, filters.Operations{})
					return slices.ContainsFunc(page.Items, func(op ops.Operation) bool { return op.State == state })
				})
			}
			elsewhere.Start(elsewhere.Plan(modify(form.Values{"workersCount": 7}))).Advance()
			watchUntil(ops.StateRunning)
			advance(100)
			if isFollowed {
				elsewhere.Start(elsewhere.Plan(act("suspend"))).Advance()
			}
			watchUntil(ops.StateSucceeded)
		})
	}
}
