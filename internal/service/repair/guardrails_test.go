package repair_test

import (
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/repairs"
	"example.com/watchbill/internal/service/repair"
)

const (
	pending   = ops.StatePendingApproval
	scheduled = ops.StateScheduled
	running   = ops.StateRunning
	succeeded = ops.StateSucceeded
)

var automatic = repairs.Policy{Mode: repairs.AtOnce}

func (w *world) incidents(caller auth.Caller) []repairs.Incident {
	incidents, err := w.store.Incidents(w.ctx, caller.Scope, filters.Repairs{})
	w.must(err)
	return incidents
}

func TestManyFailuresInAPoolAreOneHeldIncident(t *testing.T) {
	within(t, newYard().add("a", 5), func(w *world) {
		w.policy(pay, automatic)
		w.fail("a-0", "a-1", "a-2")
		w.pass(time.Hour)
		w.hasSent()
		incidents := w.incidents(admin)
		equal(w, "incidents", len(incidents), 1)
		equal(w, "repairs held", incidents[0].Repairs, 3)
		w.audited(incidents[0].ID, "incident.open")
		w.refused(apperr.Conflict, w.try(admin, repair.Approve, "a-0"))

		w.recover("a-1", "a-2")
		equal(w, "incidents", len(w.incidents(admin)), 0)
		w.hasSent() // the wait starts afresh
		w.pass(steady)
		w.hasSent("a-0")
	})
}

func TestOneNodeEachInManyClustersOfAZoneIsOneIncident(t *testing.T) {
	within(t, newYard().add("a", 3, "x", "y").add("b", 3, "x", "y").add("search", 3, "x", "y").add("d", 3, "y"), func(w *world) {
		w.policy(pay, automatic)
		w.fail("a-0")
		w.fail("b-0", "d-0")
		w.fail("search-0")
		w.pass(time.Hour)
		w.hasSent("d-0")
		w.is("a-0", pending, repairs.HoldZone)
		ours, theirs := w.incidents(admin), w.incidents(outsider)
		equal(w, "incidents", len(ours)+len(theirs), 2)
		equal(w, "the team's repairs held", ours[0].Repairs, 2)
		equal(w, "the other team's", theirs[0].Repairs, 1)
		w.says(ours[0].Reason, "3 members of 3 clusters", "zone x")
		equal(w, "naming another team's cluster", strings.Contains(ours[0].Reason+ours[0].Title, "search"), false)
	})
}

func TestFailuresFarApartInTimeAreNoIncident(t *testing.T) {
	within(t, newYard().add("a", 3, "x").add("b", 3, "x").add("d", 3, "x"), func(w *world) {
		for _, name := range []string{"a-0", "b-0", "d-0"} {
			w.fail(name)
			w.pass(11 * time.Minute)
		}
		w.is("b-0", pending)
	})
}

func TestAnUnreachableClusterHasNoCandidates(t *testing.T) {
	within(t, newYard().add("a", 5), func(w *world) {
		w.fail("a-0")
		w.set(func() { w.unreachable = true })
		w.policy(pay, automatic)
		w.fail("a-1")
		w.pass(time.Hour)
		w.is("a-0", pending, repairs.HoldUnseen)
		equal(w, "requests", len(w.all()), 1)
		w.refused(apperr.Conflict, w.try(admin, repair.Approve, "a-0"))
		w.refused(apperr.Conflict, w.try(admin, repair.Override, "a-0"))
		_, err := w.repairs.Ask(w.ctx, member, replacing("a", "a-2"), nil, "slow")
		w.refused(apperr.Conflict, err)
		w.hasSent()
	})
}

func TestADownConnectionHoldsItsRequestsAndClosesNone(t *testing.T) {
	within(t, newYard().add("a", 3), func(w *world) {
		w.fail("a-0")
		w.set(func() { w.down = true })
		w.pass(time.Hour)
		w.is("a-0", pending, repairs.HoldUnseen)
		w.do(admin, repair.Snooze, "a-0") // what needs no provider still works
		w.set(func() { w.down = false })
		w.is("a-0", pending)
	})
}

func TestAKeptMemberIsLeftAloneWhateverThePolicy(t *testing.T) {
	within(t, newYard().add("a", 3), func(w *world) {
		w.fail("a-0")
		w.says(w.of("a-0").Remedies[0].Consequences[0].Text, "Local data is lost")
		w.do(onCall, repair.Keep, "a-0")
		w.policy(pay, automatic)
		w.restart(time.Minute)
		w.pass(time.Hour)
		w.is("a-0", repairs.StateKept)
		equal(w, "waiting", w.waiting(), 0)
		w.hasSent()

		w.do(admin, repair.Reopen, "a-0")
		w.pass(steady)
		w.hasSent("a-0")
	})
}

