package change_test

import (
	"strings"
	"testing"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/policies"
	"example.com/watchbill/internal/service/change"
)

func own(name, team string) fleet.ActionID {
	return fleet.Target{Connection: ops.Builtin, Action: name, Team: team}.ID()
}

func rules(rules ...policies.Rule) form.Values {
	return form.Values{"rules": form.Plain(append([]policies.Rule{}, rules...))}
}

func (w *world) setPolicy(team string, policy ...policies.Rule) {
	w.t.Helper()
	w.awaitEnd(w.ask(operator, own(ops.EditPolicy, team), rules(policy...)), ops.StateSucceeded)
}

func isHeld(op ops.Operation) bool { return op.State == ops.StateScheduled && !op.Opens.IsZero() }

func TestTwoPeopleApproveAndOnlyTheyCanLoosenThat(t *testing.T) {
	w := newWorld(t)
	before := w.ask(member, action("scale", "batch"), shrink)
	w.setPolicy("red", policies.Rule{Name: "four eyes", Approvals: 2})
	must(w.Decide(t.Context(), admin, change.Ref{ID: before.ID}, true, ""))
	w.awaitEnd(before, ops.StateOutdated)

	if plan := w.plan(member, action("scale", "web"), form.Values{"size": 4}); plan.Approvals != 0 {
		t.Error("a harmless change needs approval:", plan.Why)
	}
	loosen := w.ask(admin, own(ops.EditPolicy, "red"), rules())
	for _, op := range []ops.Operation{w.ask(admin, action("scale", "web"), shrink), loosen} {
		if op = must(w.Decide(t.Context(), deputy, change.Ref{ID: op.ID}, true, "")); op.State != ops.StatePendingApproval {
			t.Fatalf("%s is %s after one approval", op.Title, op.State)
		}
		_, err := w.Decide(t.Context(), deputy, change.Ref{ID: op.ID}, true, "")
		wantCode(t, err, apperr.Conflict)
		must(w.Decide(t.Context(), operator, change.Ref{ID: op.ID}, true, ""))
		w.awaitEnd(op, ops.StateSucceeded)
	}
	w.wantWrites(1)
}

func TestFloorHoldsWhateverTheTeamSets(t *testing.T) {
	w := newWorld(t)
	w.setPolicy("", policies.Rule{Name: "floor", Protect: true, Quota: fleet.Quota{Nodes: new(5)}},
		policies.Rule{Name: "only blue", Teams: []string{"blue"}, Approvals: 2},
		policies.Rule{Name: "only gold", Labels: map[string]string{"tier": "gold"}, Approvals: 2})
	w.setPolicy("red", policies.Rule{Name: "floor", Quota: fleet.Quota{Nodes: new(500)}})
	w.farm.set(func() { w.farm.isStuck = true })
	if op := w.ask(member, action("scale", "web"), form.Values{"size": 6}); op.Plan.Quota[0].String() != "Nodes (floor) 3 of 5" {
		t.Error(op.Plan.Quota)
	}
	for _, c := range []struct {
		caller auth.Caller
		action fleet.ActionID
		values form.Values
		want   string
	}{
		{admin, action("scale", "batch"), form.Values{"size": 6}, "Nodes 6 of 5"},
		{operator, action("delete", ""), nil, "protects shop"},
		{admin, action("label", ""), form.Values{"name": "tier"}, "Only operators"},
		{admin, own(ops.EditPolicy, ""), rules(), "nothing here"},
		{member, own(ops.EditPolicy, "red"), rules(), "nothing here"},
	} {
		if _, _, err := w.Plan(t.Context(), c.caller, c.action, c.values); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v, want %q", c.action, err, c.want)
		}
	}
	if shown := form.Format(must(w.Policies(t.Context(), admin.Scope))); strings.Contains(shown, "blue") {
		t.Error("a team is shown another's rule:", shown)
	}
}

func TestWindowMissedDuringDowntimeDoesNotFireLate(t *testing.T) {
	w := newWorld(t)
	day := time.Now().UTC().AddDate(0, 0, 2).Weekday().String()
	w.setPolicy("red", policies.Rule{Name: "nights", Calendar: policies.Calendar{Windows: []policies.Window{{Days: []string{day}, Start: "02:00", End: "04:00"}}}})
	submit := func(when change.Submission) ops.Operation {
		when.Plan = w.plan(admin, action("scale", "web"), shrink).ID
		return must(w.Submit(t.Context(), admin, when))
	}
	timed := submit(change.Submission{RunAt: time.Now().Add(time.Hour)})
	op := w.await(submit(change.Submission{InWindow: true}), "is held", isHeld)

	w.stop()
	missed := op.Opens
	w.skip(time.Until(missed) + 3*time.Hour)
	w.restart()
	w.awaitEnd(timed, ops.StateExpired)
	w.await(op, "waits for next week", func(op ops.Operation) bool { return op.Opens.Equal(missed.AddDate(0, 0, 7)) })
	w.wantWrites(0)

	w.skip(7*24*time.Hour - 2*time.Hour)
	w.awaitEnd(op, ops.StateSucceeded)
}

