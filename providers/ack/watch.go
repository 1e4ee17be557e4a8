package ack

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
)

const (
	clustersSource = "clusters"
	parallelReads  = 8
	// refreshGap keeps a cluster that many people open within the account's rate limits.
	refreshGap = 2 * time.Second
)

// watched is the little that is remembered of a cluster between polls.
type watched struct {
	access    access
	approvals approvals

	// polling is held through a poll, so that an older reading never lands after a newer one.
	polling  sync.Mutex
	listed   cluster
	record   fleet.Cluster
	polled   time.Time
	episodes map[string]*episode
	noted    map[string]ops.State
}

func (p *provider) watched(id string) *watched {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.clusters[id] == nil {
		p.clusters[id] = &watched{}
	}
	return p.clusters[id]
}

func (p *provider) Watch(ctx context.Context, sink providers.Sink) {
	ctx = providers.Watching(ctx)
	var refreshing sync.WaitGroup
	defer refreshing.Wait()
	refreshing.Go(func() { p.serveRefreshes(ctx, sink) })
	for {
		err := p.pollAll(ctx, sink)
		if ctx.Err() != nil {
			return
		}
		sink.Report(clustersSource, err)
		if !providers.Sleep(ctx, max(p.poll, retryAfter(err))) {
			return
		}
	}
}

func (p *provider) Refresh(clusterKey string) {
	select {
	case p.wanted <- clusterKey:
	default: // The next round will see to it.
	}
}

// serveRefreshes polls the wanted clusters in batches, each cluster once a batch.
func (p *provider) serveRefreshes(ctx context.Context, sink providers.Sink) {
	for {
		batch := map[string]bool{}
		select {
		case id := <-p.wanted:
			batch[id] = true
		case <-ctx.Done():
			return
		}
		for len(p.wanted) > 0 {
			batch[<-p.wanted] = true
		}
		var reads errgroup.Group
		reads.SetLimit(parallelReads)
		for id := range batch {
			reads.Go(func() error { p.pollCluster(ctx, sink, p.watched(id), nil); return nil })
		}
		_ = reads.Wait() // A cluster's failure is shown on that cluster.
		providers.Sleep(ctx, min(refreshGap, p.poll))
	}
}

func (p *provider) pollAll(ctx context.Context, sink providers.Sink) error {
	clusters, err := p.api.clusters(ctx, p.settings.Region)
	if err != nil {
		return err
	}
	var reads errgroup.Group
	reads.SetLimit(parallelReads)
	listed := map[string]*watched{}
	for _, c := range clusters {
		w := p.watched(c.ID)
		listed[c.ID] = w
		reads.Go(func() error { p.pollCluster(ctx, sink, w, &c); return ctx.Err() })
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	p.mu.Lock()
	maps.DeleteFunc(p.clusters, func(id string, _ *watched) bool { return listed[id] == nil })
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
func (p *provider) pollCluster(ctx context.Context, sink providers.Sink, w *watched, listed *cluster) {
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
	_ = sink.Replace("parts/"+w.listed.ID, func(put func(...fleet.Record)) error { put(parts...); return nil })
	sink.Put(clustersSource, w.record)
	w.noteTasks(sink, seen.tasks, p.api.clock.Now())
}

// reading is one look at a cluster.
type reading struct {
	cluster  cluster
	pools    []pool
	nodes    []node
	policies []policy
	tasks    []task
	// kubeNodes are those of the pools that ask before repairing, unless kubeError is set.
	kubeNodes map[string]*kubeNode
	kubeError error
	faults    []fleet.Fault
}

func (p *provider) read(ctx context.Context, c cluster) (seen *reading, err error) {
	seen = &reading{cluster: c}
	if seen.pools, err = p.api.pools(ctx, c.ID); err != nil {
		return nil, err
	}
	if seen.nodes, err = p.api.nodes(ctx, c.ID, ""); err != nil {
		return nil, err
	}
	// The list of pools has no count to tell a stray answer by, and taking one for empty would end every fault.
	if len(seen.pools) == 0 && slices.ContainsFunc(seen.nodes, func(n node) bool { return n.Pool != "" }) {
		return nil, errors.New("ACK lists nodes of pools, but no pools")
	}
	// Pools and nodes are worth showing without tasks, and a pool's gate tells of a policy that is missing.
	tasks, _ := p.api.tasks(ctx, c.ID)
	seen.tasks = p.api.withDetails(ctx, c.ID, tasks)
	if slices.ContainsFunc(seen.pools, func(each pool) bool { return each.customPolicy() != "" }) {
		if seen.policies, err = p.api.policies(ctx, c.ID); isPassing(err) {
			return nil, err // Going on would drop, for a moment, the requests that use the policy's own labels.
		}
	}
	if gated := seen.gatedPools(); len(gated) > 0 {
		seen.kubeNodes, seen.kubeError = p.kubeNodes(ctx, c.ID, gated)
	}
	return seen, nil
}

func (r *reading) gatedPools() (ids []string) {
	for _, each := range r.pools {
		if each.gate(r.policies).Mode == fleet.Gated {
			ids = append(ids, each.id())
		}
	}
	return ids
}

// claimTime lets an operation record a task as its own before it is taken for someone else's.
const claimTime = 30 * time.Second

// noteTasks adds the cluster's tasks to its history, each time that one moves on.
func (w *watched) noteTasks(sink providers.Sink, tasks []task, now time.Time) {
	noted := map[string]ops.State{}
	for _, t := range tasks {
		state := outcome(t.State)
		if now.Sub(t.Created.Time) < claimTime {
			continue
		}
		if noted[t.ID] = state; w.noted[t.ID] == state {
			continue
		}
		activity := ops.Activity{
			Cluster: w.listed.ID, Key: t.ID, Origin: ops.FromOutside, Title: t.title(), Message: t.Error.Message, State: state, Started: t.Created.Time,
		}
		if !t.open() {
			activity.Ended = t.Updated.Time
		}
		sink.Note(activity)
	}
	w.noted = noted
}
