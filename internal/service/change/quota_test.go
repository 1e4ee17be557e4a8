package change_test

import (
	"fmt"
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

func nodeQuota(nodes int) policies.Rule {
	return policies.Rule{Name: "cap", Quota: fleet.Quota{Nodes: &nodes}}
}

// growBy gives the values that add nodes to one of the farm's groups.
func growBy(nodes int) form.Values { return form.Values{"size": 3 + nodes} }

// showNodes has the mirror show a cluster of red's with a group "web" and this many nodes.
func (w *world) showNodes(name string, nodes int) string {
	cluster := farmCluster(name, "red")
	cluster.Usage.Nodes = nodes
	w.farm.sink.Put("all", cluster, fleet.Group{Cluster: name, Key: "web", Name: "web"})
	wantCode(w.t, w.farm.sink.Replace("nothing", func(func(...fleet.Record)) error { return nil }), "")
	return fleet.ClusterID("farm", name)
}

// wantNodesTaken reads the team's meter off a plan for one more node.
func (w *world) wantNodesTaken(want int) {
	w.t.Helper()
	if got := w.plan(admin, action("scale", "batch"), growBy(1)).Quota[0].Used - 1; got != float64(want) {
		w.t.Errorf("%v nodes count as taken, want %d", got, want)
	}
}

func (w *world) awaitWrites(count int) {
	w.t.Helper()
	w.until(fmt.Sprint(count, " writes are sent"), func() bool { return len(w.farm.writes()) == count })
}

func (w *world) askForLater(caller auth.Caller, id fleet.ActionID, values form.Values) ops.Operation {
	w.t.Helper()
	plan := w.plan(caller, id, values)
	return must(w.Submit(w.t.Context(), caller, change.Submission{Plan: plan.ID, RunAt: time.Now().Add(time.Hour)}))
}

func wantRefusal(t testing.TB, err error, code apperr.Code, text string) {
	t.Helper()
	if apperr.CodeOf(err) != code || !strings.Contains(fmt.Sprint(err), text) {
		t.Errorf("got the error %v (%s), want %q (%s)", err, apperr.CodeOf(err), text, code)
	}
}

func TestARulesQuotaOfZeroAllowsNoGrowth(t *testing.T) {
	w := newWorld(t)
	w.setPolicy("red", nodeQuota(0))
	_, _, err := w.Plan(t.Context(), admin, action("scale", "web"), growBy(1))
	wantRefusal(t, err, apperr.Conflict, "Nodes 1 of 0")
	w.awaitEnd(w.ask(admin, action("scale", "web"), shrink), ops.StateSucceeded)
	lifting := w.plan(admin, own(ops.EditPolicy, "red"), rules(nodeQuota(1)))
	wantText(t, lifting.Consequences[0].Text, "“cap” is loosened")
}

func TestANewQuotaBindsARequestThatWaitsForApproval(t *testing.T) {
	w := newWorld(t)
	op := w.ask(member, action("scale", "web"), growBy(11))
	w.setPolicy("red", nodeQuota(1))
	if shown := must(w.Operation(t.Context(), admin.Scope, op.ID)).Plan.Quota; fmt.Sprint(shown) != "[Nodes (cap) 11 of 1]" {
		t.Error("the approver sees", shown)
	}
	_, err := w.Decide(t.Context(), admin, change.Ref{ID: op.ID}, true, "")
	wantRefusal(t, err, apperr.Conflict, "Nodes 11 of 1")

	w.setPolicy("red", nodeQuota(11))
	must(w.Decide(t.Context(), admin, change.Ref{ID: op.ID}, true, ""))
	w.awaitEnd(op, ops.StateSucceeded)
}

func TestOfTwoScheduledChangesOnlyTheOneThatStillFitsIsSent(t *testing.T) {
	w := newWorld(t)
	w.farm.set(func() { w.farm.isStuck = true })
	first := w.askForLater(admin, action("scale", "web"), growBy(4))
	second := w.askForLater(admin, action("scale", "batch"), growBy(4))
	w.setPolicy("red", nodeQuota(6))
	w.skip(61 * time.Minute)
	w.until("one has ended", func() bool {
		first = must(w.Operation(t.Context(), admin.Scope, first.ID))
		second = must(w.Operation(t.Context(), admin.Scope, second.ID))
		return first.State == ops.StateOutdated || second.State == ops.StateOutdated
	})
	wantText(t, first.Progress.Message+second.Progress.Message, "Nodes 8 of 6")
	w.awaitWrites(1)
}

func TestSelfServiceIsCheckedAgainBeforeSending(t *testing.T) {
	w := newWorld(t)
	members := w.askForLater(member, action("scale", "web"), growBy(2))
	admins := w.askForLater(admin, action("scale", "batch"), growBy(2))
	w.showNodes("other", 9)
	w.skip(61 * time.Minute)
	wantText(t, w.awaitEnd(members, ops.StateOutdated).Progress.Message, "needs approval")
	w.awaitEnd(admins, ops.StateSucceeded)
	w.wantWrites(1)
}

func TestARequestOverTheQuotaCountsOnlyOnceApproved(t *testing.T) {
	w := newWorld(t)
	w.farm.set(func() { w.farm.isStuck = true })
	huge := w.ask(member, action("scale", "web"), growBy(900))
	w.ask(member, action("scale", "web"), form.Values{"size": 5, "script": "needs an admin"})
	w.wantNodesTaken(2)
	if plan := w.plan(member, action("scale", "batch"), growBy(1)); plan.Approvals != 0 {
		t.Error(plan.Why)
	}
	must(w.Decide(t.Context(), admin, change.Ref{ID: huge.ID}, true, ""))
	wantText(t, w.plan(member, action("scale", "batch"), growBy(1)).Why, "past its quota")
}

func TestGrowthThatTheMirrorShowsIsNotCountedAgain(t *testing.T) {
	w := newWorld(t)
	w.farm.set(func() { w.farm.isStuck = true })
	w.showNodes("shop", 6)
	w.ask(admin, action("scale", "web"), growBy(5))
	w.ask(admin, action("scale", "batch"), growBy(3))
	w.awaitWrites(2)
	for _, shown := range []int{6, 9, 11, 14} {
		w.showNodes("shop", shown)
		w.wantNodesTaken(14)
	}
}

func TestARolloutsGrowthCountsOnce(t *testing.T) {
	w := newWorld(t)
	w.farm.set(func() { w.farm.isStuck = true })
	ids := []any{w.showNodes("a", 3), w.showNodes("b", 3), w.showNodes("c", 3)}
	values := form.Values{"clusters": ids, "action": "scale web", "values": growBy(15)}
	rollout := w.ask(admin, own(ops.ChangeMany, "red"), values)
	w.wantNodesTaken(54)
	w.awaitWrites(1)
	w.wantNodesTaken(54)
	w.showNodes("a", 18)
	w.wantNodesTaken(54)

	must(w.Control(t.Context(), admin, change.Ref{ID: rollout.ID}, ops.Cancel))
	w.wantNodesTaken(24)
}