func TestTheCapHoldsUnderBulkApprovalAndSimultaneousApprovers(t *testing.T) {
	within(t, newYard().add("a", 20), func(w *world) {
		w.policy(pay, repairs.Policy{MaxInFlight: "10%"})
		w.fail("a-0", "a-1", "a-2", "a-3", "a-4", "a-5")
		var acts []repair.Act
		for _, r := range w.all() {
			acts = append(acts, repair.Act{Repair: r.ID, Verb: repair.Approve})
		}
		codes := make(chan apperr.Code, 3*len(acts))
		var approvers sync.WaitGroup
		for _, caller := range []auth.Caller{admin, deputy, onCall} {
			approvers.Go(func() {
				results, _ := w.repairs.DecideAll(w.ctx, caller, acts)
				for _, result := range results {
					codes <- apperr.CodeOf(result.Err)
				}
			})
		}
		approvers.Wait()
		close(codes)
		counts := map[apperr.Code]int{}
		for code := range codes {
			counts[code]++
		}
		equal(w, "decisions", counts[""], 6)
		equal(w, "conflicts", counts[apperr.Conflict], 12)
		w.pass(time.Minute)
		for done := range 4 {
			equal(w, "repairs sent", len(w.sent), 2+done)
			w.finish(w.sent[done])
		}
	})
}

func TestTheFleetsCapSpansTeams(t *testing.T) {
	within(t, newYard().add("a", 3).add("search", 3), func(w *world) {
		one := repairs.FleetLimits{MaxInFlight: 1, ZoneFailures: 3}
		w.refused(apperr.Forbidden, w.setLimits(admin, one, ""))
		w.must(w.setLimits(operator, one, ""))
		w.fail("a-0", "search-0")
		w.do(outsider, repair.Approve, "search-0")
		w.do(admin, repair.Approve, "a-0")
		w.is("a-0", scheduled, repairs.HoldFleetTurn)
		w.refused(apperr.Forbidden, w.try(admin, repair.Override, "a-0"))
		w.finish("search-0")
		w.hasSent("search-0", "a-0")
	})
}

func TestAMemberCountsUntilItsReplacementIsHealthy(t *testing.T) {
	within(t, newYard().add("a", 5), func(w *world) {
		w.fail("a-0", "a-1")
		w.do(admin, repair.Approve, "a-0", "a-1")
		w.edit(func(n *node) { w.step(n); w.step(n) }, "a-0")
		w.pass(10 * time.Minute)
		w.is("a-0", running)
		equal(w, "unhealthy", w.is("a-1", scheduled, repairs.HoldGroupTurn).Evidence.Group.Unhealthy, 2)
		w.hasSent("a-0")

		w.edit(w.step, "a-0+")
		w.pass(moment)
		w.is("a-0", succeeded)
		w.hasSent("a-0", "a-1")
	})
}

func TestAFlappingMemberHasOneRequest(t *testing.T) {
	within(t, newYard().add("a", 3), func(w *world) {
		for range 4 {
			w.fail("a-0")
			w.recover("a-0")
			w.pass(steady - 3*time.Second)
		}
		w.fail("a-0")
		w.edit(func(n *node) { n.unflagged = true }, "a-0") // Ready moves from Unknown to False
		w.pass(time.Hour)
		equal(w, "relapses", w.is("a-0", pending, repairs.HoldUnflagged).Evidence.Relapses, 4)
		w.recover("a-0")
		equal(w, "waiting", w.waiting(), 0)
		w.pass(steady)
		w.audited(w.is("a-0", repairs.StateClosed).ID, "raise close")
		equal(w, "requests", len(w.all()), 1)
	})
}

func TestAttemptsAreCountedAcrossRestartsAndStopAtTheLimit(t *testing.T) {
	y := newYard().add("a", 3)
	y.remedies = []string{"reboot"}
	within(t, y, func(w *world) {
		w.policy(pay, repairs.Policy{Mode: repairs.AtOnce, MaxAttempts: 2})
		w.fail("a-0")
		for attempt := range 2 {
			w.pass(5 * time.Minute)
			equal(w, "attempts shown", w.is("a-0", running).Evidence.Attempts, attempt)
			w.finish("a-0")
			w.restart(time.Minute)
		}
		w.pass(time.Hour)
		r := w.is("a-0", pending, repairs.HoldAttempts)
		w.says(r.Holds[0].Reason, "2 made")
		equal(w, "attention", r.Attention, true)
		w.hasSent("a-0", "a-0")
	})
}

