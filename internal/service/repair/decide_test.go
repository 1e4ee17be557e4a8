package repair_test

import (
	"testing"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/repairs"
	"example.com/watchbill/internal/service/change"
	"example.com/watchbill/internal/service/repair"
)

func TestARepairWaitsForApprovalAndIsFollowedToItsEnd(t *testing.T) {
	within(t, newYard().add("a", 3), func(w *world) {
		w.fail("a-0")
		w.pass(time.Hour)
		w.hasSent()
		equal(w, "waiting", w.waiting(), 1)

		w.do(onCall, repair.Approve, "a-0")
		for _, verb := range []repair.Verb{repair.Approve, repair.Reject, repair.Keep, repair.Snooze} {
			w.refused(apperr.Conflict, w.try(admin, verb, "a-0"))
		}
		w.restart(time.Minute)
		w.finish("a-0")
		w.audited(w.is("a-0", succeeded).ID, "raise approve close")
		w.hasSent("a-0")

		trends, err := w.store.RepairTrends(w.ctx, admin.Scope, filters.Repairs{}, time.Now().Add(-48*time.Hour))
		w.must(err)
		equal(w, "minutes to approve", int(trends.ToApprove[0].Seconds/60), 60)
		equal(w, "minutes to repair", int(trends.ToRepair[0].Seconds/60), 61)
		equal(w, "the group that breaks most", trends.Groups[0], repairs.BreakingGroup{ClusterID: clusterID("a"), ClusterName: "a", GroupName: "pool", Count: 1})
		trends, err = w.store.RepairTrends(w.ctx, outsider.Scope, filters.Repairs{Team: "pay"}, time.Time{})
		w.must(err)
		equal(w, "another team's trends", len(trends.ToApprove)+len(trends.ToRepair)+len(trends.Groups), 0)
	})
}

func TestOnlyTheTeamsAdminsAndOnCallDecide(t *testing.T) {
	within(t, newYard().add("a", 3), func(w *world) {
		service, readOnly := admin, admin
		service.Service, readOnly.ReadOnly = true, true
		w.fail("a-0")
		for _, verb := range repair.Verbs {
			w.refused(apperr.NotFound, w.try(outsider, verb, "a-0"))
			for _, caller := range []auth.Caller{member, service, readOnly} {
				w.refused(apperr.Forbidden, w.try(caller, verb, "a-0"))
			}
		}
		for caller, code := range map[*auth.Caller]apperr.Code{&onCall: apperr.Forbidden, &service: apperr.Forbidden, &outsider: apperr.NotFound} {
			for _, target := range []repairs.PolicyTarget{pay, {Team: "search", Cluster: clusterID("a")}} {
				_, err := w.repairs.SetPolicy(w.ctx, *caller, target, automatic, "")
				w.refused(code, err)
			}
		}
		w.pass(time.Hour)
		w.hasSent()
	})
}

func TestARejectionStandsUntilTheMemberRecovers(t *testing.T) {
	within(t, newYard().add("a", 3), func(w *world) {
		w.fail("a-0")
		_, err := w.repairs.Decide(w.ctx, admin, repair.Act{Repair: w.of("a-0").ID, Verb: repair.Reject})
		w.refused(apperr.Invalid, err)
		w.do(admin, repair.Reject, "a-0")
		w.refused(apperr.Conflict, w.try(deputy, repair.Approve, "a-0"))
		w.restart(time.Hour)
		w.fail("a-0")
		equal(w, "requests", len(w.all()), 1)

		w.recover("a-0")
		w.pass(steady)
		w.fail("a-0")
		equal(w, "earlier requests", w.is("a-0", pending).Evidence.EarlierOfMember, 1)
		w.hasSent()
	})
}

func TestASnoozedRequestComesBack(t *testing.T) {
	within(t, newYard().add("a", 3), func(w *world) {
		w.fail("a-0")
		w.do(admin, repair.Snooze, "a-0")
		equal(w, "waiting", w.waiting(), 0)
		w.pass(time.Hour)
		equal(w, "waiting", w.waiting(), 1)
	})
}

