package change_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/platform/secret"
	"example.com/watchbill/internal/service/change"
	"example.com/watchbill/store"
)

func isDraining(op ops.Operation) bool { return op.Progress.Message == "Draining" }

func TestWhatMovedAfterApprovalIsNotApplied(t *testing.T) {
	for name, move := range map[string]func(*world){
		"the size upstream":     func(w *world) { w.farm.set(func() { w.farm.sizes["web"] = 7 }) },
		"the requester's role":  func(w *world) { w.rights.Store(member.ID, viewer.Scope) },
		"the approver's role":   func(w *world) { w.rights.Store(admin.ID, member.Scope) },
		"the cluster's team":    func(w *world) { wantCode(w.t, w.mirror.Move(w.t.Context(), operator, shopID, "blue"), "") },
		"the key to its secret": func(w *world) { w.key, _ = secret.Parse(secret.Generate()); w.restart() },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			op := w.ask(member, action("scale", "web"), form.Values{"size": 2, "password": "p"})
			move(w)
			must(w.Decide(t.Context(), admin, change.Ref{ID: op.ID}, true, ""))
			w.awaitEnd(op, ops.StateOutdated)
			w.wantWrites(0)
		})
	}
}

func TestLostAnswerIsLookedForAndNeverSentAgain(t *testing.T) {
	w := newWorld(t)
	w.farm.set(func() { w.farm.loseAnswer = true })
	w.awaitEnd(w.ask(admin, action("scale", "web"), shrink), ops.StateSucceeded)
	w.wantWrites(1)

	w.farm.set(func() { w.farm.isBlind = true })
	unknown := w.awaitEnd(w.ask(admin, action("scale", "web"), shrink), ops.StateUnknown)
	w.farm.set(func() { w.farm.loseAnswer = false })
	next := w.await(w.ask(admin, action("scale", "web"), shrink), "waits", func(op ops.Operation) bool { return op.WaitsFor == unknown.ID })
	w.wantWrites(2)

	_, err := w.Settle(t.Context(), member, change.Ref{ID: unknown.ID}, true, "I looked.")
	wantCode(t, err, apperr.Forbidden)
	must(w.Settle(t.Context(), admin, change.Ref{ID: unknown.ID}, false, "The size is unchanged."))
	w.awaitEnd(next, ops.StateSucceeded)
}

func TestOperationGoesOnAfterARestart(t *testing.T) {
	w := newWorld(t)
	w.farm.set(func() { w.farm.isStuck = true })
	op := w.await(w.ask(admin, action("scale", "web"), shrink), "is sent", isDraining)
	w.restart()
	w.farm.set(func() { w.farm.isStuck = false })
	w.awaitEnd(op, ops.StateSucceeded)
	w.wantWrites(1)
}

func TestOneChangeAtATimeHoldsAGroup(t *testing.T) {
	w := newWorld(t)
	w.farm.set(func() { w.farm.isStuck = true })
	web := w.await(w.ask(admin, action("scale", "web"), shrink), "is sent", isDraining)
	batch := w.await(w.ask(admin, action("scale", "batch"), shrink), "is sent beside it", isDraining)
	whole := w.await(w.ask(admin, action("delete", ""), nil), "waits", func(op ops.Operation) bool { return op.WaitsFor == web.ID })
	last := w.await(w.ask(admin, action("scale", "web"), shrink), "waits", func(op ops.Operation) bool { return op.WaitsFor != "" })
	must(w.Control(t.Context(), admin, change.Ref{ID: last.ID}, ops.Cancel))
	_, err := w.Control(t.Context(), admin, change.Ref{ID: web.ID}, ops.Cancel)
	wantCode(t, err, apperr.Conflict)
	_, err = w.Release(t.Context(), admin, change.Ref{ID: web.ID}, "Too early.")
	wantCode(t, err, apperr.Conflict)
	w.wantWrites(2)

	w.skip(61 * time.Minute)
	for _, op := range []ops.Operation{web, batch} {
		w.await(op, "asks for attention", func(op ops.Operation) bool { return op.Attention })
		must(w.Release(t.Context(), admin, change.Ref{ID: op.ID}, "A budget blocks the drain."))
	}
	w.await(whole, "is sent", isDraining)
	w.awaitEnd(last, ops.StateCancelled)
	w.wantWrites(3)
}

