package store

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/watchbill/internal/fleet"
)

func TestRenamingIntoANameInUseKeepsTheGuardsOfBoth(t *testing.T) {
	ctx, s := t.Context(), started(t, t.TempDir())
	pause := &fleet.RepairPause{Reason: "Looking."}
	must(t, s.Write(ctx, func(tx *Tx) error {
		for team, setting := range map[string]fleet.RepairSetting{
			"old": {Policy: fleet.RepairPolicy{Mode: fleet.AtOnce, MaxAttempts: 2}, Pause: pause},
			"new": {Policy: fleet.RepairPolicy{Mode: fleet.ByApproval}},
		} {
			setting.Team = team
			_, err := tx.AddPreset(ctx, PresetForm{team, "main", "create"}, fleet.Preset{ID: team, Name: "Small"}, PresetValues{})
			must(t, err, tx.SaveRepairSetting(ctx, setting),
				tx.SetChangePolicy(ctx, fleet.Policy{Team: team, Rules: []fleet.PolicyRule{{Name: "Guard", Protect: team == "old"}}}),
				tx.AddOperation(ctx, fleet.Operation{ID: team, Team: team, Title: "Scale", State: fleet.StateFailed, Created: tx.Now}, nil),
				tx.Audit(ctx, fleet.AuditEntry{Action: "test", Team: team, Summary: "Scaled."}))
		}
		roles := map[string]fleet.Role{"old": fleet.RoleAdmin, "new": fleet.RoleViewer}
		must(t, tx.SavePerson(ctx, fleet.Person{ID: "both", Scope: fleet.Scope{Roles: roles}}),
			tx.SetChangePolicy(ctx, fleet.Policy{Rules: []fleet.PolicyRule{{Name: "Floor", Teams: []string{"old", "new"}}}}))
		return tx.RenameTeam(ctx, "old", "new")
	}))

	scope := fleet.Scope{Roles: map[string]fleet.Role{"new": fleet.RoleViewer}}
	want := func(got any, err error) func(any) {
		return func(wanted any) {
			t.Helper()
			if diff := cmp.Diff(wanted, got); err != nil || diff != "" {
				t.Error(err, diff)
			}
		}
	}
	want(s.ChangePolicy(ctx, "new"))(fleet.Policy{
		Team: "new", Rules: []fleet.PolicyRule{{Name: "Guard"}, {Name: "Guard (old)", Protect: true}},
	})
	want(s.ChangePolicy(ctx, ""))(fleet.Policy{Rules: []fleet.PolicyRule{{Name: "Floor", Teams: []string{"new"}}}})
	want(s.OperationCounts(ctx, scope))(map[fleet.State]int{fleet.StateFailed: 2})
	settings, err := s.RepairSettings(ctx, fleet.Everything)
	policy, paused := settings.For(fleet.PolicyTarget{Team: "new"})
	want([]any{len(settings), policy.Mode, policy.MaxAttempts, paused != nil}, err)([]any{1, fleet.ByApproval, 2, true})
	person, err := s.Person(ctx, "both")
	want(person.Scope, err)(scope)
	const presetNames = `SELECT preset ->> 'name' FROM presets WHERE team = 'new' ORDER BY 1`
	want(all(ctx, s.main, column[string], presetNames))([]string{"Small", "Small (old)"})
	operations, err := s.Operations(ctx, scope, fleet.OperationFilter{Search: "scale"})
	want(len(operations.Items), err)(2)
	entries, err := s.AuditLog(ctx, scope, fleet.AuditFilter{Search: "scaled"})
	want(len(entries.Items), err)(2)
}

func TestIDsOutliveRenamesAndAreNeverSharedWithANamesake(t *testing.T) {
	ctx, s := t.Context(), started(t, t.TempDir())
	first := s.ClusterID("a", "uid")
	must(t, s.Write(ctx, func(tx *Tx) error { return tx.RenameConnection(ctx, "a", "b") }))
	second := s.ClusterID("a", "uid")
	must(t, s.Write(ctx, func(tx *Tx) error {
		must(t, tx.RenameConnection(ctx, "b", "c"))
		return tx.RetireConnection(ctx, "a")
	}), s.Close())

	s = started(t, s.Dir())
	ids := map[string]bool{first: true, second: true, s.ClusterID("a", "uid"): true, s.ClusterID("b", "uid"): true}
	if s.ClusterID("c", "uid") != first || len(ids) != 4 {
		t.Errorf("%s became %s, beside %v", first, s.ClusterID("c", "uid"), ids)
	}
}
