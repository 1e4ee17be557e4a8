package change_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/policies"
	"example.com/watchbill/internal/model/pubsub"
	"example.com/watchbill/internal/service/change"
	"example.com/watchbill/providers"
)

var endlessFreeze = policies.Rule{
	Name: "sale", Calendar: policies.Calendar{Freezes: []policies.Freeze{{From: "2020-01-01 00:00", Until: "2099-01-01 00:00"}}},
}

func latest(op ops.Operation) change.Ref { return change.Ref{ID: op.ID} }

func hasStarted(op ops.Operation) bool { return op.HasStarted }

func (w *world) current(id string) ops.Operation {
	return must(w.Operation(w.t.Context(), auth.Everything, id))
}

func wantText(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q does not say %q", got, part)
		}
	}
}

// Control takes note of a cancel for Follow to report, as a provider does that has nothing to call off upstream.
func (f *farm) Control(_ context.Context, job providers.Job, _ ops.Control) error {
	job.Run.Learned["cancelled"] = "true"
	return nil
}

func TestAStaleDecisionIsRefusedAndNamesWhoActed(t *testing.T) {
	w := newWorld(t)
	w.farm.set(func() { w.farm.isStuck, w.farm.canCancel = true, true })
	seen := w.ask(member, action("scale", "web"), shrink)
	must(w.Decide(t.Context(), deputy, change.Ref{ID: seen.ID, Revision: seen.Revision}, true, ""))
	running := w.await(seen, "is sent", isDraining)

	_, err := w.Control(t.Context(), member, change.Ref{ID: seen.ID, Revision: seen.Revision}, ops.Cancel)
	wantCode(t, err, apperr.Conflict)
	wantText(t, err.Error(), "running", "deputy: Approved")

	must(w.Control(t.Context(), member, change.Ref{ID: seen.ID, Revision: running.Revision}, ops.Cancel))
	w.awaitEnd(seen, ops.StateCancelled)
}

func TestAnAdminCanAlwaysStopFollowing(t *testing.T) {
	w := newWorld(t)
	w.farm.set(func() { w.farm.isStuck = true })
	stuck := w.await(w.ask(admin, action("scale", "web"), shrink), "is sent", isDraining)
	next := w.await(w.ask(admin, action("scale", "web"), shrink), "waits", func(op ops.Operation) bool { return op.Waiting == ops.WaitOperation })

	_, err := w.StopFollowing(t.Context(), member, latest(stuck), "It hangs.")
	wantCode(t, err, apperr.Forbidden)
	_, err = w.StopFollowing(t.Context(), admin, latest(stuck), " ")
	wantCode(t, err, apperr.Invalid)
	if op := must(w.StopFollowing(t.Context(), admin, latest(stuck), "It hangs.")); op.State != ops.StateUnknown || op.IsUnsettled() {
		t.Errorf("it is %s, and unsettled: %t", op.State, op.IsUnsettled())
	}
	w.await(next, "is sent", isDraining)
}

func TestOneWriteAtATimeIsUnansweredOnACluster(t *testing.T) {
	w := newWorld(t)
	w.farm.set(func() { w.farm.loseAnswer, w.farm.cannotLook = true, true })
	first := w.await(w.ask(admin, action("scale", "web"), shrink), "is sent", hasStarted)
	second := w.await(w.ask(admin, action("scale", "batch"), shrink), "waits", func(op ops.Operation) bool {
		return strings.Contains(op.Progress.Message, "another write")
	})
	if second.HasStarted {
		t.Error("the second has started")
	}
	w.wantWrites(1)
	w.farm.set(func() { w.farm.cannotLook = false })
	w.awaitEnd(first, ops.StateSucceeded)
	w.awaitEnd(second, ops.StateSucceeded)
}

func TestAWaitForGitOutlastsAFreezeAndEndsTruthfully(t *testing.T) {
	w := newWorld(t)
	w.farm.set(func() { w.farm.isInGit, w.farm.isStuck, w.farm.canCancel = true, true, true })
	cancelled := w.await(w.ask(admin, action("scale", "batch"), shrink), "waits for its commit", hasStarted)
	applied := w.await(w.ask(admin, action("scale", "web"), shrink), "waits for its commit", hasStarted)
	if applied.Kind != ops.KindGit {
		t.Error("its kind is", applied.Kind)
	}
	wantText(t, must(w.Control(t.Context(), admin, latest(cancelled), ops.Cancel)).Progress.Message, "had not seen the commit applied")

	w.setPolicy("red", endlessFreeze)
	w.farm.set(func() { w.farm.canCancel = false })
	w.await(applied, "sees its commit", func(op ops.Operation) bool { return len(op.Progress.Controls) == 0 })
	_, err := w.Control(t.Context(), admin, latest(applied), ops.Cancel)
	wantCode(t, err, apperr.Conflict)
	w.farm.set(func() { w.farm.isStuck = false })
	w.awaitEnd(applied, ops.StateSucceeded)
	w.wantWrites(0)
}

func TestARequestSaysWhileItsAuthorHasNoRightToIt(t *testing.T) {
	w := newWorld(t)
	op := w.ask(member, action("scale", "web"), shrink)
	setRights := func(scope auth.Scope) {
		w.rights.Store(member.ID, scope)
		w.store.Publish(pubsub.Event{Topic: pubsub.TopicAccess, ID: member.ID})
	}
	setRights(auth.Scope{})
	w.await(op, "is blocked", func(op ops.Operation) bool { return strings.Contains(op.Blocked, "member, who asked") })
	_, err := w.Decide(t.Context(), admin, latest(op), true, "")
	wantCode(t, err, apperr.Conflict)

	setRights(member.Scope)
	w.await(op, "is free again", func(op ops.Operation) bool { return op.Blocked == "" })
	must(w.Decide(t.Context(), admin, latest(op), true, ""))
	w.awaitEnd(op, ops.StateSucceeded)
}

func TestAChangeThatOutdatesAScheduledOneWarnsBothAuthors(t *testing.T) {
	w := newWorld(t)
	later := must(w.Submit(t.Context(), admin, change.Submission{
		Plan: w.plan(admin, action("scale", "web"), shrink).ID, RunAt: time.Now().Add(24 * time.Hour),
	}))
	if later.Waiting != ops.WaitTime {
		t.Errorf("it waits for %q", later.Waiting)
	}
	if plan := w.plan(member, action("scale", "batch"), form.Values{"size": 4}); len(plan.Consequences) > 0 {
		t.Error("a change to another group is warned:", plan.Consequences)
	}
	resize := func(size int) {
		w.farm.set(func() { w.farm.isStuck = true })
		op := w.await(w.ask(admin, action("scale", "web"), form.Values{"size": size}), "is sent", isDraining)
		wantText(t, form.Format(op.Plan.Consequences), "which admin asked for, has not started")
		w.farm.set(func() { w.farm.sizes["web"], w.farm.isStuck = size, false })
		w.awaitEnd(op, ops.StateSucceeded)
	}
	resize(4)
	w.await(later, "is warned", func(op ops.Operation) bool { return strings.Contains(op.Warning, "will end outdated") })
	resize(3)
	w.await(later, "is good again", func(op ops.Operation) bool { return op.Warning == "" })
	w.skip(24 * time.Hour)
	w.awaitEnd(later, ops.StateSucceeded)
}