func TestFreezeHoldsUntilAnAdminGivesAReason(t *testing.T) {
	w := newWorld(t)
	w.setPolicy("", policies.Rule{Name: "sale", Calendar: policies.Calendar{Freezes: []policies.Freeze{{From: "2020-01-01 00:00", Until: "2099-01-01 00:00"}}}})
	op := w.await(w.ask(member, action("scale", "web"), form.Values{"size": 4}), "is held", isHeld)
	_, err := w.Override(t.Context(), member, change.Ref{ID: op.ID}, "Please.")
	wantCode(t, err, apperr.Forbidden)
	_, err = w.Override(t.Context(), admin, change.Ref{ID: op.ID}, "")
	wantCode(t, err, apperr.Invalid)
	w.wantWrites(0)
	must(w.Override(t.Context(), admin, change.Ref{ID: op.ID}, "Checkout is down."))
	w.awaitEnd(op, ops.StateSucceeded)
}

func TestRolloutIsApprovedOnceAndStopsAtTheFirstFailure(t *testing.T) {
	w := newWorld(t)
	var ids []any
	for _, name := range []string{"a", "b", "c", "d", "theirs"} {
		w.farm.sink.Put("all", farmCluster(name, map[bool]string{true: "red", false: "other"}[name != "theirs"]),
			fleet.Group{Cluster: name, Key: "web", Name: "web"})
		ids = append(ids, fleet.ClusterID("farm", name))
	}
	wantCode(t, w.farm.sink.Replace("nothing", func(func(...fleet.Record)) error { return nil }), "")
	values := form.Values{"clusters": ids, "action": "scale web", "values": shrink}
	_, _, err := w.Plan(t.Context(), member, own(ops.ChangeMany, "red"), values)
	wantCode(t, err, apperr.Invalid)

	values["clusters"] = ids[:4]
	op := w.ask(member, own(ops.ChangeMany, "red"), values)
	wantCode(t, w.mirror.Move(t.Context(), operator, ids[2].(string), "blue"), "")
	w.wantWrites(0)
	must(w.Decide(t.Context(), admin, change.Ref{ID: op.ID}, true, ""))
	if op = w.awaitEnd(op, ops.StateFailed); op.Progress.Message != "Stopped at c, which ended outdated. 2 of 4 clusters are changed." {
		t.Error(op.Progress.Message)
	}
	w.wantWrites(2)
}

func TestAQuotaThatCannotBeCheckedAllowsNoGrowthByItself(t *testing.T) {
	w, grow := newWorld(t), form.Values{"size": 4}
	mirrorAs := func(usage fleet.Usage) {
		cluster := farmCluster("ledger", "red")
		cluster.Usage = usage
		w.farm.set(func() { w.farm.sink.Put("all", cluster) })
		w.until("it is mirrored", func() bool { return must(w.store.Cache.Usage(t.Context(), "red", nil)).Unmeasured == usage.Unmeasured })
	}
	mirrorAs(fleet.Usage{Unmeasured: 1})
	if plan := w.plan(member, action("scale", "web"), grow); plan.Approvals != 1 || !strings.Contains(plan.Why, "1 cluster is not known yet") {
		t.Errorf("%d approvals: %s", plan.Approvals, plan.Why)
	}
	w.setPolicy("red", policies.Rule{Name: "cap", Quota: fleet.Quota{Nodes: new(50)}})
	_, _, err := w.Plan(t.Context(), admin, action("scale", "web"), grow)
	wantCode(t, err, apperr.Conflict)

	mirrorAs(fleet.Usage{Nodes: 1})
	if plan := w.plan(member, action("scale", "web"), grow); plan.Approvals != 0 {
		t.Error(plan.Why)
	}
}

func TestGrowthNeedsAnAdminWhileAConnectionHasNeverBeenRead(t *testing.T) {
	w := newWorld(t)
	w.silent = true
	w.restart()
	if plan := w.plan(member, action("scale", "web"), form.Values{"size": 4}); plan.Approvals != 1 || !strings.Contains(plan.Why, "silent has not been read") {
		t.Errorf("%d approvals: %s", plan.Approvals, plan.Why)
	}
}
