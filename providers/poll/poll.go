// Package poll keeps the mirror current for a vendor that cannot be watched. It polls at an interval,
// reports how each poll went, and in between reads the clusters that someone asks for.
package poll

import (
	"context"
	"math"
	"sync"
	"time"

	"example.com/watchbill/internal/platform/reconcile"
	"example.com/watchbill/providers"
)

// Config is how often a connection is read.
type Config struct {
	// Part names the polls in Sink.Report. Each report is also the connection's heartbeat.
	Part string
	// Interval is the pause between the end of one poll and the start of the next.
	Interval time.Duration
	// QueueSize is how many clusters may wait for a refresh. Further ones are left to the next poll.
	QueueSize int
	// RefreshGap is the least pause after a batch of refreshes.
	RefreshGap time.Duration
	// RefreshBudget is the most clusters that are refreshed between two polls. Zero means no limit.
	RefreshBudget int
	// Concurrent lets refreshes run during a poll too, which suits slow polls. The source must then do
	// its own locking, and neither RefreshBudget nor a refresh's wish for a poll applies.
	Concurrent bool
}

// Source is the vendor's side of polling. Its contexts draw on the Watching share of the call budget.
type Source struct {
	// Poll reads the connection into the sink.
	Poll func(ctx context.Context) error
	// Refresh reads the given clusters, and says whether to poll at once. A lasting failure is the next poll's to report.
	Refresh func(ctx context.Context, clusterKeys []string) (pollNow bool)
	// AfterReport does work that must not delay a poll's report. It is optional.
	AfterReport func(ctx context.Context)
	// RetryAfter says how long a failed poll was asked to wait, which may lengthen the interval. It is optional.
	RetryAfter func(err error) time.Duration
}

// Poller makes the provider that embeds it a providers.Refresher and a providers.Poller.
type Poller struct {
	config Config
	queue  *queue
}

// New makes a poller. It does nothing until Run.
func New(config Config) *Poller {
	return &Poller{config: config, queue: newQueue(config.QueueSize)}
}

// PollInterval is the pause between polls.
func (p *Poller) PollInterval() time.Duration { return p.config.Interval }

// Refresh asks for a cluster to be read ahead of the next poll. It returns at once.
func (p *Poller) Refresh(clusterKey string) { p.queue.add(clusterKey) }

// Run polls until ctx ends. It is the body of a provider's Watch.
func (p *Poller) Run(ctx context.Context, sink providers.Sink, source Source) {
	ctx = providers.Watching(ctx)
	if p.config.Concurrent {
		var refreshing sync.WaitGroup
		defer refreshing.Wait()
		refreshing.Go(func() { p.refreshConcurrently(ctx, source) })
	}
	for ctx.Err() == nil {
		err := source.Poll(ctx)
		if ctx.Err() != nil {
			return // A poll that was cut short says nothing about the connection.
		}
		sink.Report(p.config.Part, err)
		if source.AfterReport != nil {
			source.AfterReport(ctx)
		}

		pause := p.config.Interval
		if err != nil && source.RetryAfter != nil {
			pause = max(pause, source.RetryAfter(err))
		}
		if p.config.Concurrent {
			reconcile.Sleep(ctx, pause, nil)
		} else {
			p.refreshFor(ctx, pause, source)
		}
	}
}

func (p *Poller) refreshConcurrently(ctx context.Context, source Source) {
	for p.queue.wait(ctx) {
		source.Refresh(ctx, p.queue.take(math.MaxInt))
		reconcile.Sleep(ctx, p.config.RefreshGap, nil)
	}
}

// refreshFor serves the queue until the next poll is due.
func (p *Poller) refreshFor(ctx context.Context, pause time.Duration, source Source) {
	untilDue, cancel := context.WithTimeout(ctx, pause)
	defer cancel()
	budget := p.config.RefreshBudget
	if budget == 0 {
		budget = math.MaxInt
	}
	for budget > 0 && p.queue.wait(untilDue) {
		keys := p.queue.take(budget)
		budget -= len(keys)
		// A read that has begun may finish after the poll is due, so it gets the outer context.
		pollNow := source.Refresh(ctx, keys)
		reconcile.Sleep(untilDue, p.config.RefreshGap, nil)
		if pollNow {
			return
		}
	}
	<-untilDue.Done()
}
