package change

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/store"
)

// errMoved stops a write that was decided on an operation as it no longer is.
var errMoved = errors.New("the operation has moved on")

// idleRound bounds how late a time is noticed if the clock jumps.
const idleRound = 30 * time.Second

// Run carries operations to their ends until ctx does, and resumes those that an earlier process left.
func (s *Service) Run(ctx context.Context) {
	wake := make(chan struct{}, 1)
	defer s.store.Subscribe(func(events []fleet.Event) { s.hear(events, wake) })()
	var workers sync.WaitGroup
	defer workers.Wait()

	var pruned time.Time
	for {
		next, err := s.dispatch(ctx, &workers)
		if now := s.store.Now(); err == nil && now.Sub(pruned).Abs() > time.Minute {
			pruned, err = now, s.store.Write(ctx, func(tx *store.Tx) error { return tx.PrunePlans(ctx) })
		}
		if err != nil {
			s.log.ErrorContext(ctx, "cannot move operations on", "error", err)
			next = s.poll
		}
		select {
		case <-ctx.Done():
			return
		case <-wake:
		case <-time.After(next):
		}
	}
}

func (s *Service) hear(events []fleet.Event, wake chan struct{}) {
	s.working.Lock()
	defer s.working.Unlock()
	changed := map[string]bool{}
	for _, event := range events {
		switch event.Topic {
		case fleet.TopicOperation, fleet.TopicPolicy:
			signal(wake)
		case fleet.TopicCluster, fleet.TopicParts:
			if len(s.workers) > 0 {
				changed[event.Cluster] = true
			}
		}
	}
	for _, w := range s.workers {
		if changed[w.clusterID] {
			signal(w.wake)
		}
	}
}

func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// dispatch expires, queues and starts what is due, and says how soon the next thing is.
func (s *Service) dispatch(ctx context.Context, workers *sync.WaitGroup) (next time.Duration, err error) {
	unsettled, err := s.store.UnsettledOperations(ctx)
	now, next := s.store.Now(), idleRound
	var holders []fleet.Operation
	for _, op := range unsettled {
		if op.Holds != nil && !op.Released && (op.State == fleet.StateRunning || op.State == fleet.StateUnknown) {
			holders = append(holders, op)
		}
	}
	for _, op := range unsettled {
		for _, due := range []time.Time{op.RunAt, op.Opens, op.Expires} {
			if due.After(now) {
				next = min(next, due.Sub(now)+time.Millisecond)
			}
		}
		switch {
		case op.State.IsOpen() && !op.Run.HasSent() && !op.Expires.IsZero() && now.After(op.Expires):
			err = errors.Join(err, s.move(ctx, op, expire))
		case op.Queued, op.Origin != fleet.FromRequest && op.Origin != fleet.FromRepair:
		case op.State == fleet.StateRunning && op.Run.HasSent():
			s.ensureWorker(ctx, workers, op)
		case op.State == fleet.StateRunning, op.State == fleet.StateScheduled && !op.RunAt.After(now):
			isHeld, holdErr := s.holdForCalendar(ctx, op)
			switch err = errors.Join(err, holdErr); {
			case isHeld || holdErr != nil:
			case op.State == fleet.StateRunning:
				s.ensureWorker(ctx, workers, op)
			default:
				err = errors.Join(err, s.startOrQueue(ctx, op, holders))
				holders = append(holders, op) // waiting ones keep their place in the line too
			}
		}
	}
	return next, err
}

// move changes an operation unless a person has got there first.
func (s *Service) move(ctx context.Context, seen fleet.Operation, change func(context.Context, *store.Tx, *fleet.Operation) error) error {
	_, err := s.update(ctx, fleet.Everything, seen.ID, func(tx *store.Tx, op *fleet.Operation) error {
		if op.State != seen.State || op.Run.HasSent() != seen.Run.HasSent() {
			return errMoved
		}
		return change(ctx, tx, op)
	})
	if errors.Is(err, errMoved) || errors.Is(err, fleet.ErrNotFound) {
		return nil
	}
	return err
}

func expire(ctx context.Context, tx *store.Tx, op *fleet.Operation) error {
	switch {
	case op.Plan == nil:
		end(tx, op, fleet.StateUnknown, "The provider has stopped reporting on it.")
		return nil
	case op.State == fleet.StatePendingApproval:
		end(tx, op, fleet.StateExpired, "Nobody decided on it in time.")
	default:
		end(tx, op, fleet.StateExpired, "It could not start in time, so nothing was sent.")
	}
	return audit(ctx, tx, fleet.Watchbill, "expire", op, name(op)+" expired.", nil)
}

// holdForCalendar keeps back an operation that has sent nothing, while a window or freeze forbids it.
func (s *Service) holdForCalendar(ctx context.Context, op fleet.Operation) (isHeld bool, err error) {
	opening, err := s.opening(ctx, op)
	isHeld = opening.Why != ""
	if err != nil || !isHeld || op.State == fleet.StateScheduled && op.Opens.Equal(opening.At) && op.Progress.Message == heldMessage(opening) {
		return isHeld, err
	}
	return true, s.move(ctx, op, func(_ context.Context, _ *store.Tx, op *fleet.Operation) error {
		holdUntil(op, opening)
		return nil
	})
}

func (s *Service) startOrQueue(ctx context.Context, op fleet.Operation, holders []fleet.Operation) error {
	var waitsFor, why string
	if i := slices.IndexFunc(holders, func(holder fleet.Operation) bool { return op.Holds.Overlaps(holder.Holds) }); i >= 0 {
		why = "Waiting for another change to this cluster."
		if holders[i].Team == op.Team {
			waitsFor, why = holders[i].ID, "Waiting for “"+holders[i].Title+"” to end."
		}
	} else if s.store.WriteStop() != nil && op.Connection != fleet.Builtin {
		why = "Waiting, because an operator has stopped all writes."
	}
	if why != "" && why == op.Progress.Message && waitsFor == op.WaitsFor {
		return nil
	}
	return s.move(ctx, op, func(_ context.Context, tx *store.Tx, op *fleet.Operation) error {
		if op.WaitsFor, op.Progress.Message, op.Opens = waitsFor, why, (time.Time{}); why == "" {
			op.State, op.Started = fleet.StateRunning, tx.Now
			op.Deadline = tx.Now.Add(cmp.Or(op.Plan.Deadline, defaultDeadline))
			if len(op.Plan.Steps) == 0 {
				op.Expires = time.Time{} // it only waits for someone else's write, such as a commit to Git
			}
		}
		return nil
	})
}
