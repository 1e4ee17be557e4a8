package ack

import (
	"cmp"
	"slices"
	"strings"

	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
)

// task is a piece of ACK's asynchronous work. A list of tasks fills in only the first fields.
type task struct {
	ID      string `json:"task_id"`
	Type    string `json:"task_type"`
	State   string
	Created timestamp
	Updated timestamp
	Error   struct{ Message string }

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
	state = strings.ToLower(state)
	switch {
	case strings.HasPrefix(state, "succe"):
		return ops.StateSucceeded
	case strings.HasPrefix(state, "fail"):
		return ops.StateFailed
	case strings.HasPrefix(state, "cancel") && !strings.HasSuffix(state, "ing"):
		return ops.StateCancelled
	}
	return ops.StateRunning
}

var outcomeHealth = map[ops.State]fleet.Health{
	ops.StateSucceeded: fleet.Healthy, ops.StateFailed: fleet.Failed,
	ops.StateCancelled: fleet.Stopped, ops.StateRunning: fleet.Changing,
}

func (t task) open() bool   { return outcome(t.State) == ops.StateRunning }
func (t task) paused() bool { return strings.HasPrefix(strings.ToLower(t.State), "pause") }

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
