package change_test

import (
	"testing"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
)

// askRollout scales three new clusters, one at a time.
func (fx *fixture) askRollout() ops.Operation {
	var ids []any
	for _, name := range []string{"a", "b", "c"} {
		fx.provider.sink.Put("all", fakeCluster(name, "red"), fleet.Group{Cluster: name, Key: "web", Name: "web"})
		ids = append(ids, fleet.ClusterID("fake", name))
	}
	wantCode(fx.t, fx.provider.sink.Replace("nothing", func(func(...fleet.Record)) error { return nil }), "")
	return fx.ask(admin, own(ops.ChangeMany, "red"), form.Values{"clusters": ids, "action": "scale web", "values": shrink})
}

// awaitPart waits until the part of this index has an operation that meets the condition.
func (fx *fixture) awaitPart(parent ops.Operation, index int, holds func(ops.Operation) bool) ops.Operation {
	fx.t.Helper()
	parent = fx.await(parent, "gives a part its turn", func(op ops.Operation) bool { return op.Progress.Stages[index].Operation != "" })
	return fx.await(fx.current(parent.Progress.Stages[index].Operation), "gets there", holds)
}

func TestACancelledRolloutSaysWhatChangedAndEndsWithItsLastPart(t *testing.T) {
	fx := newFixture(t)
	fx.provider.set(func() { fx.provider.stuckCluster = "b" })
	parent := fx.askRollout()
	second := fx.awaitPart(parent, 1, isDraining)

	parent = must(fx.Control(t.Context(), admin, latest(parent), ops.Cancel))
	want := "admin cancelled the roll-out. 1 of 3 clusters are changed. 1 had started, and goes on. 1 was not started."
	if parent.State != ops.StateRunning || parent.Progress.Message != want {
		t.Errorf("it is %s: %s", parent.State, parent.Progress.Message)
	}
	fx.restart()
	fx.provider.set(func() { fx.provider.stuckCluster = "" })
	fx.awaitEnd(second, ops.StateSucceeded)
	parent = fx.awaitEnd(parent, ops.StateCancelled)
	if want := "admin cancelled the roll-out. 2 of 3 clusters are changed. 1 was not started."; parent.Progress.Message != want {
		t.Error(parent.Progress.Message)
	}
	if stages := parent.Progress.Stages; stages[1].Health != fleet.Healthy || stages[2].Operation != "" || stages[2].Cluster == "" {
		t.Errorf("its stages are %+v", stages)
	}
	fx.wantWrites(2)
}

func TestARolloutInAFreezeWaitsAndTakesItsPartsWithIt(t *testing.T) {
	fx := newFixture(t)
	fx.setPolicy("red", endlessFreeze)
	isFrozen := func(op ops.Operation) bool { return isHeld(op) && op.Waiting == ops.WaitFreeze }

	cancelled := fx.await(fx.askRollout(), "waits", isFrozen)
	if cancelled.HasStarted || !cancelled.Started.IsZero() || !cancelled.Deadline.IsZero() {
		t.Errorf("it looks as if it runs: %+v", cancelled)
	}
	part := fx.awaitPart(cancelled, 0, isFrozen)
	wantText(t, must(fx.Control(t.Context(), admin, latest(cancelled), ops.Cancel)).Progress.Message, "0 of 3", "3 were not started")
	for _, op := range []ops.Operation{cancelled, part} {
		if state := fx.current(op.ID).State; state != ops.StateCancelled {
			t.Errorf("%s is %s", op.Title, state)
		}
	}
	fx.wantWrites(0)

	urgent := fx.await(fx.askRollout(), "waits", isFrozen)
	must(fx.Override(t.Context(), admin, latest(urgent), "Checkout is down."))
	fx.awaitEnd(urgent, ops.StateSucceeded)
	fx.wantWrites(3)
}

func TestCancellingARolloutEndsAPartsWaitForGit(t *testing.T) {
	fx := newFixture(t)
	fx.provider.set(func() { fx.provider.isInGit, fx.provider.isStuck, fx.provider.canCancel = true, true, true })
	parent := fx.askRollout()
	part := fx.awaitPart(parent, 0, isDraining)
	must(fx.Control(t.Context(), admin, latest(parent), ops.Cancel))
	part, parent = fx.current(part.ID), fx.current(parent.ID)
	if part.State != ops.StateCancelled || parent.State != ops.StateCancelled {
		t.Errorf("the part is %s, and the roll-out %s", part.State, parent.State)
	}
}
