package ack

import (
	"cmp"
	"slices"
	"strings"

	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
)

// listedTask is what a list of tasks tells of each.
type listedTask struct {
	ID      string `json:"task_id"`
	Type    string `json:"task_type"`
	State   string
	Created timestamp
	Updated timestamp
	Error   struct{ Message string }
}

// task is a piece of ACK's asynchronous work.
type task struct {
	listedTask
	Cluster string `json:"cluster_id"`
	Target  struct{ ID string }
	Stage   string `json:"current_stage"`
	Stages  []struct{ State, Message string }
	Results []taskResult `json:"task_result"`
}

type taskResult struct{ Data, Status string }

func (t task) reportsOn(n node) bool {
	return slices.ContainsFunc(t.Results, func(r taskResult) bool {
		return r.Data != "" && (r.Data == n.InstanceID || r.Data == n.Name)
	})
}

// outcome reads a task's or a stage's state. The service writes both fail and failed, and
// documents no spelling for cancelled; a state that is not known counts as still running.
func outcome(state string) ops.State {
	switch strings.ToLower(state) {
	case "success", "succeed", "succeeded":
		return ops.StateSucceeded
	case "fail", "failed", "failure":
		return ops.StateFailed
	case "cancel", "canceled", "cancelled":
		return ops.StateCancelled
	}
	return ops.StateRunning
}

var outcomeHealth = map[ops.State]fleet.Health{
	ops.StateSucceeded: fleet.Healthy, ops.StateFailed: fleet.Failed,
	ops.StateCancelled: fleet.Stopped, ops.StateRunning: fleet.Changing,
}

func (t task) open() bool    { return outcome(t.State) == ops.StateRunning }
func (t task) running() bool { return strings.EqualFold(t.State, "running") }
func (t task) paused() bool {
	return strings.EqualFold(t.State, "paused") || strings.EqualFold(t.State, "pause")
}

// is reports whether the task's type has one of the words; the types themselves are not documented.
func (t task) is(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(t.Type), word) })
}

func (t task) title() string {
	return english.Sentence(strings.Replace(t.Type, "nodepool", "node pool", 1))
}

// controls are those that the task takes now. ACK documents them for upgrades and CVE fixes.
func (t task) controls() []ops.Control {
	switch {
	case !t.open():
		return nil
	case t.paused():
		return []ops.Control{ops.Resume, ops.Cancel}
	}
	return []ops.Control{ops.Pause, ops.Cancel}
}

func (t task) isControllable() bool { return t.is("upgrade", "vul", "cve") }

// report says what a running task is doing, down to what blocks it.
func (t task) report() string {
	if t.paused() {
		return "The task is paused."
	}
	text := "ACK is at the stage " + cmp.Or(t.Stage, t.State)
	if n := len(t.Stages); n > 0 && t.Stages[n-1].Message != "" {
		text += ": " + strings.TrimSuffix(t.Stages[n-1].Message, ".")
	}
	return text + "."
}
