package change_test

import (
	"testing"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
)

// askRollout scales three new clusters, one at a time.
func (w *world) askRollout() ops.Operation {
	var ids []any
	for _, name := range []string{"a", "b", "c"} {
		w.farm.sink.Put("all", farmCluster(name, "red"), fleet.Group{Cluster: name, Key: "web", Name: "web"})
		ids = append(ids, fleet.ClusterID("farm", name))
	}
	wantCode(w.t, w.farm.sink.Replace("nothing", func(func(...fleet.Record)) error { return nil }), "")
	return w.ask(admin, own(ops.ChangeMany, "red"), form.Values{"clusters": ids, "action": "scale web", "values": shrink})
}

// awaitPart waits until the part of this index has an operation that meets the condition.
func (w *world) awaitPart(parent ops.Operation, index int, holds func(ops.Operation) bool) ops.Operation {
	w.t.Helper()
	parent = w.await(parent, "gives a part its turn", func(op ops.Operation) bool { return op.Progress.Stages[index].Operation != "" })
	return w.await(w.current(parent.Progress.Stages[index].Operation), "gets there", holds)
}

func TestACancelledRolloutSaysWhatChangedAndEndsWithItsLastPart(t *testing.T) {
	w := newWorld(t)
	w.farm.set(func() { w.farm.stuckCluster = "b" })
	parent := w.askRollout()
	second := w.awaitPart(parent, 1, isDraining)

	parent = must(w.Control(t.Context(), admin, latest(parent), ops.Cancel))
	want := "admin cancelled the roll-out. 1 of 3 clusters are changed. 1 had started, and goes on. 1 was not started."
	if parent.State != ops.StateRunning || parent.Progress.Message != want {
		t.Errorf("it is %s: %s", parent.State, parent.Progress.Message)
	}
	w.restart()
	w.farm.set(func() { w.farm.stuckCluster = "" })
	w.awaitEnd(second, ops.StateSucceeded)
	parent = w.awaitEnd(parent, ops.StateCancelled)
	if want := "admin cancelled the roll-out. 2 of 3 clusters are changed. 1 was not started."; parent.Progress.Message != want {
		t.Error(parent.Progress.Message)
	}
	if stages := parent.Progress.Stages; stages[1].Health != fleet.Healthy || stages[2].Operation != "" || stages[2].Cluster == "" {
		t.Errorf("its stages are %+v", stages)
	}
	w.wantWrites(2)
}

func TestARolloutInAFreezeWaitsAndTakesItsPartsWithIt(t *testing.T) {
	w := newWorld(t)
	w.setPolicy("red", endlessFreeze)
	isFrozen := func(op ops.Operation) bool { return isHeld(op) && op.Waiting == ops.WaitFreeze }

	cancelled := w.await(w.askRollout(), "waits", isFrozen)
	if cancelled.HasStarted || !cancelled.Started.IsZero() || !cancelled.Deadline.IsZero() {
		t.Errorf("it looks as if it runs: %+v", cancelled)
	}
	part := w.awaitPart(cancelled, 0, isFrozen)
	wantText(t, must(w.Control(t.Context(), admin, latest(cancelled), ops.Cancel)).Progress.Message, "0 of 3", "3 were not started")
	for _, op := range []ops.Operation{cancelled, part} {
		if state := w.current(op.ID).State; state != ops.StateCancelled {
			t.Errorf("%s is %s", op.Title, state)
		}
	}
	w.wantWrites(0)

	urgent := w.await(w.askRollout(), "waits", isFrozen)
	must(w.Override(t.Context(), admin, latest(urgent), "Checkout is down."))
	w.awaitEnd(urgent, ops.StateSucceeded)
	w.wantWrites(3)
}

func TestCancellingARolloutEndsAPartsWaitForGit(t *testing.T) {
	w := newWorld(t)
	w.farm.set(func() { w.farm.isInGit, w.farm.isStuck, w.farm.canCancel = true, true, true })
	parent := w.askRollout()
	part := w.awaitPart(parent, 0, isDraining)
	must(w.Control(t.Context(), admin, latest(parent), ops.Cancel))
	if part, parent = w.current(part.ID), w.current(parent.ID); part.State != ops.StateCancelled || parent.State != ops.StateCancelled {
		t.Errorf("the part is %s, and the roll-out %s", part.State, parent.State)
	}
}
