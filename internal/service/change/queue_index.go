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

// queueIndex knows which unsettled operations can wait for each other, so that a change to one has only those read again.
type queueIndex struct {
	// keyOf has each operation's lock key, and byKey the ids of the operations that share one.
	keyOf map[string]string
	byKey map[string]map[string]bool
	due   reconcile.Timers
	// people has the ids of those on whose rights an operation that has not started rests. Events read it.
	people sync.Map
}

func newQueueIndex() *queueIndex {
	return &queueIndex{keyOf: map[string]string{}, byKey: map[string]map[string]bool{}, due: reconcile.Timers{}}
}

func (a *queueIndex) concerns(personID string) bool {
	_, isKnown := a.people.Load(personID)
	return isKnown
}

// lockKey names the queue in which an operation waits for its lock. One that locks nothing has a queue to itself.
func lockKey(op ops.Operation) string {
	if op.Lock == nil {
		return op.ID
	}
	return op.Lock.Cluster
}

// readAll starts afresh, and lists every unsettled operation, oldest first.
func (a *queueIndex) readAll(ctx context.Context, s *store.Store, now time.Time) ([]ops.Operation, error) {
	clear(a.keyOf)
	clear(a.byKey)
	clear(a.due)
	a.people.Clear()
	unsettled, err := s.UnsettledOperations(ctx)
	for _, op := range unsettled {
		a.add(op, now)
	}
	return unsettled, err
}

// readChanged lists, oldest first, the whole of each queue that a changed or due operation is in or has left.
func (a *queueIndex) readChanged(ctx context.Context, s *store.Store, now time.Time, ids map[string]bool) ([]ops.Operation, error) {
	a.due.PopDue(now, ids)
	// A queue is learned from what is read, so the reading is repeated until it brings no new one.
	for len(ids) > 0 {
		unsettled, err := s.UnsettledAmong(ctx, slices.Collect(maps.Keys(ids)))
		if err != nil {
			return nil, err
		}
		known, byKey := len(ids), map[string]bool{}
		for id := range ids {
			byKey[a.remove(id)] = true
		}
		for _, op := range unsettled {
			byKey[a.add(op, now)] = true
		}
		for key := range byKey {
			maps.Copy(ids, a.byKey[key])
		}
		if len(ids) == known {
			return unsettled, nil
		}
	}
	return nil, nil
}

func (a *queueIndex) add(op ops.Operation, now time.Time) (key string) {
	key = lockKey(op)
	if a.byKey[key] == nil {
		a.byKey[key] = map[string]bool{}
	}
	a.keyOf[op.ID], a.byKey[key][op.ID] = key, true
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
	return key
}

func (a *queueIndex) remove(id string) (key string) {
	key = a.keyOf[id]
	delete(a.keyOf, id)
	delete(a.due, id)
	delete(a.byKey[key], id)
	if len(a.byKey[key]) == 0 {
		delete(a.byKey, key)
	}
	return key
}
