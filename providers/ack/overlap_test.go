package ack_test

import (
	"net/http"
	"testing"
	"time"

	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/ack"
	"example.com/watchbill/providers/ack/sim"
	pt "example.com/watchbill/providers/providertest"
)

type skewed struct {
	*sim.Server
	skew pt.Skew
}

func (s skewed) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.skew.Wrap(s.Server)(w, r) }

func (w fixture) repairNode(index int) pt.Ask {
	return w.ask("repair-nodes", "services", `{"nodes": `+list(w.member("services", index).Name)+`}`)
}

// started is an operation that has had its first turn.
func (w fixture) started(ask pt.Ask, cuts ...pt.Cut) *pt.Operation {
	op := w.Start(w.Plan(ask), cuts...)
	op.Advance()
	return op
}

func TestTasksAreMatchedWhateverTheClocksSay(t *testing.T) {
	t.Parallel()
	for _, skew := range pt.Skews {
		for _, loss := range pt.Losses {
			want := pt.Found.After(loss)
			t.Run(skew.String()+", "+string(loss), withFakeClock(func(t *testing.T) {
				server := must[*sim.Server](t)(sim.New(providers.SimOptions{Teams: []string{pt.Team}, Clusters: 1, Pace: automatic}))
				w := fixture{pt.Open(t, pt.InMemory(t, ack.Definition, skewed{server, skew})), server}
				// A task from a moment ago, for the same node, that has no owner.
				w.started(w.repairNode(0), pt.Cut{Loss: pt.AnswerLost})
				w.sim.Settle()
				ended(t, w.Finish(w.Plan(w.repairNode(0)), pt.Cut{Loss: loss}), want, "")
			}))
		}
	}
}

func TestAnotherOperationsTaskIsNotAdopted(t *testing.T) {
	t.Parallel()
	w := open(t, automatic)
	lost := w.started(w.repairNode(0), pt.Cut{Loss: pt.RequestLost})
	w.Apply(w.repairNode(0))
	ended(t, lost.Finish(), ops.StateUnknown, "does not show whether it acted")
}

func TestATaskWithoutAnOwnerMustBeForTheSameNodes(t *testing.T) {
	t.Parallel()
	for hasEnded, message := range map[bool]string{true: "does not show whether it acted", false: "another request's"} {
		w := open(t, manual)
		lost := w.started(w.repairNode(0), pt.Cut{Loss: pt.RequestLost})
		w.started(w.repairNode(1), pt.Cut{Loss: pt.AnswerLost})
		if !hasEnded {
			lost.Advance() // While the task runs, nothing shows which nodes it is for.
		}
		w.sim.Settle()
		ended(t, lost.Finish(), ops.StateUnknown, message)
	}
}

func TestAnOvertakenScaleFailsAndSaysByWhat(t *testing.T) {
	t.Parallel()
	w := open(t, manual)
	first := w.started(w.ask("scale", "services", `{"desired_size": 7}`))
	w.sim.Settle()
	second := w.started(w.ask("scale", "services", `{"desired_size": 8}`))
	w.sim.Settle()
	ended(t, first.Finish(), ops.StateFailed, second.Run.Tasks[0])
}

func TestAScaleEndsThoughANodeFails(t *testing.T) {
	t.Parallel()
	for isBrokenFirst, want := range map[bool]ops.State{true: ops.StateSucceeded, false: ops.StateFailed} {
		s := setup(t, manual)
		s.Poll = 5 * time.Millisecond
		w := of(pt.Open(t, s))
		op := w.Start(w.Plan(w.ask("scale", "services", `{"desired_size": 7}`)))
		if !isBrokenFirst {
			op.Advance()
		}
		check(t, w.sim.BreakNode(home, w.sim.NodeNames(home, "services")[0], sim.ComponentFault, true))
		op.Advance()
		w.sim.Settle()
		ended(t, op.Finish(), want, "")
	}
}