func TestAReplacementThatFailsCarriesOnTheCount(t *testing.T) {
	within(t, newYard().add("a", 5), func(w *world) {
		w.policy(pay, repairs.Policy{Mode: repairs.AtOnce, MaxAttempts: 2})
		for _, name := range []string{"a-0", "a-0+"} {
			w.fail(name)
			w.pass(time.Minute)
			w.finish(name)
		}
		w.fail("a-0++", "a-1")
		equal(w, "earlier in the group", w.is("a-0++", pending, repairs.HoldAttempts).Evidence.EarlierInGroup, 2)
		equal(w, "another member's attempts", w.of("a-1").Evidence.Attempts, 0)
	})
}

func TestAMemberThatRecoversOrIsReplacedBeforeItsTurnIsNotTouched(t *testing.T) {
	for name, happen := range map[string]func(*node){
		"recovered": func(n *node) { n.broken = false },
		"replaced":  func(n *node) { n.name, n.broken = "a-9", false },
	} {
		t.Run(name, func(t *testing.T) {
			within(t, newYard().add("a", 5), func(w *world) {
				w.fail("a-0", "a-1")
				w.do(admin, repair.Approve, "a-0", "a-1")
				// The mirror does not hear of it, so only reading again can tell.
				w.mu.Lock()
				happen(w.node("a-1"))
				first := w.node("a-0")
				w.mu.Unlock()
				w.policy(pay, repairs.Policy{MaxInFlight: "2"})
				w.pass(moment)
				w.says(w.of("a-1").Outcome, "recovered or gone")
				w.set(func() { w.step(first) })
				w.pass(steady)
				w.is("a-1", repairs.StateClosed)
				w.hasSent("a-0")
			})
		})
	}
}

func TestByDefaultOneBadNodeOfThreeIsRepairedAndTwoAreHeldWithTheCount(t *testing.T) {
	within(t, newYard().add("a", 3), func(w *world) {
		w.fail("a-0")
		w.is("a-0", pending)
		w.fail("a-1")
		w.says(w.is("a-0", pending, repairs.HoldUnhealthy).Holds[0].Reason, "2 of 3 members", "above 1", "40%")
		equal(w, "waiting", w.waiting(), 2)
		w.policy(repairs.PolicyTarget{Cluster: clusterID("a"), Group: "pool"}, repairs.Policy{MaxUnhealthy: "2"})
		w.do(admin, repair.Approve, "a-0")
		w.hasSent("a-0")
	})
}

func TestTheStricterOfOursAndTheProvidersLimitHolds(t *testing.T) {
	y := newYard().add("a", 10)
	y.gate.MaxInFlight, y.gate.MaxUnhealthy = "1", "25.5%"
	within(t, y, func(w *world) {
		w.policy(pay, repairs.Policy{MaxInFlight: "5"})
		w.fail("a-0", "a-1")
		w.do(admin, repair.Approve, "a-0", "a-1")
		limits := w.is("a-1", scheduled, repairs.HoldProviderTurn).Evidence.Limits
		equal(w, "the limit shown", limits[0], repairs.Limit{Name: "Unhealthy members", Ours: "40%", Provider: "25.5%", Allowed: 2, Now: 2})
		w.refused(apperr.Conflict, w.try(operator, repair.Override, "a-1"))

		w.edit(w.step, "a-0")
		w.fail("a-2")
		w.is("a-1", pending, repairs.HoldProvider, repairs.HoldProviderTurn)
		w.edit(func(n *node) { n.hold = "The cluster is paused." }, "a-1")
		w.says(w.try(admin, repair.Approve, "a-1").Error(), "The cluster is paused.")
		w.hasSent("a-0")
	})
}

func TestALateRepairAsksForAttentionAndNamesWhatBlocksIt(t *testing.T) {
	within(t, newYard().add("a", 3), func(w *world) {
		w.fail("a-0")
		w.do(admin, repair.Approve, "a-0")
		w.edit(w.step, "a-0")
		w.pass(29 * time.Minute)
		r := w.is("a-0", running)
		w.says(r.Progress.Message, "budget ledger", "a-0")
		equal(w, "attention in time", r.Attention, false)

		w.pass(10 * time.Minute)
		equal(w, "attention when late", w.is("a-0", running).Attention, true)
		equal(w, "waiting", w.waiting(), 1)
		w.audited(r.ID, "raise approve attention")
		w.hasSent("a-0") // nothing forces the drain
	})
}

