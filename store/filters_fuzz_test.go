package store_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/store"
	"example.com/watchbill/store/storetest"
)

// FuzzFilters holds every list to two things: no text is an internal error, and none shows another team's rows.
func FuzzFilters(f *testing.F) {
	s, red := storetest.Open(f), fleet.Scope{Roles: map[string]fleet.Role{"red": fleet.RoleViewer}}
	for name, team := range map[string]string{"shop": "red", "secret": "blue"} {
		put[fleet.Record](f, s, cluster(name, team), fleet.Member{Cluster: name, Key: "m", Name: name + "-node"})
		err := s.Write(f.Context(), func(tx *store.Tx) error {
			return errors.Join(
				tx.AddOperation(f.Context(), fleet.Operation{ID: name, Team: team, Title: "Scale " + name, State: fleet.StateRunning, Created: tx.Now}, nil),
				tx.SaveRepair(f.Context(), fleet.Repair{ID: name, ClusterID: name, Team: team, State: fleet.StatePendingApproval}),
				tx.Audit(f.Context(), fleet.AuditEntry{Team: team, Action: "operation.submit", Summary: "Scale " + name}))
		})
		if err != nil {
			f.Fatal(err)
		}
	}
	f.Add("s", "-created", "eyJwIjpbMSwyXX0", "1.", "", "")
	f.Add(`se* NEAR "`, "name", "e30", "\xff", "blue", "open")
	f.Add("scale OR qqteamx626c7565", "", "eyJwIjpbOTk5XX0", "2027-01-02", "-", "operation")
	f.Add(strings.Repeat("a ", 100), "", "", "", "", "")
	f.Fuzz(func(t *testing.T, search, sort, cursor, text, team, state string) {
		check := func(found any, err error) {
			if fleet.CodeOf(err) == fleet.Internal || strings.Contains(fmt.Sprint(found), "secret") {
				t.Error(found, err)
			}
		}
		ctx, paging := t.Context(), fleet.Paging{Cursor: cursor}
		check(s.Clusters(ctx, red, fleet.ClusterFilter{Search: search, Sort: sort, Version: text, Team: team, Health: state, Paging: paging}))
		check(s.FindMembers(ctx, red, search, 5))
		check(s.Operations(ctx, red, fleet.OperationFilter{Search: search, Team: team, State: state, Cluster: sort, Paging: paging}))
		check(s.Repairs(ctx, red, fleet.RepairFilter{Team: team, State: state, Incident: sort, Paging: paging}))
		check(s.Coverage(ctx, red, fleet.CoverageFilter{Team: team, Mode: state, Paging: paging}))
		check(s.AuditLog(ctx, red, fleet.AuditFilter{Search: search, Team: team, Action: state, Since: text, Actor: sort, Paging: paging}))
	})
}
