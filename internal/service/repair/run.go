package repair

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/pubsub"
	"example.com/watchbill/internal/model/repairs"
	"example.com/watchbill/internal/platform/reconcile"
	"example.com/watchbill/store"
)

const (
	// wardsAtOnce bounds a transaction, so that a storm never keeps a person's decision waiting long.
	wardsAtOnce = 25
	// shortestRest gathers a burst of events into one round.
	shortestRest = 20 * time.Millisecond
)

// loop is the state of Run.
type loop struct {
	*Service
	changes *reconcile.Queue
	due     reconcile.Timers
	// census is the one that the repairs were last assessed against.
	census  store.OpenRepairCounts
	wasFull bool

	errands sync.WaitGroup
	slots   chan struct{}
	busy    sync.Map
}

// Run raises, holds, admits and closes repairs until ctx ends.
func (s *Service) Run(ctx context.Context) {
	l := &loop{Service: s, changes: reconcile.NewQueue(), due: reconcile.Timers{}, slots: make(chan struct{}, callsAtOnce)}
	defer s.store.Subscribe(func(events []pubsub.Event) {
		for _, event := range events {
			isWide := event.Topic == pubsub.TopicConnection || event.Topic == pubsub.TopicPolicy
			if isWide || event.Cluster != "" {
				l.changes.Mark(event.Cluster)
			}
		}
	})()
	defer l.errands.Wait()
	l.errands.Go(func() { s.watchGates(ctx) })
	s.repeat(ctx, l.changes, shortestRest, l.round)
}

func (s *Service) repeat(ctx context.Context, changes *reconcile.Queue, leastRest time.Duration, round func(context.Context) (time.Duration, error)) {
	changes.Run(ctx, leastRest, round, func(err error) { s.log.ErrorContext(ctx, "cannot bring repairs up to date", "error", err) })
}

func (l *loop) round(ctx context.Context) (time.Duration, error) {
	clusters, err := l.touched(ctx)
	if err != nil {
		return 0, err
	}
	for batch := range slices.Chunk(clusters, wardsAtOnce) {
		if err := l.tendAll(ctx, batch); err != nil || ctx.Err() != nil {
			return 0, err
		}
	}
	return l.due.Wait(l.store.Now()), nil
}

// touched lists the clusters with faults or repairs for which something may have changed.
func (l *loop) touched(ctx context.Context) (clusters []string, err error) {
	changed, all := l.changes.Take()
	l.due.PopDue(l.store.Now(), changed)
	troubled, err := l.troubled(ctx, changed, all)
	// Most changes in a fleet are to clusters that are well, and must not cost a census.
	isCounted := func(id string) bool { return changed[id] }
	if err != nil || !all && len(troubled) == 0 && !slices.ContainsFunc(l.census.Clusters, isCounted) {
		return nil, err
	}
	census, err := l.store.OpenRepairCounts(ctx)
	if err != nil {
		return nil, err
	}
	limits, err := l.store.FleetLimits(ctx)
	if err != nil {
		return nil, err
	}
	for zone, failures := range census.Failing {
		if !slices.Equal(failures, l.census.Failing[zone]) {
			for _, failure := range failures {
				changed[failure.Cluster] = true
			}
		}
	}
	isFull := census.Running >= limits.MaxInFlight
	all, hasRoom := all || isFull != l.wasFull, census.Running < l.census.Running
	l.census, l.wasFull = census, isFull

	taken := map[string]bool{}
	for _, id := range slices.Concat(census.Clusters, troubled) {
		if !taken[id] && (all || changed[id] || hasRoom && census.Queued[id]) {
			taken[id], clusters = true, append(clusters, id)
		}
	}
	return clusters, nil
}

func (l *loop) troubled(ctx context.Context, changed map[string]bool, all bool) ([]string, error) {
	switch {
	case all:
		return l.store.Cache.ClustersWithFaults(ctx)
	case len(changed) == 0:
		return nil, nil
	}
	return l.store.ClustersInRepair(ctx, slices.Collect(maps.Keys(changed)))
}

func (l *loop) tendAll(ctx context.Context, clusters []string) error {
	wards := make([]*ward, len(clusters))
	err := l.store.Write(ctx, func(tx *store.Tx) error {
		around, err := l.survey(ctx, tx)
		for i := 0; i < len(clusters) && err == nil; i++ {
			wards[i], err = l.tend(ctx, tx, around, clusters[i], nil)
		}
		return err
	})
	if err != nil {
		return err
	}
	for i, w := range wards {
		if delete(l.due, clusters[i]); !w.due.IsZero() {
			l.due[clusters[i]] = w.due
		}
		for _, r := range w.toRecall {
			l.errand(ctx, r, "withdraw", func() error { return l.change.Withdraw(ctx, r.Operation) })
		}
		for _, r := range w.toApprove {
			l.errand(ctx, r, "approve", func() error { return l.approveByPolicy(ctx, *r) })
		}
	}
	return nil
}

// errand calls a provider for a repair without holding up the loop, once at a time and not again too soon.
func (l *loop) errand(ctx context.Context, r *repairs.Repair, what string, call func() error) {
	key := what + " " + r.ID
	if _, isBusy := l.busy.LoadOrStore(key, true); isBusy {
		return
	}
	l.errands.Go(func() {
		l.slots <- struct{}{}
		err := call()
		<-l.slots
		if err != nil && apperr.CodeOf(err) != apperr.Conflict && ctx.Err() == nil {
			l.log.WarnContext(ctx, "cannot "+what+" a repair; will try again", "repair", r.ID, "error", err)
		}
		reconcile.Sleep(ctx, min(l.steady, reconcile.ResyncPeriod)/3, nil)
		l.busy.Delete(key)
		l.changes.Mark(r.ClusterID)
	})
}

func (s *Service) approveByPolicy(ctx context.Context, seen repairs.Repair) error {
	permit := func(r *repairs.Repair) error {
		if r.State != ops.StatePendingApproval || r.AutomaticAt.IsZero() || r.AutomaticAt.After(s.store.Now()) || len(r.Holds) > 0 {
			return errChanged
		}
		return nil
	}
	// It may have waited behind others, which have since taken the turns.
	seen, err := s.store.Repair(ctx, auth.Everything, seen.ID)
	if err == nil {
		err = permit(&seen)
	}
	if err == nil {
		_, err = s.approve(ctx, auth.Watchbill, seen, Act{Reason: "The policy approves automatically, and nobody objected."}, permit)
	}
	return err
}
