package ack

import (
	"context"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/poll"
)

const (
	clustersSource   = "clusters"
	parallelReads    = 8
	refreshQueueSize = 64
	// refreshGap keeps a cluster that many people open within the account's rate limits.
	refreshGap = 2 * time.Second
)

// clusterState is the little that is remembered of a cluster between polls.
type clusterState struct {
	access    access
	approvals approvals

	// polling is held through a poll, so that an older snapshot never lands after a newer one.
	polling  sync.Mutex
	listed   cluster
	record   fleet.Cluster
	polled   time.Time
	episodes map[string]*episode
	noted    map[string]ops.State
}

func (p *provider) stateOf(id string) *clusterState {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.clusters[id] == nil {
		p.clusters[id] = &clusterState{}
	}
	return p.clusters[id]
}

func newPoller(interval time.Duration) *poll.Poller {
	return poll.New(poll.Config{
		Part:       clustersSource,
		Interval:   interval,
		QueueSize:  refreshQueueSize,
		RefreshGap: min(refreshGap, interval),
		Concurrent: true,
	})
}

func (p *provider) Watch(ctx context.Context, sink providers.Sink) {
	p.Run(ctx, sink, poll.Source{
		Poll: func(ctx context.Context) error { return p.pollAll(ctx, sink) },
		Refresh: func(ctx context.Context, ids []string) bool {
			p.pollSome(ctx, sink, ids)
			return false
		},
		RetryAfter: retryAfter,
	})
}

// pollSome mirrors clusters as they were last listed.
func (p *provider) pollSome(ctx context.Context, sink providers.Sink, ids []string) {
	var reads errgroup.Group
	reads.SetLimit(parallelReads)
	for _, id := range ids {
		reads.Go(func() error {
			p.pollCluster(ctx, sink, p.stateOf(id), nil)
			return nil
		})
	}
	_ = reads.Wait() // A cluster's failure is shown on that cluster.
}

func (p *provider) pollAll(ctx context.Context, sink providers.Sink) error {
	clusters, err := p.api.clusters(ctx, p.settings.Region)
	if err != nil {
		return err
	}
	var reads errgroup.Group
	reads.SetLimit(parallelReads)
	listed := map[string]*clusterState{}
	for _, c := range clusters {
		w := p.stateOf(c.ID)
		listed[c.ID] = w
		reads.Go(func() error {
			p.pollCluster(ctx, sink, w, &c)
			return ctx.Err()
		})
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	p.mu.Lock()
	maps.DeleteFunc(p.clusters, func(id string, _ *clusterState) bool { return listed[id] == nil })
	p.mu.Unlock()
	return sink.Replace(clustersSource, func(put func(...fleet.Record)) error {
		for _, w := range listed {
			w.polling.Lock()
			put(w.record)
			w.polling.Unlock()
		}
		return nil
	})
}

// pollCluster mirrors one cluster, as just listed or else as last listed. One that cannot be
// read keeps its parts and says so itself, since a RAM policy may well leave it out on purpose.
func (p *provider) pollCluster(ctx context.Context, sink providers.Sink, w *clusterState, listed *cluster) {
	w.polling.Lock()
	defer w.polling.Unlock()
	if listed != nil {
		w.listed = *listed
	}
	if w.listed.ID == "" {
		return
	}
	started := time.Now()
	seen, err := p.read(ctx, w.listed)
	if ctx.Err() != nil {
		return
	}
	if err != nil {
		w.record = unreadCluster(w.listed, p.settings.Region, w.record, err)
		sink.Put(clustersSource, w.record)
		return
	}
	if seen.kubeError == nil {
		seen.faults = p.trackFaults(ctx, w, seen, started)
		w.polled = started
	}
	var parts []fleet.Record
	w.record, parts = seen.records(p.settings.Region)
	// Faults must never be missing while the cluster shows as reachable, or they would seem to have healed.
	if w.record.Unreachable {
		sink.Put(clustersSource, w.record)
	}
	_ = sink.Replace("parts/"+w.listed.ID, func(put func(...fleet.Record)) error {
		put(parts...)
		return nil
	})
	sink.Put(clustersSource, w.record)
	w.noteTasks(sink, seen.tasks, p.api.Clock.Now())
}
