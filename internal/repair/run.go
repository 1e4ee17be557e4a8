package repair

import (
	"context"
	"slices"
	"sync"
	"time"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/store"
)

const (
	// wardsAtOnce bounds a transaction, so that a storm never keeps a person's decision waiting long.
	wardsAtOnce = 25
	// shortestRest gathers a burst of events into one round.
	shortestRest = 20 * time.Millisecond
	// idleRound bounds how late a time is noticed if the clock jumps.
	idleRound = 30 * time.Second
)

// changes collects the clusters that events have touched.
type changes struct {
	mu       sync.Mutex
	clusters map[string]bool
	all      bool
	wake     chan struct{}
}

func newChanges() *changes {
	return &changes{clusters: map[string]bool{}, all: true, wake: make(chan struct{}, 1)}
}

// mark notes a cluster, or with no id all of them.
func (c *changes) mark(clusterID string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clusters[clusterID], c.all = true, c.all || clusterID == ""
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *changes) take() (clusters map[string]bool, all bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	clusters, all = c.clusters, c.all
	c.clusters, c.all = map[string]bool{}, false
	return clusters, all
}

// repeat calls round after each change, and when the wait that it returns is over, until ctx ends.
// It rests for twice as long as it worked, which leaves most of a core to the pages.
func (s *Service) repeat(ctx context.Context, c *changes, leastRest time.Duration, round func(context.Context) (time.Duration, error)) {
	for ctx.Err() == nil {
		began := time.Now()
		next, err := round(ctx)
		rest := max(leastRest, 2*time.Since(began))
		if err != nil && ctx.Err() == nil {
			s.log.ErrorContext(ctx, "cannot bring repairs up to date", "error", err)
			rest = max(rest, time.Second)
			c.mark("")
		}
		sleep(ctx, min(rest, idleRound), nil)
		sleep(ctx, next-rest, c.wake)
	}
}

func sleep(ctx context.Context, length time.Duration, wake <-chan struct{}) {
	select {
	case <-time.After(length):
	case <-wake:
	case <-ctx.Done():
	}
}

// loop is the state of Run.
type loop struct {
	*Service
	changes *changes
	due     alarms
	// census is the one that the repairs were last assessed against.
	census  store.RepairCensus
	wasFull bool

	errands sync.WaitGroup
	slots   chan struct{}
	busy    sync.Map
}

// Run raises, holds, admits and closes repairs until ctx ends.
func (s *Service) Run(ctx context.Context) {
	l := &loop{Service: s, changes: newChanges(), due: alarms{}, slots: make(chan struct{}, callsAtOnce)}
	defer s.store.Subscribe(func(events []fleet.Event) {
		for _, event := range events {
			isWide := event.Topic == fleet.TopicConnection || event.Topic == fleet.TopicPolicy
			if isWide || event.Cluster != "" {
				l.changes.mark(event.Cluster)
			}
		}
	})()
	defer l.errands.Wait()
	l.errands.Go(func() { s.watchGates(ctx) })
	s.repeat(ctx, l.changes, shortestRest, l.round)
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
	return l.due.wait(l.store.Now()), nil
}

// alarms holds when clusters must be looked at again, even if nothing changes.
type alarms map[string]time.Time

// ring moves those that are due into changed.
func (a alarms) ring(now time.Time, changed map[string]bool) {
	for id, due := range a {
		if !due.After(now) {
			changed[id] = true
			delete(a, id)
		}
	}
}

// wait says how long it is until the next.
func (a alarms) wait(now time.Time) time.Duration {
	next := idleRound
	for _, due := range a {
		next = min(next, due.Sub(now)+time.Millisecond)
	}
	return next
}

// touched lists the clusters with faults or repairs for which something may have changed.
func (l *loop) touched(ctx context.Context) (clusters []string, err error) {
	changed, all := l.changes.take()
	census, err := l.store.RepairCensus(ctx)
	if err != nil {
		return nil, err
	}
	limits, err := l.store.FleetLimits(ctx)
	if err != nil {
		return nil, err
	}
	faulty, err := l.store.ClustersWithFaults(ctx)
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
	l.due.ring(l.store.Now(), changed)
	isFull := census.Running >= limits.MaxInFlight
	all, hasRoom := all || isFull != l.wasFull, census.Running < l.census.Running
	l.census, l.wasFull = census, isFull

	taken := map[string]bool{}
	for _, id := range slices.Concat(census.Clusters, faulty) {
		if !taken[id] && (all || changed[id] || hasRoom && census.Queued[id]) {
			taken[id], clusters = true, append(clusters, id)
		}
	}
	return clusters, nil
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
func (l *loop) errand(ctx context.Context, r *fleet.Repair, what string, call func() error) {
	key := what + " " + r.ID
	if _, isBusy := l.busy.LoadOrStore(key, true); isBusy {
		return
	}
	l.errands.Go(func() {
		l.slots <- struct{}{}
		err := call()
		<-l.slots
		if err != nil && fleet.CodeOf(err) != fleet.Conflict && ctx.Err() == nil {
			l.log.WarnContext(ctx, "cannot "+what+" a repair; will try again", "repair", r.ID, "error", err)
		}
		sleep(ctx, min(l.steady, idleRound)/3, nil)
		l.busy.Delete(key)
		l.changes.mark(r.ClusterID)
	})
}

func (s *Service) approveByPolicy(ctx context.Context, seen fleet.Repair) error {
	permit := func(r *fleet.Repair) error {
		if r.State != fleet.StatePendingApproval || r.AutomaticAt.IsZero() || r.AutomaticAt.After(s.store.Now()) || len(r.Holds) > 0 {
			return errChanged
		}
		return nil
	}
	// It may have waited behind others, which have since taken the turns.
	seen, err := s.store.Repair(ctx, fleet.Everything, seen.ID)
	if err == nil {
		err = permit(&seen)
	}
	if err == nil {
		_, err = s.approve(ctx, fleet.Watchbill, seen, Act{Reason: "The policy approves automatically, and nobody objected."}, permit)
	}
	return err
}
