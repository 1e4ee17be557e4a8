package change

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/platform/reconcile"
	"example.com/watchbill/store"
)

// agenda knows which unsettled operations can wait for each other, so that a change to one has only those read again.
type agenda struct {
	// lineOf has each operation's line, and lines the operations of each, by id.
	lineOf map[string]string
	lines  map[string]map[string]bool
	due    reconcile.Timers
	// people has the ids of those on whose rights an operation that has not started rests. Events read it.
	people sync.Map
}

func newAgenda() *agenda {
	return &agenda{lineOf: map[string]string{}, lines: map[string]map[string]bool{}, due: reconcile.Timers{}}
}

func (a *agenda) concerns(personID string) bool {
	_, isKnown := a.people.Load(personID)
	return isKnown
}

// lineOf names what an operation takes turns for. One that holds nothing is alone in its line.
func lineOf(op ops.Operation) string {
	if op.Lock == nil {
		return op.ID
	}
	return op.Lock.Cluster
}

// readAll starts afresh, and lists every unsettled operation, oldest first.
func (a *agenda) readAll(ctx context.Context, s *store.Store, now time.Time) ([]ops.Operation, error) {
	clear(a.lineOf)
	clear(a.lines)
	clear(a.due)
	a.people.Clear()
	unsettled, err := s.UnsettledOperations(ctx)
	for _, op := range unsettled {
		a.add(op, now)
	}
	return unsettled, err
}

// readLines lists, oldest first, the whole of each line that a changed or due operation is in or has left.
func (a *agenda) readLines(ctx context.Context, s *store.Store, now time.Time, ids map[string]bool) ([]ops.Operation, error) {
	a.due.PopDue(now, ids)
	// A line is learned from what is read, so the reading is repeated until it brings no new one.
	for len(ids) > 0 {
		unsettled, err := s.UnsettledAmong(ctx, slices.Collect(maps.Keys(ids)))
		if err != nil {
			return nil, err
		}
		known, lines := len(ids), map[string]bool{}
		for id := range ids {
			lines[a.remove(id)] = true
		}
		for _, op := range unsettled {
			lines[a.add(op, now)] = true
		}
		for line := range lines {
			maps.Copy(ids, a.lines[line])
		}
		if len(ids) == known {
			return unsettled, nil
		}
	}
	return nil, nil
}

func (a *agenda) add(op ops.Operation, now time.Time) (line string) {
	if line = lineOf(op); a.lines[line] == nil {
		a.lines[line] = map[string]bool{}
	}
	a.lineOf[op.ID], a.lines[line][op.ID] = line, true
	if !op.HasStarted {
		a.people.Store(op.Requester.ID, true)
		for _, decision := range op.Decisions {
			a.people.Store(decision.By.ID, true)
		}
	}
	for _, due := range []time.Time{op.RunAt, op.Opens, op.Expires} {
		if set, isSet := a.due[op.ID]; due.After(now) && (!isSet || due.Before(set)) {
			a.due[op.ID] = due
		}
	}
	return line
}

func (a *agenda) remove(id string) (line string) {
	line = a.lineOf[id]
	delete(a.lineOf, id)
	delete(a.due, id)
	if delete(a.lines[line], id); len(a.lines[line]) == 0 {
		delete(a.lines, line)
	}
	return line
}
