package repair_test

import (
	"testing"
	"time"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/repairs"
	"example.com/watchbill/internal/service/repair"
)

func (w *world) summary(caller auth.Caller) repairs.Summary {
	summary, err := w.store.RepairSummary(w.ctx, caller.Scope)
	w.must(err)
	return summary
}

func TestAnIncidentIsAnnouncedOnceAcrossRestartsAndSilence(t *testing.T) {
	for kind, y := range map[string]*yard{"group": newYard().add("a", 5), "zone": newYard().add("a", 20, "x")} {
		t.Run(kind, func(t *testing.T) {
			within(t, y.add("b", 3), func(w *world) {
				w.fail("a-0", "a-1", "a-2", "b-0")
				incident := w.incidents(admin)[0]
				for _, happen := range []func(){
					func() { w.restart(time.Minute) },
					func() { w.set(func() { w.down = true }) },
					func() { w.restart(time.Minute) },
					func() { w.set(func() { w.down = false }) },
					func() { w.set(func() { w.unreachable = true }) },
					func() { w.set(func() { w.unreachable = false }) },
				} {
					happen()
					w.pass(time.Minute)
					summary := w.summary(admin)
					equal(w, "incidents, held and waiting", [3]int{len(summary.Incidents), summary.Held, summary.Waiting}, [3]int{1, 3, 1})
					equal(w, "the incident", summary.Incidents[0], incident)
				}
				w.audited(incident.ID, "incident.open")
				w.audited(w.of("a-0").ID, "raise hold")
				equal(w, "another team's incidents", len(w.summary(outsider).Incidents), 0)

				w.recover("a-0", "a-1", "a-2")
				equal(w, "incidents after recovery", len(w.summary(admin).Incidents), 0)
			})
		})
	}
}

func TestAHealthyMemberThatIsAskedForIsNoEvidenceOfFailure(t *testing.T) {
	within(t, newYard().add("a", 5, "x"), func(w *world) {
		r, err := w.repairs.Ask(w.ctx, member, replacing("a", "a-0"), nil, "It is slow.")
		w.must(err)
		equal(w, "its group", r.Evidence.Group, repairs.MemberCount{Unhealthy: 0, Total: 5})
		equal(w, "against the limit", r.Evidence.Limits[0], repairs.Limit{
			Name: "Unhealthy members, this one included", Ours: "40%", Allowed: 2, Now: 1,
		})

		w.fail("a-1", "a-2")
		w.says(w.is("a-0", pending, repairs.HoldUnhealthy).Holds[0].Reason, "3 of 5", "this one included")
		w.do(admin, repair.Override, "a-0")
		w.do(admin, repair.Approve, "a-0")
		w.pass(moment)
		w.is("a-0", running)
	})
}

func TestARepairDoesNotSayThatWritesAreStoppedOnceTheyGoOn(t *testing.T) {
	within(t, newYard().add("a", 3), func(w *world) {
		w.fail("a-0")
		w.do(admin, repair.Approve, "a-0")
		w.must(w.change.StopWrites(w.ctx, operator, true, "an outage", ""))
		w.pass(time.Minute)
		w.must(w.change.StopWrites(w.ctx, operator, false, "", ""))
		w.pass(moment)
		r := w.is("a-0", pending)
		equal(w, "the outcome", r.Outcome, "An earlier approval was withdrawn when writes were stopped.")
		timeline, err := w.store.AuditOf(w.ctx, admin.Scope, r.ID)
		w.must(err)
		w.says(timeline[len(timeline)-1].Summary, "operator has stopped every write: an outage")
	})
}

func TestARelapseCountsOnceThoughItsCheckFlagsItLater(t *testing.T) {
	within(t, newYard().add("a", 3), func(w *world) {
		w.fail("a-0")
		w.recover("a-0")
		w.edit(func(n *node) { n.broken, n.unflagged = true, true }, "a-0")
		w.edit(func(n *node) { n.unflagged = false }, "a-0")
		equal(w, "relapses", w.is("a-0", pending).Evidence.Relapses, 1)
	})
}
