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
func (fx *fixture) showNodes(name string, nodes int) string {
	cluster := fakeCluster(name, "red")
	cluster.Usage.Nodes = nodes
	fx.provider.sink.Put("all", cluster, fleet.Group{Cluster: name, Key: "web", Name: "web"})
	wantCode(fx.t, fx.provider.sink.Replace("nothing", func(func(...fleet.Record)) error { return nil }), "")
	return fleet.ClusterID("fake", name)
}

// wantNodesTaken reads the team's meter off a plan for one more node.
func (fx *fixture) wantNodesTaken(want int) {
	fx.t.Helper()
	if got := fx.plan(admin, action("scale", "batch"), growBy(1)).Quota[0].Used - 1; got != float64(want) {
		fx.t.Errorf("%v nodes count as taken, want %d", got, want)
	}
}

func (fx *fixture) awaitWrites(count int) {
	fx.t.Helper()
	fx.until(fmt.Sprint(count, " writes are sent"), func() bool { return len(fx.provider.writes()) == count })
}

func (fx *fixture) askForLater(caller auth.Caller, id fleet.ActionID, values form.Values) ops.Operation {
	fx.t.Helper()
	plan := fx.plan(caller, id, values)
	return must(fx.Submit(fx.t.Context(), caller, change.Submission{Plan: plan.ID, RunAt: time.Now().Add(time.Hour)}))
}

func wantRefusal(t testing.TB, err error, code apperr.Code, text string) {
	t.Helper()
	if apperr.CodeOf(err) != code || !strings.Contains(fmt.Sprint(err), text) {
		t.Errorf("got the error %v (%s), want %q (%s)", err, apperr.CodeOf(err), text, code)
	}
}

func TestARulesQuotaOfZeroAllowsNoGrowth(t *testing.T) {
	fx := newFixture(t)
	fx.setPolicy("red", nodeQuota(0))
	_, _, err := fx.Plan(t.Context(), admin, action("scale", "web"), growBy(1))
	wantRefusal(t, err, apperr.Conflict, "Nodes 1 of 0")
	fx.awaitEnd(fx.ask(admin, action("scale", "web"), shrink), ops.StateSucceeded)
	lifting := fx.plan(admin, own(ops.EditPolicy, "red"), rules(nodeQuota(1)))
	wantText(t, lifting.Consequences[0].Text, "“cap” is loosened")
}

func TestANewQuotaBindsARequestThatWaitsForApproval(t *testing.T) {
	fx := newFixture(t)
	op := fx.ask(member, action("scale", "web"), growBy(11))
	fx.setPolicy("red", nodeQuota(1))
	if shown := must(fx.Operation(t.Context(), admin.Scope, op.ID)).Plan.Quota; fmt.Sprint(shown) != "[Nodes (cap) 11 of 1]" {
		t.Error("the approver sees", shown)
	}
	_, err := fx.Decide(t.Context(), admin, change.Ref{ID: op.ID}, true, "")
	wantRefusal(t, err, apperr.Conflict, "Nodes 11 of 1")

	fx.setPolicy("red", nodeQuota(11))
	must(fx.Decide(t.Context(), admin, change.Ref{ID: op.ID}, true, ""))
	fx.awaitEnd(op, ops.StateSucceeded)
}

func TestOfTwoScheduledChangesOnlyTheOneThatStillFitsIsSent(t *testing.T) {
	fx := newFixture(t)
	fx.provider.set(func() { fx.provider.isStuck = true })
	first := fx.askForLater(admin, action("scale", "web"), growBy(4))
	second := fx.askForLater(admin, action("scale", "batch"), growBy(4))
	fx.setPolicy("red", nodeQuota(6))
	fx.skip(61 * time.Minute)
	fx.until("one has ended", func() bool {
		first = must(fx.Operation(t.Context(), admin.Scope, first.ID))
		second = must(fx.Operation(t.Context(), admin.Scope, second.ID))
		return first.State == ops.StateOutdated || second.State == ops.StateOutdated
	})
	wantText(t, first.Progress.Message+second.Progress.Message, "Nodes 8 of 6")
	fx.awaitWrites(1)
}

func TestSelfServiceIsCheckedAgainBeforeSending(t *testing.T) {
	fx := newFixture(t)
	members := fx.askForLater(member, action("scale", "web"), growBy(2))
	admins := fx.askForLater(admin, action("scale", "batch"), growBy(2))
	fx.showNodes("other", 9)
	fx.skip(61 * time.Minute)
	wantText(t, fx.awaitEnd(members, ops.StateOutdated).Progress.Message, "needs approval")
	fx.awaitEnd(admins, ops.StateSucceeded)
	fx.wantWrites(1)
}

func TestARequestOverTheQuotaCountsOnlyOnceApproved(t *testing.T) {
	fx := newFixture(t)
	fx.provider.set(func() { fx.provider.isStuck = true })
	huge := fx.ask(member, action("scale", "web"), growBy(900))
	fx.ask(member, action("scale", "web"), form.Values{"size": 5, "script": "needs an admin"})
	fx.wantNodesTaken(2)
	if plan := fx.plan(member, action("scale", "batch"), growBy(1)); plan.Approvals != 0 {
		t.Error(plan.Why)
	}
	must(fx.Decide(t.Context(), admin, change.Ref{ID: huge.ID}, true, ""))
	wantText(t, fx.plan(member, action("scale", "batch"), growBy(1)).Why, "past its quota")
}

func TestGrowthThatTheMirrorShowsIsNotCountedAgain(t *testing.T) {
	fx := newFixture(t)
	fx.provider.set(func() { fx.provider.isStuck = true })
	fx.showNodes("shop", 6)
	fx.ask(admin, action("scale", "web"), growBy(5))
	fx.ask(admin, action("scale", "batch"), growBy(3))
	fx.awaitWrites(2)
	for _, shown := range []int{6, 9, 11, 14} {
		fx.showNodes("shop", shown)
		fx.wantNodesTaken(14)
	}
}

func TestARolloutsGrowthCountsOnce(t *testing.T) {
	fx := newFixture(t)
	fx.provider.set(func() { fx.provider.isStuck = true })
	ids := []any{fx.showNodes("a", 3), fx.showNodes("b", 3), fx.showNodes("c", 3)}
	values := form.Values{"clusters": ids, "action": "scale web", "values": growBy(15)}
	rollout := fx.ask(admin, own(ops.ChangeMany, "red"), values)
	fx.wantNodesTaken(54)
	fx.awaitWrites(1)
	fx.wantNodesTaken(54)
	fx.showNodes("a", 18)
	fx.wantNodesTaken(54)

	must(fx.Control(t.Context(), admin, change.Ref{ID: rollout.ID}, ops.Cancel))
	fx.wantNodesTaken(24)
}