func TestWhatIsApprovedIsWhatWasShown(t *testing.T) {
	within(t, newYard().add("a", 3), func(w *world) {
		w.fail("a-0")
		shown := w.of("a-0")
		w.set(func() { w.remedies = []string{"rebuild", "reboot"} })
		_, err := w.repairs.Decide(w.ctx, admin, repair.Act{Repair: shown.ID, Verb: repair.Approve, Revision: shown.Revision})
		w.refused(apperr.Conflict, err)
		_, err = w.repairs.Decide(w.ctx, admin, repair.Act{Repair: shown.ID, Verb: repair.Approve, Remedy: "replace"})
		w.refused(apperr.Invalid, err)

		_, err = w.repairs.Decide(w.ctx, admin, repair.Act{Repair: shown.ID, Verb: repair.Approve, Remedy: "reboot", Revision: w.of("a-0").Revision})
		w.must(err)
		w.pass(moment)
		equal(w, "the remedy sent", w.node("a-0").remedy, "reboot")
	})
}

func TestAProvidersNextStepTakesItsOwnApprovalAndIsNoAttempt(t *testing.T) {
	within(t, newYard().add("a", 3), func(w *world) {
		w.set(func() { w.remedies = []string{"reboot"} })
		w.fail("a-0")
		w.do(admin, repair.Approve, "a-0")
		w.set(func() { w.remedies = []string{"replace"} })
		w.finish("a-0")
		equal(w, "attempts", w.is("a-0", pending).Evidence.Attempts, 0)
		w.hasSent("a-0")
	})
}

func TestAPersonsRequestNeedsSomeoneElsesApproval(t *testing.T) {
	within(t, newYard().add("a", 3), func(w *world) {
		w.policy(pay, automatic)
		ask := func(caller auth.Caller, name, reason string) error {
			_, err := w.repairs.Ask(w.ctx, caller, replacing("a", name), nil, reason)
			return err
		}
		w.refused(apperr.NotFound, ask(outsider, "a-0", "slow"))
		w.refused(apperr.Forbidden, ask(onCall, "a-0", "slow"))
		w.refused(apperr.Invalid, ask(admin, "a-0", ""))
		w.must(ask(admin, "a-0", "slow"))
		w.refused(apperr.Conflict, ask(member, "a-0", "slow too"))
		w.must(ask(member, "a-1", "slow too"))
		w.pass(time.Hour)
		w.refused(apperr.Forbidden, w.try(admin, repair.Approve, "a-0"))
		w.hasSent()

		w.do(deputy, repair.Approve, "a-0")
		w.fail("a-0") // as Cluster API's check does when asked
		w.is("a-1", pending, repairs.HoldUnhealthy, repairs.HoldGroupTurn)
		w.finish("a-0")
		w.is("a-0", succeeded)
		w.do(member, repair.Withdraw, "a-1")
		w.is("a-1", ops.StateCancelled)
		equal(w, "requests", len(w.all()), 2)
	})
}

func TestARepairStoppedBetweenItsStepsCanBeTakenBack(t *testing.T) {
	for name, takeBack := range map[string]func(*world){
		"by who asked": func(w *world) { w.do(member, repair.Withdraw, "a-0") },
		"on its operation": func(w *world) {
			_, err := w.change.Control(w.ctx, admin, change.Ref{ID: w.of("a-0").Operation}, ops.Cancel)
			w.must(err)
		},
		"by a pause":    func(w *world) { w.pause(true) },
		"by its expiry": func(w *world) { w.pass(time.Until(w.of("a-0").Expires)) },
	} {
		t.Run(name, func(t *testing.T) {
			within(t, newYard().add("a", 3), func(w *world) {
				isMarked := func() (asked bool) {
					w.set(func() { asked = w.node("a-0").asked })
					return asked
				}
				w.policy(pay, repairs.Policy{ApprovalMinutes: 2})
				w.set(func() { w.limit = "Too many nodes are unhealthy." })
				_, err := w.repairs.Ask(w.ctx, member, replacing("a", "a-0"), nil, "slow")
				w.must(err)
				w.do(admin, repair.Approve, "a-0")
				w.restart(time.Minute)
				w.pass(moment)
				w.says(w.is("a-0", running).Progress.Message, "Too many")
				equal(w, "marked", isMarked(), true)

				takeBack(w)
				w.pass(moment)
				w.set(func() { w.limit = "" })
				w.pass(moment)
				w.is("a-0", ops.StateCancelled)
				equal(w, "marked afterwards", isMarked(), false)
				w.hasSent()
			})
		})
	}
}

