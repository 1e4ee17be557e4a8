package nubes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/poll"
)

const (
	// The list has no settings, so each poll reads the instances that moved, and
	// a few of the rest in turn.
	rereadPerPoll = 20
	readsAtOnce   = 4
	// maxUnreadable instances in one poll are taken for a fault of the connection, not of theirs.
	maxUnreadable = 3
)

// watcher mirrors the instances of the connection's services.
type watcher struct {
	*provider
	sink   providers.Sink
	synced map[int]bool // services whose rows from before this start have been replaced
}

func (p *provider) Watch(ctx context.Context, sink providers.Sink) {
	w := watcher{provider: p, sink: sink, synced: map[int]bool{}}
	p.Run(ctx, sink, poll.Source{Poll: w.syncServices, Refresh: w.refresh, AfterReport: w.noteEndedJobs})
}

func (w watcher) syncServices(ctx context.Context) error {
	var failures []error
	for _, id := range w.services {
		if err := w.sync(ctx, id); err != nil {
			failures = append(failures, fmt.Errorf("service %d: %w", id, err))
		}
	}
	return errors.Join(failures...)
}

// refresh asks for a poll when it meets an instance that no listing has shown yet.
func (w watcher) refresh(ctx context.Context, uids []string) (pollNow bool) {
	for _, uid := range uids {
		row := w.cache.instance(uid).row
		if row.UID == "" {
			return true
		}
		_ = w.syncInstance(ctx, row, w.putter(row.Service.integer())) // The next poll reports a fault that lasts.
	}
	return false
}

func source(service int) string { return "instances/" + strconv.Itoa(service) }

func (w watcher) putter(service int) func(...fleet.Record) {
	return func(records ...fleet.Record) { w.sink.Put(source(service), records...) }
}

func (w watcher) sync(ctx context.Context, id int) error {
	s, metadataErr := w.api.service(ctx, id)
	if metadataErr == nil {
		w.cache.putService(s)
	}
	rows, err := w.api.instances(ctx, liveOf(id))
	switch {
	case err != nil:
	case w.synced[id]:
		err = w.syncInstances(ctx, w.due(id, rows), w.putter(id))
	default:
		err = w.sink.Replace(source(id), func(put func(...fleet.Record)) error { return w.syncInstances(ctx, rows, put) })
		w.synced[id] = err == nil
	}
	if err == nil && w.cache.service(id).Operations == nil {
		return metadataErr
	}
	return err
}

// due picks the instances to read. One that has left the list is read too, and
// removed only if it then proves to be gone.
func (w watcher) due(service int, rows []listed) (due []listed) {
	var unchanged []cachedInstance
	present := make(map[string]bool, len(rows))
	for _, row := range rows {
		present[row.UID] = true
		cached := w.cache.instance(row.UID)
		if cached.row != row || cached.read.IsZero() {
			due = append(due, row)
		} else {
			unchanged = append(unchanged, cached)
		}
	}
	w.cache.each(func(cached cachedInstance) {
		if !present[cached.row.UID] && cached.row.Service.integer() == service {
			due = append(due, cached.row)
		}
	})
	slices.SortFunc(unchanged, func(a, b cachedInstance) int { return a.read.Compare(b.read) })
	for _, cached := range unchanged[:min(len(unchanged), rereadPerPoll)] {
		due = append(due, cached.row)
	}
	return due
}

func (w watcher) syncInstances(ctx context.Context, rows []listed, put func(...fleet.Record)) error {
	reads, readCtx := errgroup.WithContext(ctx)
	reads.SetLimit(readsAtOnce)
	var unreadable atomic.Int32
	for _, row := range rows {
		if readCtx.Err() != nil {
			break
		}
		reads.Go(func() error {
			err := w.syncInstance(readCtx, row, put)
			if err == nil || readCtx.Err() != nil {
				return nil
			}
			if unreadable.Add(1) > maxUnreadable {
				return err
			}
			put(w.unreadable(row, err))
			return nil
		})
	}
	return errors.Join(reads.Wait(), ctx.Err())
}

// syncInstance reads one instance into the mirror, or out of it.
func (w watcher) syncInstance(ctx context.Context, row listed, put func(...fleet.Record)) error {
	cached := w.cache.instance(row.UID)
	in, err := w.liveInstance(ctx, row.UID)
	if apperr.CodeOf(err) == apperr.NotFound {
		w.sink.Remove(fleet.Ref{Kind: fleet.KindCluster, Cluster: row.UID})
		w.cache.remove(row.UID)
		return nil
	}
	if cached.row.UID == "" && !in.isBusy() {
		cached.noted = row.LastJob
	}
	cached.row = row
	cached.read = time.Time{}
	if err != nil {
		w.cache.put(cached)
		return err
	}
	in.Created = row.Created
	in.LastJob = row.LastJob
	cluster, groups := w.records(in)
	put(append(groups, cluster)...)
	var keys []string
	for _, group := range groups {
		keys = append(keys, group.Ref().Key)
	}
	for _, key := range cached.groups {
		if !slices.Contains(keys, key) {
			w.sink.Remove(fleet.Ref{Kind: fleet.KindGroup, Cluster: in.UID, Key: key})
		}
	}
	cached.groups = keys

	if row.LastJob.isSet() && row.LastJob != cached.noted && w.noteJob(ctx, row) {
		cached.noted = row.LastJob
	}
	if cluster.Health != fleet.Changing {
		cached.read = time.Now()
	}
	if in.Service.integer() == serviceShturval {
		cached.readShturval(in.State.Params)
	}
	w.cache.put(cached)
	return nil
}
