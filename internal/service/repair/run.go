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
	// clustersAtOnce bounds a transaction, so that a storm never keeps a person's decision waiting long.
	clustersAtOnce = 25
	// shortestRest gathers a burst of events into one round.
	shortestRest = 20 * time.Millisecond
)

// loop is the state of Run.
type loop struct {
	*Service
	changes *reconcile.Queue
	due     reconcile.Timers
	// counts is the one that the repairs were last assessed against.
	counts  store.OpenRepairCounts
	wasFull bool

	background sync.WaitGroup
	slots      chan struct{}
	busy       sync.Map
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
	defer l.background.Wait()
	l.background.Go(func() { s.watchGates(ctx) })
	s.repeat(ctx, l.changes, shortestRest, l.round)
}

func (s *Service) repeat(
	ctx context.Context, changes *reconcile.Queue, leastRest time.Duration, round func(context.Context) (time.Duration, error),
) {
	changes.Run(ctx, leastRest, round, func(err error) { s.log.ErrorContext(ctx, "cannot bring repairs up to date", "error", err) })
}

func (l *loop) round(ctx context.Context) (time.Duration, error) {
	clusters, err := l.touched(ctx)
	if err != nil {
		return 0, err
	}
	for batch := range slices.Chunk(clusters, clustersAtOnce) {
		if err := l.reconcileAll(ctx, batch); err != nil || ctx.Err() != nil {
			return 0, err
		}
	}
	return l.due.Wait(l.store.Now()), nil
}

// touched lists the clusters with faults or repairs for which something may have changed.
func (l *loop) touched(ctx context.Context) (clusters []string, err error) {
	changed, all := l.changes.Take()
	l.due.PopDue(l.store.Now(), changed)
	withProblems, err := l.withProblems(ctx, changed, all)
	// Most changes in a fleet are to clusters that are well, and must not cost a count of all repairs.
	isCounted := func(id string) bool { return changed[id] }
	if err != nil || !all && len(withProblems) == 0 && !slices.ContainsFunc(l.counts.Clusters, isCounted) {
		return nil, err
	}
	counts, err := l.store.OpenRepairCounts(ctx)
	if err != nil {
		return nil, err
	}
	limits, err := l.store.FleetLimits(ctx)
	if err != nil {
		return nil, err
	}
	for zone, failures := range counts.Failing {
		if !slices.Equal(failures, l.counts.Failing[zone]) {
			for _, failure := range failures {
				changed[failure.Cluster] = true
			}
		}
	}
	isFull := counts.Running >= limits.MaxInFlight
	all, hasRoom := all || isFull != l.wasFull, counts.Running < l.counts.Running
	l.counts, l.wasFull = counts, isFull

	taken := map[string]bool{}
	for _, id := range slices.Concat(counts.Clusters, withProblems) {
		if !taken[id] && (all || changed[id] || hasRoom && counts.Queued[id]) {
			taken[id], clusters = true, append(clusters, id)
		}
	}
	return clusters, nil
}

func (l *loop) withProblems(ctx context.Context, changed map[string]bool, all bool) ([]string, error) {
	switch {
	case all:
		return l.store.Cache.ClustersWithFaults(ctx)
	case len(changed) == 0:
		return nil, nil
	}
	return l.store.ClustersInRepair(ctx, slices.Collect(maps.Keys(changed)))
}

func (l *loop) reconcileAll(ctx context.Context, clusters []string) error {
	states := make([]*clusterState, len(clusters))
	err := l.store.Write(ctx, func(tx *store.Tx) error {
		shared, err := l.loadFleetState(ctx, tx)
		for i := 0; i < len(clusters) && err == nil; i++ {
			states[i], err = l.reconcile(ctx, tx, shared, clusters[i], nil)
		}
		return err
	})
	if err != nil {
		return err
	}
	for i, cs := range states {
		delete(l.due, clusters[i])
		if !cs.due.IsZero() {
			l.due[clusters[i]] = cs.due
		}
		for _, r := range cs.toWithdraw {
			l.runAsync(ctx, r, "withdraw", func() error { return l.change.Withdraw(ctx, r.Operation) })
		}
		for _, r := range cs.toApprove {
			l.runAsync(ctx, r, "approve", func() error { return l.approveByPolicy(ctx, *r) })
		}
	}
	return nil
}

// runAsync calls a provider for a repair without holding up the loop, once at a time and not again too soon.
func (l *loop) runAsync(ctx context.Context, r *repairs.Repair, what string, call func() error) {
	key := what + " " + r.ID
	if _, isBusy := l.busy.LoadOrStore(key, true); isBusy {
		return
	}
	l.background.Go(func() {
		l.slots <- struct{}{}
		err := call()
		<-l.slots
		if err != nil && apperr.CodeOf(err) != apperr.Conflict && ctx.Err() == nil {
			l.log.WarnContext(ctx, "cannot "+what+" a repair; will try again", "repair", r.ID, "error", err)
		}
		reconcile.Sleep(ctx, min(l.stablePeriod, reconcile.ResyncPeriod)/3, nil)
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