func TestAnApprovalMadeOutsideIsRecordedAndTakesATurn(t *testing.T) {
	within(t, newYard().add("a", 5), func(w *world) {
		w.fail("a-0", "a-1")
		w.edit(func(n *node) { n.outside, n.stage = true, draining }, "a-0")
		w.refused(apperr.Conflict, w.try(admin, repair.Approve, "a-0"))
		w.do(admin, repair.Approve, "a-1")
		w.edit(w.step, "a-0")
		w.pass(time.Minute)
		w.hasSent()
		w.edit(w.step, "a-0+")
		w.audited(w.is("a-0", succeeded).ID, "raise outside close")
		w.hasSent("a-1")
	})
}

func TestPolicyIsInheritedAndItsChangesAreAudited(t *testing.T) {
	within(t, newYard().add("a", 3).add("b", 3), func(w *world) {
		cluster := repairs.PolicyTarget{Cluster: clusterID("a")}
		w.policy(pay, repairs.Policy{Mode: " Automatic", MaxUnhealthy: " 50 % "})
		w.policy(cluster, repairs.Policy{Mode: repairs.ByApproval})
		w.policy(cluster, repairs.Policy{Mode: repairs.ByApproval})
		_, inherited, err := w.repairs.Setting(w.ctx, member.Scope, repairs.PolicyTarget{Cluster: clusterID("a"), Group: "pool"})
		w.must(err)
		equal(w, "the group's policy", inherited, repairs.Policy{MaxUnhealthy: "50%"}.Over(repairs.DefaultPolicy))
		w.audited(clusterID("a"), "repair_policy.set")

		w.fail("a-0", "b-0")
		w.pass(time.Hour)
		w.hasSent("b-0")
	})
}

func TestAGateLostOutsideWatchbillIsFlagged(t *testing.T) {
	within(t, newYard().add("a", 3).add("b", 3), func(w *world) {
		flagged := func(caller auth.Caller) int {
			w.pass(2 * steady)
			page, err := w.store.Coverage(w.ctx, caller.Scope, filters.Coverage{Mode: filters.NeedingAttention})
			w.must(err)
			return page.Total
		}
		equal(w, "flagged at first", flagged(admin), 0)
		w.set(func() { w.gate.Mode = fleet.Unchecked })
		w.set(func() { w.gate.Mode = fleet.Gated })
		equal(w, "flagged after a flicker", flagged(admin), 0)

		// The yard has one gate for all, so this takes b's away too.
		_, plan, err := w.change.Plan(w.ctx, admin, fleet.Target{Connection: "yard", Cluster: clusterID("a"), Action: "ungate"}.ID(), nil)
		w.must(err)
		_, err = w.change.Submit(w.ctx, admin, change.Submission{Plan: plan.ID})
		w.must(err)
		w.pass(moment)
		w.restart(time.Minute)
		equal(w, "flagged", flagged(admin), 1)
		equal(w, "flagged for another team", flagged(outsider), 0)
		counts, err := w.store.CoverageCounts(w.ctx, admin.Scope, "")
		w.must(err)
		equal(w, "automatic groups", counts[fleet.Automatic], 2)

		_, err = w.repairs.AcceptLoss(w.ctx, member, clusterID("b"), "pool", "")
		w.refused(apperr.Forbidden, err)
		_, err = w.repairs.AcceptLoss(w.ctx, admin, clusterID("b"), "pool", "")
		w.must(err)
		equal(w, "flagged once accepted", flagged(admin), 0)
		w.audited(clusterID("b"), "gate.lose gate.accept")
	})
}

func TestAGateLostWhileAConnectionWasDownIsFlaggedOnceItIsBack(t *testing.T) {
	within(t, newYard().add("a", 3), func(w *world) {
		w.set(func() { w.down = true })
		w.sink.Put("all", fleet.Gate{Cluster: "a", Key: "check", Group: "pool", Mode: fleet.Automatic})
		w.pass(2 * steady)
		w.audited(clusterID("a"), "")
		w.set(func() { w.down, w.gate.Mode = false, fleet.Automatic })
		w.pass(2 * steady)
		w.audited(clusterID("a"), "gate.lose")
	})
}
