package change

import (
	"cmp"
	"context"
	"errors"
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
	agenda  *agenda
	// swept is when every operation was last looked at.
	swept   time.Time
	running sync.WaitGroup
}

// Run carries operations to their ends until ctx does, and resumes those that an earlier process left.
func (s *Service) Run(ctx context.Context) {
	r := &runner{Service: s, changes: rounds.NewChanges(), agenda: newAgenda()}
	defer s.store.Subscribe(r.hear)()
	defer r.running.Wait()
	r.running.Go(func() {
		if err := s.store.EncryptPlans(ctx); err != nil {
			s.log.ErrorContext(ctx, "cannot encrypt older plans; will try again at the next start", "error", err)
		}
	})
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
		case fleet.TopicAccess:
			if event.ID == "" || r.agenda.concerns(event.ID) {
				r.changes.Mark("")
			}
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
	d := dispatcher{runner: r, now: now, rules: rulebook{}, rights: cachedRights(r.rightsOf), holders: map[string][]fleet.Operation{}}
	for _, op := range unsettled {
		if op.Holds != nil && !op.Released && (op.State == fleet.StateRunning || op.State == fleet.StateUnknown) {
			d.holders[lineOf(op)] = append(d.holders[lineOf(op)], op)
		}
	}
	for _, op := range unsettled {
		if op.State.IsOpen() {
			err = errors.Join(err, d.noteRights(ctx, op), d.dispatch(ctx, op))
		}
	}
	return err
}

// dispatcher is the state of one call of dispatch.
type dispatcher struct {
	*runner
	now    time.Time
	rules  rulebook
	rights rightsFunc
	// holders are the operations that are ahead in each line.
	holders map[string][]fleet.Operation
}

func (d dispatcher) dispatch(ctx context.Context, op fleet.Operation) error {
	hasExpired := !op.Expires.IsZero() && !op.Expires.After(d.now)
	switch {
	case hasExpired && (!op.HasStarted || op.Kind == fleet.KindActivity):
		return d.move(ctx, op, expire)
	case op.Kind == fleet.KindActivity, op.State == fleet.StatePendingApproval, op.Queued:
		return nil
	case op.State == fleet.StateScheduled && op.RunAt.After(d.now):
		return d.holdBack(ctx, op, waitForTime(&op))
	case op.Kind == fleet.KindRollout:
		return d.advanceRollout(ctx, op.ID)
	case op.HasStarted:
		d.ensureWorker(ctx, op)
		return nil
	}
	return d.startOrHold(ctx, op)
}

// startOrHold starts an operation that is due, unless a window, a freeze, another operation or the write stop holds it back.
func (d dispatcher) startOrHold(ctx context.Context, op fleet.Operation) error {
	opening, err := d.opening(ctx, d.rules, op)
	switch {
	case err != nil:
		return err
	case opening.Reason != "":
		return d.holdBack(ctx, op, waitForOpening(opening))
	case op.State == fleet.StateRunning:
		d.ensureWorker(ctx, op)
		return nil
	}
	ahead := d.holders[lineOf(op)]
	d.holders[lineOf(op)] = append(ahead, op) // waiting ones keep their place in the line too
	for _, holder := range ahead {
		if op.Holds.Overlaps(holder.Holds) {
			return d.holdBack(ctx, op, waitForOperation(&op, &holder))
		}
	}
	if d.isWriteStopped(op) {
		return d.holdBack(ctx, op, waitForWrites)
	}
	return d.move(ctx, op, func(_ context.Context, tx *store.Tx, op *fleet.Operation) error {
		wait{}.applyTo(op)
		op.State, op.Started = fleet.StateRunning, tx.Now
		op.Deadline = tx.Now.Add(cmp.Or(op.Plan.Deadline, defaultDeadline))
		return nil
	})
}

func (s *Service) isWriteStopped(op fleet.Operation) bool {
	return s.store.WriteStop() != nil && op.Kind != fleet.KindPolicy
}

// move changes an operation unless a person has got there first.
func (s *Service) move(ctx context.Context, seen fleet.Operation, change func(context.Context, *store.Tx, *fleet.Operation) error) error {
	_, err := s.update(ctx, fleet.Everything, seen.ID, func(tx *store.Tx, op *fleet.Operation) error {
		if op.State != seen.State || op.HasStarted != seen.HasStarted || op.Emergency != seen.Emergency {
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
	case op.Kind == fleet.KindActivity:
		end(tx, op, fleet.StateUnknown, "The provider has stopped reporting on it.")
		return nil
	case op.State == fleet.StatePendingApproval:
		end(tx, op, fleet.StateExpired, "Nobody decided on it in time.")
	default:
		end(tx, op, fleet.StateExpired, "It could not start in time, so nothing was sent.")
	}
	return audit(ctx, tx, fleet.Watchbill, "expire", op, name(op)+" expired.", nil)
}
