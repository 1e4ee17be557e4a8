package change

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/internal/rounds"
	"example.com/watchbill/providers"
	"example.com/watchbill/store"
)

const (
	callsAtOnce  = 8
	callDeadline = 2 * time.Minute
	// shutdownGrace lets a write in flight get its answer, so that it need not be looked for.
	shutdownGrace = 5 * time.Second
	// slowestPoll is how many times the shortest interval a quiet operation waits between looks.
	slowestPoll = 5
)

// worker drives one running operation.
type worker struct {
	clusterID string
	wake      chan struct{}
	// turn holds a token while the operation is being advanced, or undone.
	turn chan struct{}
}

func (r *runner) ensureWorker(ctx context.Context, op fleet.Operation) {
	r.working.Lock()
	defer r.working.Unlock()
	if w := r.workers[op.ID]; w != nil {
		w.clusterID = op.ClusterID
		return
	}
	if r.calls[op.Connection] == nil {
		r.calls[op.Connection] = make(chan struct{}, callsAtOnce)
	}
	w, calls := &worker{op.ClusterID, make(chan struct{}, 1), make(chan struct{}, 1)}, r.calls[op.Connection]
	r.workers[op.ID] = w
	r.running.Go(func() {
		r.work(ctx, op.ID, w, calls)
		r.working.Lock()
		defer r.working.Unlock()
		delete(r.workers, op.ID)
		r.changes.Mark(op.ID) // it may have been started again while this worker was leaving
	})
}

func (s *Service) nudge(id string) {
	s.working.Lock()
	defer s.working.Unlock()
	if w := s.workers[id]; w != nil {
		rounds.Signal(w.wake)
	}
}

