package providers

import (
	"fmt"
	"slices"
	"time"

	"example.com/watchbill/internal/model/ops"
)

// stallLimit is how long an operation is followed while it makes no progress, or cannot be read.
const stallLimit = 24 * time.Hour

// Keys of Run.Learned.
const (
	learnedProgress   = "progress"
	learnedStalled    = "stalledSince"
	learnedUnreadable = "unreadableSince"
)

// Lasted says for how long a condition has held at every look. It keeps the start in Run.Learned, under the key.
func (j Job) Lasted(key string, holds bool) time.Duration {
	if !holds {
		delete(j.Run.Learned, key)
		return 0
	}
	since, err := time.Parse(time.RFC3339Nano, j.Run.Learned[key])
	if err != nil {
		j.Run.Learned[key] = time.Now().Format(time.RFC3339Nano)
		return 0
	}
	return time.Since(since)
}

// EndIfStalled passes on what Follow found, unless the operation has stood still for a day: then it is unknown.
// One that is paused waits for a person, and so is left alone.
func (j Job) EndIfStalled(progress ops.Progress, err error) (ops.Progress, error) {
	if j.Lasted(learnedUnreadable, err != nil) > stallLimit {
		message := fmt.Sprintf("Its progress could not be read for a day, so Watchbill has stopped following it: %v", err)
		return ops.Progress{State: ops.StateUnknown, Message: message}, nil
	}
	if err != nil || progress.State != "" && progress.State != ops.StateRunning {
		return progress, err
	}
	reached := fmt.Sprintf("%d of %d", progress.Done, progress.Total)
	if reached != j.Run.Learned[learnedProgress] {
		j.Run.Learned[learnedProgress] = reached
		delete(j.Run.Learned, learnedStalled)
	}
	isPaused := slices.Contains(progress.Controls, ops.Resume)
	if j.Lasted(learnedStalled, !isPaused) > stallLimit {
		progress.State = ops.StateUnknown
		progress.Message = "It has made no progress for a day, so Watchbill has stopped following it. " + progress.Message
	}
	return progress, nil
}
