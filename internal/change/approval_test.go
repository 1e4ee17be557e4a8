package change_test

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/watchbill/internal/change"
	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/internal/form"
)

var shrink = form.Values{"size": 2}

func TestApprovalFailsClosed(t *testing.T) {
	w := newWorld(t)
	for name, c := range map[string]struct {
		caller    fleet.Caller
		values    form.Values
		approvals int
	}{
		"growing":                      {member, form.Values{"size": 5}, 0},
		"shrinking":                    {member, shrink, 1},
		"growing past the quota":       {member, form.Values{"size": 14}, 1},
		"growing with another setting": {member, form.Values{"size": 5, "script": "x"}, 1},
		"an admin's own":               {admin, shrink, 0},
	} {
		if plan := w.plan(c.caller, action("scale", "web"), c.values); plan.Approvals != c.approvals {
			t.Errorf("%s needs %d approvals: %s", name, plan.Approvals, plan.Why)
		}
	}
	w.wantWrites(0)
}

func TestQuotaCountsWhatIsWaiting(t *testing.T) {
	w := newWorld(t)
	w.farm.set(func() { w.farm.isStuck = true })
	second := w.plan(member, action("scale", "batch"), form.Values{"size": 9})
	w.ask(member, action("scale", "web"), form.Values{"size": 9})
	if op := must(w.Submit(t.Context(), member, change.Submission{Plan: second.ID})); op.State != fleet.StatePendingApproval {
		t.Errorf("two plans that each fit the quota passed it together: %s", op.State)
	}
}

func TestOnlyAnotherAdminOfTheTeamDecides(t *testing.T) {
	w := newWorld(t)
	op := w.ask(member, action("scale", "web"), shrink)
	promoted, robot := admin, deputy
	promoted.Actor, robot.Service = member.Actor, true
	for code, callers := range map[fleet.Code][]fleet.Caller{fleet.Forbidden: {member, viewer, promoted, robot}, fleet.NotFound: {outsider}} {
		for _, caller := range callers {
			_, err := w.Decide(t.Context(), caller, change.Ref{ID: op.ID}, true, "")
			wantCode(t, err, code)
		}
	}
	_, err := w.Decide(t.Context(), admin, change.Ref{ID: op.ID}, false, " ")
	wantCode(t, err, fleet.Invalid)
	must(w.Decide(t.Context(), admin, change.Ref{ID: op.ID}, false, "Not today."))
	w.awaitEnd(op, fleet.StateRejected)
	w.wantWrites(0)
}

func TestAdminsDecidingAtOnceYieldOneDecision(t *testing.T) {
	w := newWorld(t)
	op := w.ask(member, action("scale", "web"), shrink)
	codes := make([]fleet.Code, 3)
	var deciding sync.WaitGroup
	for i, caller := range []fleet.Caller{admin, deputy, operator} {
		deciding.Go(func() {
			_, err := w.Decide(t.Context(), caller, change.Ref{ID: op.ID}, true, "")
			codes[i] = fleet.CodeOf(err)
		})
	}
	deciding.Wait()
	if slices.Sort(codes); !slices.Equal(codes, []fleet.Code{"", fleet.Conflict, fleet.Conflict}) {
		t.Error(codes)
	}
	w.awaitEnd(op, fleet.StateSucceeded)
	w.wantWrites(1)
	var actions []string
	for _, entry := range must(w.store.AuditOf(t.Context(), admin.Scope, op.ID)) {
		actions = append(actions, entry.Action)
	}
	if got := strings.Join(actions, " "); got != "operation.submit operation.approve operation.end" {
		t.Error(got)
	}
}

func TestPlanIsSubmittedOnceByItsAuthorInTime(t *testing.T) {
	w := newWorld(t)
	submit := func(caller fleet.Caller, plan *fleet.Plan, confirm string) (fleet.Operation, error) {
		return w.Submit(t.Context(), caller, change.Submission{Plan: plan.ID, Confirm: confirm})
	}
	plan := w.plan(member, action("delete", ""), nil)
	_, err := submit(admin, plan, "shop")
	wantCode(t, err, fleet.NotFound)
	_, err = submit(member, plan, "Shop")
	wantCode(t, err, fleet.Invalid)
	if first, second := must(submit(member, plan, " shop ")), must(submit(member, plan, "")); first.ID != second.ID {
		t.Error("a second submit made a second operation")
	}
	_, err = submit(member, w.plan(member, action("scale", "web"), nil), "")
	wantCode(t, err, fleet.Conflict)

	late := w.plan(member, action("scale", "web"), shrink)
	w.skip(2 * time.Hour)
	_, err = submit(member, late, "")
	wantCode(t, err, fleet.Conflict)
}

func TestUndecidedRequestExpires(t *testing.T) {
	w := newWorld(t)
	op := w.ask(member, action("scale", "web"), shrink)
	w.skip(73 * time.Hour)
	w.awaitEnd(op, fleet.StateExpired)
}

func TestTeamsAreWalledOff(t *testing.T) {
	w := newWorld(t)
	for _, c := range []struct {
		caller fleet.Caller
		action fleet.ActionID
		values form.Values
		code   fleet.Code
	}{
		{outsider, action("scale", "web"), shrink, fleet.NotFound},
		{outsider, action("create", ""), form.Values{"name": "a", "namespace": "red"}, fleet.NotFound},
		{member, fleet.Target{Connection: "farm", Action: "create"}.ID(), form.Values{"name": "a"}, fleet.NotFound},
		{viewer, action("scale", "web"), shrink, fleet.Forbidden},
		{member, action("scale", "no such group"), shrink, fleet.NotFound},
		{member, action("create", ""), form.Values{"name": "a", "namespace": "elsewhere"}, fleet.Invalid},
		{member, action("create", ""), form.Values{"name": "blue-a", "namespace": "shared"}, fleet.Invalid},
		{admin, action("label", ""), form.Values{"name": "owner"}, fleet.Invalid},
		{admin, action("label", ""), form.Values{"name": "colour"}, ""},
		{operator, action("label", ""), form.Values{"name": "owner"}, ""},
	} {
		if _, _, err := w.Plan(t.Context(), c.caller, c.action, c.values); fleet.CodeOf(err) != c.code {
			t.Errorf("%s planning %s with %v: %v, want %q", c.caller.Name, c.action, c.values, err, c.code)
		}
	}
}

func TestCreatedClusterBelongsToTheTeamThatAsked(t *testing.T) {
	w := newWorld(t)
	op := w.awaitEnd(w.ask(member, action("create", ""), form.Values{"name": "fresh", "namespace": "shared"}), fleet.StateSucceeded)
	isOurs := func() bool { _, err := w.store.Cluster(t.Context(), member.Scope, op.ClusterID); return err == nil }
	w.until("the team sees it", isOurs)
	if w.restart(); !isOurs() {
		t.Error("a restart took it away")
	}
}
