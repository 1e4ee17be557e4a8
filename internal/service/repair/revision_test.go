package repair_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/repairs"
	"example.com/watchbill/internal/model/revisions"
	"example.com/watchbill/internal/service/repair"
)

func (w *world) decideFrom(shown repairs.Repair, verb repair.Verb) error {
	_, err := w.repairs.Decide(w.ctx, admin, repair.Act{Repair: shown.ID, Verb: verb, Reason: "for the test", Revision: shown.Revision})
	return err
}

// stale checks that a write was refused as out of date, in words that hold each of the parts.
func (w *world) stale(err error, parts ...string) {
	w.t.Helper()
	w.refused(apperr.Conflict, err)
	w.says(err.Error(), parts...)
}

func (w *world) policyRevision(target repairs.PolicyTarget) string {
	own, inherited, err := w.repairs.Setting(w.ctx, admin.Scope, target)
	w.must(err)
	return revisions.Encode(repairs.PolicySnapshotOf(own, inherited))
}

func (w *world) fleetRevision() string {
	limits, err := w.store.FleetLimits(w.ctx)
	w.must(err)
	return revisions.Encode(repairs.FleetSnapshotOf(limits, w.store.WriteStop()))
}

func (w *world) setPolicy(caller auth.Caller, target repairs.PolicyTarget, policy repairs.Policy) {
	_, err := w.repairs.SetPolicy(w.ctx, caller, target, policy, "")
	w.must(err)
}

func TestEveryDecisionFromBeforeASnoozeIsRefused(t *testing.T) {
	within(t, newYard().add("a", 3), func(w *world) {
		w.fail("a-0")
		shown := w.of("a-0")
		w.do(deputy, repair.Snooze, "a-0")
		for _, verb := range repair.Verbs {
			w.stale(w.decideFrom(shown, verb), "deputy snoozed it for 1 hour.")
		}
		w.do(deputy, repair.Reopen, "a-0")
		w.stale(w.decideFrom(shown, repair.Approve), "deputy put it back in the queue.")
		w.pass(moment)
		w.hasSent()

		w.must(w.decideFrom(w.of("a-0"), repair.Approve))
		w.pass(moment)
		w.hasSent("a-0")
	})
}

func TestAStaleDecisionNamesWhatHoldsTheRepairNow(t *testing.T) {
	within(t, newYard().add("a", 5), func(w *world) {
		w.fail("a-0", "a-1", "a-2")
		shown := w.of("a-0")
		w.fail("a-3")
		w.stale(w.decideFrom(shown, repair.Override), "4 of 5 members")

		shown = w.of("a-0")
		w.pause(true)
		w.stale(w.decideFrom(shown, repair.Reject), "admin has paused")
		shown.Revision = "not one of ours"
		w.stale(w.decideFrom(shown, repair.Reject), "does not know")
	})
}

func TestARevisionOutlivesARestart(t *testing.T) {
	within(t, newYard().add("a", 3), func(w *world) {
		w.fail("a-0")
		shown := w.of("a-0")
		w.restart(time.Minute)
		w.must(w.decideFrom(shown, repair.Approve))
	})
}

func TestASnoozesLengthIsRecorded(t *testing.T) {
	within(t, newYard().add("a", 3), func(w *world) {
		w.fail("a-0")
		for minutes, want := range map[int]string{10080: "1 week", 2880: "2 days", 480: "8 hours", 90: "90 minutes"} {
			act := repair.Act{Repair: w.of("a-0").ID, Verb: repair.Snooze, Snooze: time.Duration(minutes) * time.Minute}
			_, err := w.repairs.Decide(w.ctx, admin, act)
			w.must(err)
			timeline, err := w.store.AuditOf(w.ctx, admin.Scope, act.Repair)
			w.must(err)
			equal(w, "the entry", timeline[len(timeline)-1].Summary, "Snoozed the repair of a-0 in a for "+want+".")
		}
	})
}

func TestAnOlderPolicyFormKeepsANewerChange(t *testing.T) {
	within(t, newYard().add("a", 3), func(w *world) {
		w.setPolicy(admin, pay, automatic)
		revision := w.policyRevision(pay)
		w.setPolicy(deputy, pay, repairs.Policy{Mode: repairs.ByApproval})
		w.setPolicy(operator, pay, repairs.Policy{Mode: repairs.ByApproval, MaxInFlight: "2"})

		saved, err := w.repairs.SetPolicy(w.ctx, admin, pay, repairs.Policy{Mode: repairs.AtOnce, MaxAttempts: 4}, revision)
		w.must(err)
		equal(w, "the policy", saved.Policy, repairs.Policy{Mode: repairs.ByApproval, MaxInFlight: "2", MaxAttempts: 4})
		w.says(fmt.Sprint(saved.Kept), "deputy changed “Who approves” to “Approval required”", "operator changed “Repairs at once")
		w.fail("a-0")
		w.pass(time.Hour)
		w.hasSent()
	})
}

