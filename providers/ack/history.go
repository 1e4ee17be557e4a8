package ack

import (
	"time"

	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
)

// claimTime lets an operation record a task as its own before it is taken for someone else's.
const claimTime = 30 * time.Second

// noteTasks adds the cluster's tasks to its history, each time that one moves on.
func (w *clusterState) noteTasks(sink providers.Sink, tasks []task, now time.Time) {
	noted := map[string]ops.State{}
	for _, t := range tasks {
		state := outcome(t.State)
		if now.Sub(t.Created.Time) < claimTime {
			continue
		}
		noted[t.ID] = state
		if w.noted[t.ID] == state {
			continue
		}
		activity := ops.Activity{
			Cluster: w.listed.ID, Key: t.ID, Origin: ops.FromOutside,
			Title: t.title(), Message: t.Error.Message, State: state, Started: t.Created.Time,
		}
		if !t.open() {
			activity.Ended = t.Updated.Time
		}
		sink.Note(activity)
	}
	w.noted = noted
}
