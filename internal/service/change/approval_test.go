package change_test

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/service/change"
)

var shrink = form.Values{"size": 2}

func TestApprovalFailsClosed(t *testing.T) {
	fx := newFixture(t)
	for name, c := range map[string]struct {
		caller    auth.Caller
		values    form.Values
		approvals int
	}{
		"growing":                      {member, form.Values{"size": 5}, 0},
		"shrinking":                    {member, shrink, 1},
		"growing past the quota":       {member, form.Values{"size": 14}, 1},
		"growing with another setting": {member, form.Values{"size": 5, "script": "x"}, 1},
		"an admin's own":               {admin, shrink, 0},
	} {
		if plan := fx.plan(c.caller, action("scale", "web"), c.values); plan.Approvals != c.approvals {
			t.Errorf("%s needs %d approvals: %s", name, plan.Approvals, plan.Why)
		}
	}
	fx.wantWrites(0)
}

func TestQuotaCountsWhatIsWaiting(t *testing.T) {
	fx := newFixture(t)
	fx.provider.set(func() { fx.provider.isStuck = true })
	second := fx.plan(member, action("scale", "batch"), form.Values{"size": 9})
	fx.ask(member, action("scale", "web"), form.Values{"size": 9})
	if op := must(fx.Submit(t.Context(), member, change.Submission{Plan: second.ID})); op.State != ops.StatePendingApproval {
		t.Errorf("two plans that each fit the quota passed it together: %s", op.State)
	}
}

func TestOnlyAnotherAdminOfTheTeamDecides(t *testing.T) {
	fx := newFixture(t)
	op := fx.ask(member, action("scale", "web"), shrink)
	promoted, robot := admin, deputy
	promoted.Actor, robot.Service = member.Actor, true
	for code, callers := range map[apperr.Code][]auth.Caller{apperr.Forbidden: {member, viewer, promoted, robot},
		apperr.NotFound: {outsider}} {
		for _, caller := range callers {
			_, err := fx.Decide(t.Context(), caller, change.Ref{ID: op.ID}, true, "")
			wantCode(t, err, code)
		}
	}
	_, err := fx.Decide(t.Context(), admin, change.Ref{ID: op.ID}, false, " ")
	wantCode(t, err, apperr.Invalid)
	must(fx.Decide(t.Context(), admin, change.Ref{ID: op.ID}, false, "Not today."))
	fx.awaitEnd(op, ops.StateRejected)
	fx.wantWrites(0)
}

func TestAdminsDecidingAtOnceYieldOneDecision(t *testing.T) {
	fx := newFixture(t)
	op := fx.ask(member, action("scale", "web"), shrink)
	codes := make([]apperr.Code, 3)
	var deciding sync.WaitGroup
	for i, caller := range []auth.Caller{admin, deputy, operator} {
		deciding.Go(func() {
			_, err := fx.Decide(t.Context(), caller, change.Ref{ID: op.ID}, true, "")
			codes[i] = apperr.CodeOf(err)
		})
	}
	deciding.Wait()
	slices.Sort(codes)
	if !slices.Equal(codes, []apperr.Code{"", apperr.Conflict, apperr.Conflict}) {
		t.Error(codes)
	}
	fx.awaitEnd(op, ops.StateSucceeded)
	fx.wantWrites(1)
	var actions []string
	for _, entry := range must(fx.store.AuditOf(t.Context(), admin.Scope, op.ID)) {
		actions = append(actions, entry.Action)
	}
	if got := strings.Join(actions, " "); got != "operation.submit operation.approve operation.end" {
		t.Error(got)
	}
}

func TestPlanIsSubmittedOnceByItsAuthorInTime(t *testing.T) {
	fx := newFixture(t)
	submit := func(caller auth.Caller, plan *ops.Plan, confirm string) (ops.Operation, error) {
		return fx.Submit(t.Context(), caller, change.Submission{Plan: plan.ID, Confirm: confirm})
	}
	plan := fx.plan(member, action("delete", ""), nil)
	_, err := submit(admin, plan, "shop")
	wantCode(t, err, apperr.NotFound)
	_, err = submit(member, plan, "Shop")
	wantCode(t, err, apperr.Invalid)
	if first, second := must(submit(member, plan, " shop ")), must(submit(member, plan, "")); first.ID != second.ID {
		t.Error("a second submit made a second operation")
	}
	_, err = submit(member, fx.plan(member, action("scale", "web"), nil), "")
	wantCode(t, err, apperr.Conflict)

	late := fx.plan(member, action("scale", "web"), shrink)
	fx.skip(2 * time.Hour)
	_, err = submit(member, late, "")
	wantCode(t, err, apperr.Conflict)
}

func TestUndecidedRequestExpires(t *testing.T) {
	fx := newFixture(t)
	op := fx.ask(member, action("scale", "web"), shrink)
	fx.skip(73 * time.Hour)
	fx.awaitEnd(op, ops.StateExpired)
}

func TestTeamsAreWalledOff(t *testing.T) {
	fx := newFixture(t)
	for _, c := range []struct {
		caller auth.Caller
		action fleet.ActionID
		values form.Values
		code   apperr.Code
	}{
		{outsider, action("scale", "web"), shrink, apperr.NotFound},
		{outsider, action("create", ""), form.Values{"name": "a", "namespace": "red"}, apperr.NotFound},
		{member, fleet.Target{Connection: "fake", Action: "create"}.ID(), form.Values{"name": "a"}, apperr.NotFound},
		{viewer, action("scale", "web"), shrink, apperr.Forbidden},
		{member, action("scale", "no such group"), shrink, apperr.NotFound},
		{member, action("create", ""), form.Values{"name": "a", "namespace": "elsewhere"}, apperr.Invalid},
		{member, action("create", ""), form.Values{"name": "blue-a", "namespace": "shared"}, apperr.Invalid},
		{admin, action("label", ""), form.Values{"name": "owner"}, apperr.Invalid},
		{admin, action("label", ""), form.Values{"name": "colour"}, ""},
		{operator, action("label", ""), form.Values{"name": "owner"}, ""},
	} {
		if _, _, err := fx.Plan(t.Context(), c.caller, c.action, c.values); apperr.CodeOf(err) != c.code {
			t.Errorf("%s planning %s with %v: %v, want %q", c.caller.Name, c.action, c.values, err, c.code)
		}
	}
}

func TestCreatedClusterBelongsToTheTeamThatAsked(t *testing.T) {
	fx := newFixture(t)
	op := fx.awaitEnd(fx.ask(member, action("create", ""), form.Values{"name": "fresh", "namespace": "shared"}), ops.StateSucceeded)
	isOurs := func() bool {
		_, err := fx.store.Cache.Cluster(t.Context(), member.Scope, op.ClusterID)
		return err == nil
	}
	fx.until("the team sees it", isOurs)
	fx.restart()
	if !isOurs() {
		t.Error("a restart took it away")
	}
}
