package store_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/store"
	"example.com/watchbill/store/storetest"
)

func TestHistoryIsSearchedNewestFirstWithinScope(t *testing.T) {
	s, now := storetest.Open(t), time.Now()
	addOperations(t, s,
		fleet.Operation{ID: "b", Team: "red", State: fleet.StateRunning, Title: "Scale workers", ClusterName: "Витрина", ClusterID: "c1", Created: now},
		fleet.Operation{ID: "c", Team: "red", State: fleet.StateUnknown, Attention: true, Title: "Delete", ClusterName: "shop-eu", Created: now},
		fleet.Operation{ID: "a", Team: "red", State: fleet.StateFailed, Title: "Scale batch", ClusterName: "shop-eu", Created: now.Add(-time.Hour)},
		fleet.Operation{ID: "d", Team: "blue", State: fleet.StateRunning, Title: "Scale workers", Created: now})
	red := fleet.Scope{Roles: map[string]fleet.Role{"red": fleet.RoleViewer}}
	for filter, want := range map[fleet.OperationFilter]string{
		{}: "cba", {Search: "SCAL"}: "ba", {Search: "ВИТР scale"}: "b", {Search: "shop-eu", State: "failed"}: "a",
		{State: "open"}: "b", {State: "attention"}: "c", {Cluster: "c1"}: "b", {Team: "blue"}: "",
	} {
		got := ""
		for filter.Limit = 1; ; {
			page, err := s.Operations(t.Context(), red, filter)
			if err != nil || page.Total != len(want) {
				t.Fatalf("%+v: total %d: %v", filter, page.Total, err)
			}
			for _, op := range page.Items {
				got += op.ID
			}
			if filter.Cursor = page.Next; page.Next == "" {
				break
			}
		}
		if got != want {
			t.Errorf("%+v gives %q, want %q", filter, got, want)
		}
	}
}

func TestHistoryHoldsExactlyTheMatchesNewestFirst(t *testing.T) {
	s, now := storetest.Open(t), time.Now()
	var history []fleet.Operation
	for i := range 300 {
		history = append(history, fleet.Operation{
			ID: fmt.Sprint("op", i), State: fleet.StateRunning, Team: testTeams[i%3], Provider: []string{"capi", "ack"}[i%2], ClusterID: fmt.Sprint("c", i%7),
			Title: []string{"Scale to 3", "Scaled to 30", "Delete", "Upgrade"}[i%4], Note: fmt.Sprint("ticket", i%40), Created: now.Add(-time.Duration(i) * time.Hour),
		})
	}
	addOperations(t, s, history...)
	err := s.Write(t.Context(), func(tx *store.Tx) (err error) {
		for i := 0; i < len(history) && err == nil; i++ {
			history[i].State = fleet.States[i*i%13%len(fleet.States)]
			err = tx.SaveOperation(t.Context(), history[i])
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}

	searches := map[string]func(op fleet.Operation) bool{
		"":           func(fleet.Operation) bool { return true },
		"scal":       func(op fleet.Operation) bool { return strings.HasPrefix(op.Title, "Scale") },
		"SCALE 3":    func(op fleet.Operation) bool { return op.Title == "Scale to 3" },
		"tick upg":   func(op fleet.Operation) bool { return op.Title == "Upgrade" },
		"ticket1":    func(op fleet.Operation) bool { return strings.HasPrefix(op.Note, "ticket1") },
		"op77":       func(op fleet.Operation) bool { return op.ID == "op77" },
		"running OR": func(fleet.Operation) bool { return false },
	}
	rapid.Check(t, func(r *rapid.T) {
		scope, filter := rapid.SampledFrom(testScopes).Draw(r, "scope"), fleet.OperationFilter{
			Search:   rapid.SampledFrom(slices.Sorted(maps.Keys(searches))).Draw(r, "search"),
			Team:     rapid.SampledFrom([]string{"", "", "red", fleet.Unowned}).Draw(r, "team"),
			Provider: rapid.SampledFrom([]string{"", "ack"}).Draw(r, "provider"),
			Cluster:  rapid.SampledFrom([]string{"", "", "c3"}).Draw(r, "cluster"),
			State:    rapid.SampledFrom([]string{"", "running", "failed", fleet.AnyOpen}).Draw(r, "state"),
			Paging:   fleet.Paging{Limit: rapid.IntRange(20, 90).Draw(r, "limit")},
		}
		var want []string
		for _, op := range history {
			if scope.Can(fleet.See, op.Team) && searches[filter.Search](op) && lets(filter.Team, cmp.Or(op.Team, fleet.Unowned)) &&
				lets(filter.Provider, op.Provider) && lets(filter.Cluster, op.ClusterID) &&
				(lets(filter.State, string(op.State)) || filter.State == fleet.AnyOpen && op.State.IsOpen()) {
				want = append(want, op.ID)
			}
		}
		checkPages(r, want, filter.Paging, func(op fleet.Operation) string { return op.ID }, func(paging fleet.Paging) (fleet.Page[fleet.Operation], error) {
			filter.Paging = paging
			return s.Operations(t.Context(), scope, filter)
		})
	})
}