func TestSwitchStopsEveryWriteUntilLifted(t *testing.T) {
	w := newWorld(t)
	wantCode(t, w.StopWrites(t.Context(), admin, true, "Mine.", ""), apperr.Forbidden)
	wantCode(t, w.StopWrites(t.Context(), operator, true, "An outage.", ""), "")
	op := w.await(w.ask(admin, action("scale", "web"), shrink), "waits", func(op ops.Operation) bool { return op.Progress.Message != "" })
	w.wantWrites(0)
	wantCode(t, w.StopWrites(t.Context(), operator, false, "", ""), "")
	w.awaitEnd(op, ops.StateSucceeded)
}

func TestSecretReachesOnlyTheProvider(t *testing.T) {
	w := newWorld(t)
	op := w.ask(member, action("scale", "web"), form.Values{"password": "planted-secret", "script": "planted-script"})
	w.restart()
	must(w.Decide(t.Context(), admin, change.Ref{ID: op.ID}, true, ""))
	op = w.awaitEnd(op, ops.StateSucceeded)

	if sent := w.farm.writes()[0]; !strings.Contains(sent, "planted-secret") {
		t.Error("the provider received", sent)
	}
	if shown := form.Format(op); strings.Contains(shown, "planted-secret") || !strings.Contains(shown, "planted-script") {
		t.Error("an admin is shown", shown)
	}
	if shown := form.Format(must(w.Operation(t.Context(), viewer.Scope, op.ID))); strings.Contains(shown, "planted") {
		t.Error("a viewer is shown", shown)
	}
	if sealed := must(w.store.OperationSecrets(t.Context(), op.ID)); sealed != nil {
		t.Error("the secret was not wiped")
	}
	for _, path := range must(filepath.Glob(filepath.Join(w.store.Dir(), "*"))) {
		if bytes.Contains(must(os.ReadFile(path)), []byte("planted-secret")) {
			t.Error("the secret is in", path)
		}
	}
}

// In the bubble no event comes to help, and the runner's look at everything is half a minute away.
func TestAChangeStartsAtItsTimeAndTheNextAsItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, at := newWorld(t), time.Now().Add(5*time.Second)
		w.farm.set(func() { w.farm.isStuck = true })
		var asked []ops.Operation
		for range 2 {
			asked = append(asked, must(w.Submit(t.Context(), admin, change.Submission{Plan: w.plan(admin, action("scale", "web"), shrink).ID, RunAt: at})))
		}
		w.await(asked[0], "is sent", isDraining)
		w.await(asked[1], "waits", func(op ops.Operation) bool { return op.WaitsFor == asked[0].ID })
		w.farm.set(func() { w.farm.isStuck = false })
		w.awaitEnd(asked[1], ops.StateSucceeded)
		if late := time.Since(at); late < 0 || late > time.Second {
			t.Errorf("they ended %s after their time", late)
		}
	})
}

// BenchmarkChangeBesideWaitingRequests times one change from its plan to its end.
func BenchmarkChangeBesideWaitingRequests(b *testing.B) {
	for _, waiting := range []int{0, 5000} {
		b.Run(fmt.Sprint(waiting), func(b *testing.B) {
			w := newWorld(b)
			wantCode(b, w.store.Write(b.Context(), func(tx *store.Tx) (err error) {
				for i := range waiting {
					err = errors.Join(err, tx.AddOperation(b.Context(), ops.Operation{
						ID: fleet.NewID(), State: ops.StatePendingApproval, Origin: ops.FromRequest, Team: "blue",
						Lock: &ops.Lock{Cluster: fmt.Sprint(i)}, Created: tx.Now.Add(-time.Duration(i) * time.Second), Expires: tx.Now.Add(time.Hour),
					}, nil))
				}
				return err
			}), "")
			w.restart()
			for b.Loop() {
				w.awaitEnd(w.ask(admin, action("scale", "web"), shrink), ops.StateSucceeded)
			}
		})
	}
}
