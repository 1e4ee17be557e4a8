package change

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/internal/rounds"
	"example.com/watchbill/store"
)

// errMoved stops a write that was decided on an operation as it no longer is.
var errMoved = errors.New("the operation has moved on")

// runner is the state of Run.
type runner struct {
	*Service
	changes *rounds.Changes
	agenda  agenda
	// swept is when every operation was last looked at.
	swept   time.Time
	running sync.WaitGroup
}

// Run carries operations to their ends until ctx does, and resumes those that an earlier process left.
func (s *Service) Run(ctx context.Context) {
	r := &runner{Service: s, changes: rounds.NewChanges()}
	defer s.store.Subscribe(r.hear)()
	defer r.running.Wait()
	r.changes.Repeat(ctx, 0, r.round, func(err error) { s.log.ErrorContext(ctx, "cannot move operations on", "error", err) })
}

func (r *runner) hear(events []fleet.Event) {
	r.working.Lock()
	defer r.working.Unlock()
	changed := map[string]bool{}
	for _, event := range events {
		switch event.Topic {
		case fleet.TopicOperation:
			r.changes.Mark(event.ID)
		case fleet.TopicPolicy:
			r.changes.Mark("")
		case fleet.TopicCluster, fleet.TopicParts:
			if len(r.workers) > 0 {
				changed[event.Cluster] = true
			}
		}
	}
	if len(changed) == 0 {
		return
	}
	for _, w := range r.workers {
		if changed[w.clusterID] {
			rounds.Signal(w.wake)
		}
	}
}

// round looks at what has changed or is due, and says how soon the next thing is. Now and then it looks
// at everything, since no event says that a freeze has begun or that the clock has jumped.
func (r *runner) round(ctx context.Context) (_ time.Duration, err error) {
	var unsettled []fleet.Operation
	now := r.store.Now()
	if changed, all := r.changes.Take(); all || time.Since(r.swept) >= rounds.Idle {
		r.swept = time.Now()
		unsettled, err = r.agenda.readAll(ctx, r.store, now)
		err = errors.Join(err, r.store.Write(ctx, func(tx *store.Tx) error { return tx.PrunePlans(ctx) }))
	} else {
		unsettled, err = r.agenda.readLines(ctx, r.store, now, changed)
	}
	err = errors.Join(err, r.dispatch(ctx, unsettled, now))
	return min(r.agenda.due.Wait(r.store.Now()), rounds.Idle-time.Since(r.swept)), err
}

// dispatch expires, queues and starts what is due among whole lines of operations.
func (r *runner) dispatch(ctx context.Context, unsettled []fleet.Operation, now time.Time) (err error) {
	holders, rules := map[string][]fleet.Operation{}, rulebook{}
	for _, op := range unsettled {
		if op.Holds != nil && !op.Released && (op.State == fleet.StateRunning || op.State == fleet.StateUnknown) {
			holders[lineOf(op)] = append(holders[lineOf(op)], op)
		}
	}
	for _, op := range unsettled {
		switch line := lineOf(op); {
		case op.State.IsOpen() && !op.Run.HasSent() && !op.Expires.IsZero() && !op.Expires.After(now):
			err = errors.Join(err, r.move(ctx, op, expire))
		case op.Queued, op.Origin != fleet.FromRequest && op.Origin != fleet.FromRepair:
		case op.State == fleet.StateRunning && op.Run.HasSent():
			r.ensureWorker(ctx, op)
		case op.State == fleet.StateRunning, op.State == fleet.StateScheduled && !op.RunAt.After(now):
			isHeld, holdErr := r.holdForCalendar(ctx, rules, op)
			switch err = errors.Join(err, holdErr); {
			case isHeld || holdErr != nil:
			case op.State == fleet.StateRunning:
				r.ensureWorker(ctx, op)
			default:
				err = errors.Join(err, r.startOrQueue(ctx, op, holders[line]))
				holders[line] = append(holders[line], op) // waiting ones keep their place in the line too
			}
		}
	}
	return err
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
func (s *Service) holdForCalendar(ctx context.Context, rules rulebook, op fleet.Operation) (isHeld bool, err error) {
	opening, err := s.opening(ctx, rules, op)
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