func TestTwoChangesToOnePolicyFieldConflict(t *testing.T) {
	within(t, newYard().add("a", 3), func(w *world) {
		revision := w.policyRevision(pay)
		w.setPolicy(deputy, pay, repairs.Policy{MaxAttempts: 1, MaxUnhealthy: "10%"})
		stored := w.policyRevision(pay)

		_, err := w.repairs.SetPolicy(w.ctx, admin, pay, repairs.Policy{MaxAttempts: 9}, revision)
		w.stale(err, "deputy changed “Attempts” to 1.")
		equal(w, "what is stored", w.policyRevision(pay), stored)
		conflict, _ := errors.AsType[*repair.MergeConflict](err)
		equal(w, "the values offered", conflict.Values["maxAttempts"]+" "+conflict.Values["maxUnhealthy"], "9 10%")
		equal(w, "their revision", conflict.Revision, stored)
	})
}

func TestAFieldIsNotClearedToInheritWhatWasNotShown(t *testing.T) {
	within(t, newYard().add("a", 3), func(w *world) {
		group := repairs.PolicyTarget{Cluster: clusterID("a"), Group: "pool"}
		w.setPolicy(admin, group, repairs.Policy{Mode: repairs.ByApproval})
		revision := w.policyRevision(group)
		w.setPolicy(deputy, pay, automatic)
		_, err := w.repairs.SetPolicy(w.ctx, admin, group, repairs.Policy{}, revision)
		w.stale(err, "deputy changed what “Who approves” would inherit to “Automatic”")
	})
}

func TestFleetLimitsAreMergedByField(t *testing.T) {
	within(t, newYard().add("a", 3), func(w *world) {
		revision := w.fleetRevision()
		w.must(w.setLimits(operator, repairs.FleetLimits{MaxInFlight: 2, ZoneFailures: 3}, revision))
		w.must(w.setLimits(operator, repairs.FleetLimits{MaxInFlight: 10, ZoneFailures: 5}, revision))
		w.stale(w.setLimits(operator, repairs.FleetLimits{MaxInFlight: 50, ZoneFailures: 3}, revision), "operator changed", "to 2.")
		limits, err := w.store.FleetLimits(w.ctx)
		w.must(err)
		equal(w, "the limits", limits, repairs.FleetLimits{MaxInFlight: 2, ZoneFailures: 5})
	})
}

func TestASwitchIsThrownOnlyFromWhereItWasSeen(t *testing.T) {
	type twoWaySwitch struct {
		revision func(*world) string
		throw    func(w *world, by auth.Caller, hold bool, reason, revision string) error
	}
	for name, s := range map[string]twoWaySwitch{
		"pause": {
			func(w *world) string { return w.policyRevision(pay) },
			func(w *world, by auth.Caller, hold bool, reason, revision string) error {
				_, err := w.repairs.Pause(w.ctx, by, pay, hold, reason, revision)
				return err
			},
		},
		"write stop": {
			(*world).fleetRevision,
			func(w *world, by auth.Caller, hold bool, reason, revision string) error {
				return w.change.StopWrites(w.ctx, by, hold, reason, revision)
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			within(t, newYard().add("a", 3), func(w *world) {
				other, service := operator, operator
				other.Actor, service.Service = auth.Actor{ID: "other", Name: "other"}, true
				released := s.revision(w)
				w.must(s.throw(w, other, true, "a drill", released))
				w.stale(s.throw(w, operator, true, "mine", released), "other has", "a drill")

				drill := s.revision(w)
				w.pass(time.Second)
				w.must(s.throw(w, other, false, "", drill))
				w.stale(s.throw(w, operator, false, "", drill), "other has resumed")
				w.must(s.throw(w, service, true, "a real outage", ""))
				w.stale(s.throw(w, operator, false, "", drill), "a real outage")
				w.refused(apperr.Forbidden, s.throw(w, service, false, "", ""))
				w.must(s.throw(w, operator, false, "", s.revision(w)))
			})
		})
	}
}

func TestAServiceTokenOnlyTightensTheFleetsLimits(t *testing.T) {
	within(t, newYard().add("a", 3), func(w *world) {
		service := operator
		service.Service = true
		w.refused(apperr.Forbidden, w.setLimits(service, repairs.FleetLimits{MaxInFlight: 11, ZoneFailures: 2}, ""))
		w.refused(apperr.Forbidden, w.setLimits(service, repairs.FleetLimits{MaxInFlight: 1, ZoneFailures: 4}, ""))
		w.must(w.setLimits(service, repairs.FleetLimits{MaxInFlight: 1, ZoneFailures: 2}, ""))
	})
}

func TestOnlyTheLossThatWasSeenIsAccepted(t *testing.T) {
	within(t, newYard().add("a", 3), func(w *world) {
		accept := func(by auth.Caller, revision string) error {
			_, err := w.repairs.AcceptLoss(w.ctx, by, clusterID("a"), "pool", revision)
			return err
		}
		lose := func(mode fleet.GateMode) string {
			w.set(func() { w.gate.Mode = mode })
			w.pass(2 * steady)
			lost := w.summary(admin).LostGates
			equal(w, "lost gates", lost.Total, 1)
			equal(w, "another team's", w.summary(outsider).LostGates.Total, 0)
			return lost.Items[0].Revision
		}
		unchecked := lose(fleet.Unchecked)
		automatic := lose(fleet.Automatic)
		w.stale(accept(admin, unchecked), "is now automatic")
		service := admin
		service.Service = true
		w.refused(apperr.Forbidden, accept(service, automatic))
		w.must(accept(deputy, automatic))
		w.stale(accept(admin, automatic), "deputy has accepted")
		equal(w, "lost gates once accepted", w.summary(admin).LostGates.Total, 0)
	})
}
