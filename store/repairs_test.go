package store_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/repairs"
	"example.com/watchbill/store"
	"example.com/watchbill/store/storetest"
)

var (
	repairTeams  = []string{"red", "blue", "green"}
	repairScopes = map[string]auth.Scope{
		"operator": auth.Everything, "nobody": {},
		"two teams": {Roles: map[string]auth.Role{"red": auth.RoleViewer, "blue": auth.RoleViewer}},
	}
)

// withRepairs stores count repairs, oldest first, and the coverage of as many groups, in the order in which it is listed.
func withRepairs(t testing.TB, count int) (s *store.Store, found []repairs.Repair, coverage []repairs.Coverage) {
	s = storetest.Open(t)
	err := s.Write(t.Context(), func(tx *store.Tx) (err error) {
		for i := range count {
			team, name := repairTeams[i%3], fmt.Sprintf("%07d", i)
			r := repairs.Repair{ID: name, MemberUID: name, Team: team, Provider: []string{"capi", "ack"}[i%2],
				ClusterID: fmt.Sprint(i % 7), State: ops.StatePendingApproval}
			// Each changes before it is listed, which the kinds and tallies must follow.
			c := repairs.Coverage{ClusterID: name, ClusterName: name, Team: "green", Mode: fleet.Gated}
			err = errors.Join(err, tx.SaveRepair(t.Context(), r), tx.SetCoverage(t.Context(), name, []repairs.Coverage{c}))
			if i < count-5 {
				r.State, r.Ended = []ops.State{ops.StateSucceeded, repairs.StateClosed}[i%5/4], time.Unix(1, 0)
			}
			c.Team, c.Lost = team, i < 10
			if i%4 == 0 {
				c.Mode = fleet.Automatic
			}
			err = errors.Join(err, tx.SaveRepair(t.Context(), r), tx.SetCoverage(t.Context(), name, []repairs.Coverage{c}))
			found, coverage = append(found, r), append(coverage, c)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return s, found, coverage
}

// wantListed pages through a list, and compares it with those of all that it should keep.
func wantListed[T any](
	t *testing.T, what string, all []T, keeps func(T) bool, id func(T) string, list func(lists.Paging) (lists.Page[T], error),
) {
	t.Helper()
	want := slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keeps(item) })
	var got []T
	for paging := (lists.Paging{Limit: 13}); ; {
		page, err := list(paging)
		if err != nil || page.Total != len(want) {
			t.Fatalf("%s: a total of %d, want %d (%v)", what, page.Total, len(want), err)
		}
		got, paging.Cursor = append(got, page.Items...), page.Next
		if page.Next == "" {
			break
		}
	}
	if !slices.EqualFunc(got, want, func(a, b T) bool { return id(a) == id(b) }) {
		t.Errorf("%s: listed %v, want %v", what, got, want)
	}
}

func TestRepairsAndCoverageAreListedRightUnderEveryFilter(t *testing.T) {
	s, found, coverage := withRepairs(t, 60)
	slices.Reverse(found)
	is := func(wanted, value string) bool { return wanted == "" || wanted == value }
	for who, scope := range repairScopes {
		for _, f := range []filters.Repairs{
			{}, {State: repairs.AnyEnded}, {State: "closed"}, {State: "failed"}, {Provider: "ack"}, {Provider: "nubes"},
			{Team: "red", State: repairs.AnyEnded}, {Team: "green", Provider: "capi", State: "succeeded"}, {Cluster: "3"},
		} {
			wantListed(t, fmt.Sprint(who, f), found, func(r repairs.Repair) bool {
				return scope.Can(auth.See, r.Team) && is(f.Team, r.Team) && is(f.Provider, r.Provider) && is(f.Cluster, r.ClusterID) &&
					(is(f.State, string(r.State)) || f.State == repairs.AnyEnded && !r.Ended.IsZero())
			}, func(r repairs.Repair) string { return r.ID }, func(paging lists.Paging) (lists.Page[repairs.Repair], error) {
				f.Paging = paging
				return s.Repairs(t.Context(), scope, f)
			})
		}
		for _, f := range []filters.Coverage{{}, {Mode: "automatic"}, {Mode: "external"}, {Mode: filters.NeedingAttention},
			{Team: "green"}, {Cluster: "0000003"}} {
			wantListed(t, fmt.Sprint(who, f), coverage, func(c repairs.Coverage) bool {
				return scope.Can(auth.See, c.Team) && is(f.Team, c.Team) && is(f.Cluster, c.ClusterID) &&
					(is(f.Mode, string(c.Mode)) || f.Mode == filters.NeedingAttention && c.Lost)
			}, func(c repairs.Coverage) string { return c.ClusterID }, func(paging lists.Paging) (lists.Page[repairs.Coverage], error) {
				f.Paging = paging
				return s.Coverage(t.Context(), scope, f)
			})
		}
	}
}

// BenchmarkRepairLists reads first pages among 10,000 repairs and as many groups.
func BenchmarkRepairLists(b *testing.B) {
	s, _, _ := withRepairs(b, 10_000)
	for who, scope := range repairScopes {
		run := func(name string, read func(context.Context) error) {
			b.Run(who+"/"+name, func(b *testing.B) {
				for b.Loop() {
					if err := read(b.Context()); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
		for _, state := range []string{repairs.AnyEnded, "closed", "failed"} {
			run(state, func(ctx context.Context) error {
				_, err := s.Repairs(ctx, scope, filters.Repairs{State: state})
				return err
			})
		}
		for _, mode := range []string{"", "automatic", "external"} {
			run("coverage "+mode, func(ctx context.Context) error {
				_, err := s.Coverage(ctx, scope, filters.Coverage{Mode: mode})
				return err
			})
		}
	}
}
