package ack_test

import (
	"bytes"
	"testing"
	"testing/synctest"

	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers/ack/sim"
	"example.com/watchbill/providers/faults"
	pt "example.com/watchbill/providers/providertest"
)

// settled takes an operation to its end on a simulator that does not move by itself.
func (w fixture) settled(op *pt.Operation) *pt.Operation {
	w.T.Helper()
	return op.Until(func(progress ops.Progress) bool {
		w.sim.Settle()
		return progress.State != ops.StateRunning
	})
}

// respell makes the answers to an action have one text in place of another.
func (w fixture) respell(action, from, to string) {
	rewrite := func(body []byte) []byte { return bytes.ReplaceAll(body, []byte(from), []byte(to)) }
	w.sim.Inject(sim.OnCalls(action, faults.Fault{Rewrite: rewrite}, 0))
}

func TestATaskThatNamesNoNodesIsNotTakenForALostOne(t *testing.T) {
	t.Parallel()
	w := open(t, manual)
	w.respell("DescribeTaskInfo", `"task_result"`, `"outputs"`)
	lost := w.started(w.repairNode(0), pt.Cut{Loss: pt.RequestLost})
	w.started(w.repairNode(1), pt.Cut{Loss: pt.AnswerLost})
	ended(t, w.settled(lost), ops.StateUnknown, "")
}

func TestAnUnknownTaskStateIsNotTakenForObedience(t *testing.T) {
	t.Parallel()
	for control, obeyed := range map[string]string{"pause": "paused", "resume": "running", "cancel": "canceled"} {
		t.Run(control, withFakeClock(func(t *testing.T) {
			w := open(t, manual)
			w.started(w.ask("upgrade", "services", `{"runtime_version": "2.1.4"}`))
			if control == "resume" {
				w.Apply(w.ask("pause-task", "", ""))
			}
			plan := w.Plan(w.ask(control+"-task", "", ""))
			w.respell("DescribeTaskInfo", `"`+obeyed+`"`, `"`+control+`_failed"`)
			if progress := w.Start(plan).Advance(); progress.State == ops.StateSucceeded {
				t.Errorf("it succeeded: %s", progress.Message)
			}
		}))
	}
}

func TestChangingTheKubeletIsNoSuccessIfContainerdsSettingsAreLost(t *testing.T) {
	t.Parallel()
	for want, after := range map[ops.State]string{ops.StateSucceeded: `{"maxConcurrentDownloads": 9}`, ops.StateUnknown: `null`} {
		w := open(t, manual)
		setContainerd := func(settings string) {
			check(t, w.sim.EditPool(home, "services", object(t, `{"node_config": {"containerd_config": `+settings+`}}`)))
		}
		setContainerd(`{"maxConcurrentDownloads": 9}`)
		op := w.started(w.ask("kubelet", "services", `{"kubelet_config": {"maxPods": 64}}`))
		setContainerd(after)
		ended(t, w.settled(op), want, "")
	}
}

func TestARepairOfANodeThatShowsNoFaultEndsOnlyOnACKsWord(t *testing.T) {
	t.Parallel()
	synctest.Test(t, repairANodeThatShowsNoFault)
}

func repairANodeThatShowsNoFault(t *testing.T) {
	w := open(t, manual)
	name := w.member("gpu-inference", 0).Name
	check(t, w.sim.LabelNode(home, name, "alibabacloud.com/node-needrepair", "Inquiring"))
	op := w.started(approve(w.awaitFault(anyFault)))
	if op.Progress.State != ops.StateRunning {
		t.Fatalf("it is %s before ACK has done anything: %s", op.Progress.State, op.Progress.Message)
	}
	check(t, w.sim.LabelNode(home, name, "alibabacloud.com/node-needrepair", ""))
	ended(t, op.Finish(), ops.StateUnknown, "showed no fault")
}