func TestGoingPastAGuardrailIsASeparateReasonedAct(t *testing.T) {
	within(t, newYard().add("a", 4), func(w *world) {
		w.fail("a-0", "a-1")
		w.refused(apperr.Forbidden, w.try(onCall, repair.Override, "a-0"))
		_, err := w.repairs.Decide(w.ctx, admin, repair.Act{Repair: w.of("a-0").ID, Verb: repair.Override, Reason: " "})
		w.refused(apperr.Invalid, err)

		w.do(admin, repair.Override, "a-0")
		w.is("a-0", pending)
		w.is("a-1", pending, repairs.HoldUnhealthy)
		w.fail("a-2")
		w.is("a-0", pending, repairs.HoldUnhealthy) // it has grown worse than what was accepted
		w.recover("a-2")
		w.pass(3 * time.Hour)
		w.is("a-0", pending, repairs.HoldUnhealthy) // it has lapsed
		w.hasSent()

		w.do(admin, repair.Override, "a-0")
		w.do(onCall, repair.Approve, "a-0")
		w.pass(time.Minute)
		w.audited(w.is("a-0", running).ID, "raise hold override hold hold override approve")
		w.hasSent("a-0")
	})
}

func TestAnApprovalNotYetActedOnIsWithdrawn(t *testing.T) {
	for cause, happen := range map[string]func(*world){
		"paused":         func(w *world) { w.pause(true) },
		"stopped":        func(w *world) { w.must(w.change.StopWrites(w.ctx, operator, true, "an outage", "")) },
		"unhealthy":      func(w *world) { w.fail("a-2") },
		"expired":        func(w *world) { w.pass(2 * time.Hour) },
		"not be reached": func(w *world) { w.set(func() { w.unreachable = true }) },
		"withdrew":       func(w *world) { w.pass(moment); w.do(onCall, repair.Withdraw, "a-1", "a-0") },
	} {
		t.Run(cause, func(t *testing.T) {
			within(t, newYard().add("a", 5), func(w *world) {
				w.fail("a-0", "a-1")
				for _, name := range []string{"a-0", "a-1"} { // the first is sent, and the second queued
					_, err := w.repairs.Decide(w.ctx, admin, repair.Act{Repair: w.of(name).ID, Verb: repair.Approve})
					w.must(err)
				}
				w.pass(time.Second)
				happen(w)
				w.pass(time.Minute)
				for _, name := range []string{"a-0", "a-1"} {
					r := w.of(name)
					equal(w, name, r.State, pending)
					equal(w, name+" upstream", w.node(name).stage, serving)
					if cause != "expired" || name == "a-0" {
						w.says(r.Outcome, cause)
					}
				}
				w.hasSent("a-0")
			})
		})
	}
}

func TestAPauseLetsARepairThatHasStartedFinish(t *testing.T) {
	within(t, newYard().add("a", 3), func(w *world) {
		w.fail("a-0")
		w.do(admin, repair.Approve, "a-0")
		w.edit(w.step, "a-0")
		w.pass(moment)
		w.pause(true)
		w.refused(apperr.Conflict, w.try(admin, repair.Withdraw, "a-0"))
		w.finish("a-0")
		w.is("a-0", succeeded)
	})
}

func TestTheAutomaticWaitStartsAfresh(t *testing.T) {
	for name, interrupt := range map[string]func(*world){
		"after a pause":  func(w *world) { w.pause(true); w.pause(false) },
		"after downtime": func(w *world) { w.restart(time.Hour) },
		"after a lost connection": func(w *world) {
			w.set(func() { w.down = true })
			w.set(func() { w.down = false })
		},
		"after a snooze": func(w *world) { w.do(admin, repair.Snooze, "a-0"); w.pass(time.Hour) },
	} {
		t.Run(name, func(t *testing.T) {
			within(t, newYard().add("a", 3), func(w *world) {
				w.policy(pay, repairs.Policy{Mode: repairs.AfterWait, WaitMinutes: 10})
				w.fail("a-0")
				w.pass(9 * time.Minute)
				interrupt(w)
				w.pass(9 * time.Minute)
				w.hasSent()
				w.pass(time.Minute)
				w.hasSent("a-0")
				equal(w, "the approver", w.of("a-0").Decision.By, auth.Watchbill)
			})
		})
	}
}

func TestAThousandFailuresAtOnceRaiseOneRequestEach(t *testing.T) {
	y := newYard().add("a", 600, "x")
	for i := range 100 {
		y.add("c"+strconv.Itoa(i), 4, "x")
	}
	within(t, y, func(w *world) {
		w.set(func() {
			for _, n := range w.nodes {
				n.broken, n.brokeAt = true, time.Now()
			}
		})
		equal(w, "waiting", w.waiting(), 1000)
		incidents := w.incidents(admin)
		equal(w, "incidents", len(incidents), 1)
		w.says(incidents[0].Reason, "1000 members of 101 clusters")
		w.audited(incidents[0].ID, "incident.open")
	})
}