// keepStill keeps an operation's worker, if it has one, from advancing it until release is called.
func (s *Service) keepStill(ctx context.Context, id string) (release func(), err error) {
	s.working.Lock()
	w := s.workers[id]
	s.working.Unlock()
	if w == nil {
		return func() {}, nil
	}
	select {
	case w.turn <- struct{}{}:
		return func() { <-w.turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *Service) work(ctx context.Context, id string, w *worker, calls chan struct{}) {
	for quiet := 1; ctx.Err() == nil; quiet = min(quiet+1, slowestPoll) {
		calls <- struct{}{}
		w.turn <- struct{}{}
		turn, err := s.advance(ctx, id)
		<-w.turn
		<-calls
		if errors.Is(err, errMoved) {
			return
		}
		if err != nil {
			s.log.ErrorContext(ctx, "cannot record an operation's progress", "operation", id, "error", err)
		}
		if turn.isNews {
			quiet = 1
		}
		// Only following is hurried by a change in the mirror: looks for a lost write must be spread out.
		atLeast, hurry := max(turn.wait, s.poll), w.wake
		if turn.isFollowing {
			atLeast = s.poll / 4
		}
		rounds.Sleep(ctx, atLeast, nil)
		rounds.Sleep(ctx, s.poll*time.Duration(quiet)-atLeast, hurry)
	}
}

// turn is what one call of advance came to.
type turn struct {
	wait                time.Duration
	isNews, isFollowing bool
}

// advance takes the operation as far as it can go now, starting from what is on disk. It gives errMoved once that has ended.
func (s *Service) advance(stopping context.Context, id string) (t turn, err error) {
	defer func() {
		// A provider's odd answer must not take the console down, again at each restart.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	op, err := s.store.Operation(stopping, fleet.Everything, id)
	if err != nil {
		return t, err
	}
	if op.State != fleet.StateRunning || stopping.Err() != nil {
		return t, errMoved
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(stopping), callDeadline)
	defer cancel()
	defer context.AfterFunc(stopping, func() { time.AfterFunc(shutdownGrace, cancel) })()

	var progress fleet.Progress
	progress, t.wait = s.drive(ctx, &op)
	if isRepairBetweenSteps(op) {
		progress.Controls = []fleet.Control{fleet.Cancel}
	}
	t.isFollowing = op.Run.Step == len(op.Plan.Steps)
	if t.isNews, err = s.report(ctx, op, progress); t.isNews {
		if cluster, err := s.store.Cluster(ctx, fleet.Everything, op.ClusterID); err == nil {
			s.mirror.Refresh(cluster)
		}
	}
	if err == nil && progress.State != fleet.StateRunning {
		err = errMoved
	}
	return t, err
}

func (s *Service) drive(ctx context.Context, op *fleet.Operation) (fleet.Progress, time.Duration) {
	connection, err := s.connection(op.Connection, op.Team)
	if err != nil {
		return abandoned(op.Run, "Its connection is no longer in the config."), 0
	}
	plan, values := *op.Plan, op.Plan.Values
	if op.Run.Step < len(plan.Steps) {
		sealed, err := s.store.OperationSecrets(ctx, op.ID)
		if err != nil {
			return fleet.Progress{State: fleet.StateRunning, Message: err.Error()}, 0
		}
		if sealed != nil {
			if plan, values, err = s.unseal(plan, sealed); err != nil {
				return abandoned(op.Run, "Its secrets cannot be read with the present encryption key."), 0
			}
		}
	}
	return providers.Driver{
		Provider: connection.Provider,
		Job:      s.job(op, &plan),
		Verify:   func(ctx context.Context) error { return s.verify(ctx, *op, plan, values) },
		Save: func() error {
			_, err := s.update(ctx, fleet.Everything, op.ID, func(tx *store.Tx, stored *fleet.Operation) error {
				return s.keepRun(ctx, tx, stored, op.Run)
			})
			return err
		},
	}.Advance(ctx)
}

// job is the operation as its provider sees it.
func (s *Service) job(op *fleet.Operation, plan *fleet.Plan) providers.Job {
	return providers.Job{Plan: plan, Run: &op.Run, IsTaken: func(ctx context.Context, task string) (bool, error) {
		if slices.Contains(op.Run.Tasks, task) {
			return false, nil
		}
		return s.store.IsOwnTask(ctx, s.store.ActivityID(op.Connection, task))
	}}
}

func abandoned(run fleet.Run, why string) fleet.Progress {
	if run.HasSent() {
		return fleet.Progress{State: fleet.StateUnknown, Message: why}
	}
	return fleet.Progress{State: fleet.StateOutdated, Message: why + " Nothing was sent."}
}

// keepRun fails if the operation was cancelled meanwhile, which is what keeps its next step from being sent.
func (s *Service) keepRun(ctx context.Context, tx *store.Tx, op *fleet.Operation, run fleet.Run) error {
	if op.State != fleet.StateRunning {
		return errMoved
	}
	isNewCluster := run.CreatedUID != "" && run.CreatedUID != op.Run.CreatedUID
	if op.Run = run; !isNewCluster {
		return nil
	}
	op.ClusterID, op.ClusterName = s.store.ClusterID(op.Connection, run.CreatedUID), op.Plan.ClusterName
	if op.Plan.Creates != nil {
		op.ClusterName = op.Plan.Creates.Name
	}
	if op.Holds != nil {
		op.Holds = &fleet.Hold{Cluster: op.ClusterID}
	}
	if op.Team == "" {
		return nil
	}
	return s.mirror.Claim(ctx, tx, op.ClusterID, op.Team)
}

var errNoNews = errors.New("nothing has changed")

func (s *Service) report(ctx context.Context, latest fleet.Operation, progress fleet.Progress) (isNews bool, err error) {
	_, err = s.update(ctx, fleet.Everything, latest.ID, func(tx *store.Tx, op *fleet.Operation) error {
		before := fingerprint(op)
		if err := s.keepRun(ctx, tx, op, latest.Run); err != nil {
			return err
		}
		op.Progress, op.Attention = progress, progress.Attention || tx.Now.After(op.Deadline)
		if progress.State != fleet.StateRunning {
			end(tx, op, progress.State, progress.Message)
			return audit(ctx, tx, fleet.Watchbill, "end", op, fmt.Sprintf("%s ended %s.", name(op), op.State), progress.Message)
		}
		if fingerprint(op) == before {
			return errNoNews
		}
		return nil
	})
	if errors.Is(err, errNoNews) {
		return false, nil
	}
	return err == nil, err
}

func fingerprint(op *fleet.Operation) string {
	return string(providers.JSON([]any{op.Run, op.Progress, op.Attention}))
}
