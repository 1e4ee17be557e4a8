package providers

import (
	"context"
	"slices"
	"strings"
	"time"
)

// TaskWindow is how far from a step's sending, either way, its task can be dated. It allows for a slow
// request, and for tasks that are dated by another machine than the one that answers.
const TaskWindow = 2 * time.Minute

// Keys of Run.Learned.
const (
	learnedExisting = "existingTasks"
	learnedAdopted  = "adoptedTask"
)

// NoteExisting records the tasks that are there before a step is sent. They must reach back beyond TaskWindow.
func (j Job) NoteExisting(ids []string) { j.Run.Learned[learnedExisting] = strings.Join(ids, " ") }

// IsNew reports whether a task, dated by the provider's clock, began after the latest step was sent.
func (j Job) IsNew(clock *Clock, id string, created time.Time) bool {
	existing, isNoted := j.Run.Learned[learnedExisting]
	if !isNoted {
		return !created.Before(clock.Earliest(j.Run.SentAt))
	}
	return !slices.Contains(strings.Fields(existing), id) && created.After(clock.At(j.Run.SentAt).Add(-TaskWindow))
}

// MayAdopt reports whether a task can be the latest step's: it began when that was sent, and has no owner.
func (j Job) MayAdopt(ctx context.Context, clock *Clock, id string, created time.Time) (bool, error) {
	isLate := created.After(clock.At(j.Run.SentAt).Add(TaskWindow))
	if isLate || !j.IsNew(clock, id, created) || slices.Contains(j.Run.Tasks, id) {
		return false, nil
	}
	isTaken, err := j.IsTaken(ctx, id)
	return !isTaken && err == nil, err
}

// Adopt makes a task the operation's own although no answer named it.
func (j Job) Adopt(id string) {
	j.Run.Tasks = append(j.Run.Tasks, id)
	j.Run.Learned[learnedAdopted] = id
}

// HasAdopted reports whether the task was found and not named, so that its success alone proves nothing.
func (j Job) HasAdopted(id string) bool { return id != "" && j.Run.Learned[learnedAdopted] == id }
