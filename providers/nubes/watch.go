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

// Refresh has the instance looked at before the next poll.
func (p *provider) Refresh(clusterKey string) { p.seen.want(clusterKey) }

func (p *provider) Watch(ctx context.Context, sink providers.Sink) {
	ctx = providers.Watching(ctx)
	w := watcher{provider: p, sink: sink, synced: map[int]bool{}}
	for ctx.Err() == nil {
		var failures []error
		for _, id := range p.services {
			if err := w.sync(ctx, id); err != nil {
				failures = append(failures, fmt.Errorf("service %d: %w", id, err))
			}
		}
		if ctx.Err() == nil {
			sink.Report("instances", errors.Join(failures...))
		}
		w.noteEndedJobs(ctx)
		w.refreshUntilDue(ctx)
	}
}

// refreshUntilDue serves Refresh until it is time to poll, which an instance not seen before makes it.
func (w watcher) refreshUntilDue(ctx context.Context) {
	due := time.After(w.poll)
	for providers.Sleep(ctx, w.poll/10) {
		select {
		case <-ctx.Done():
			return
		case <-due:
			return
		case <-w.seen.wake:
		}
		wanted := w.seen.takeWanted()
		for _, uid := range wanted[:min(len(wanted), rereadPerPoll)] {
			row := w.seen.recall(uid).row
			if row.UID == "" {
				return
			}
			_ = w.look(ctx, row, w.putter(row.Service.integer())) // the next poll reports a fault that lasts
		}
	}
}

func source(service int) string { return "instances/" + strconv.Itoa(service) }

func (w watcher) putter(service int) func(...fleet.Record) {
	return func(records ...fleet.Record) { w.sink.Put(source(service), records...) }
}

func (w watcher) sync(ctx context.Context, id int) error {
	s, metadataErr := w.api.service(ctx, id)
	if metadataErr == nil {
		w.seen.keepService(s)
	}
	rows, err := w.api.instances(ctx, liveOf(id))
	switch {
	case err != nil:
	case w.synced[id]:
		err = w.lookAtAll(ctx, w.due(id, rows), w.putter(id))
	default:
		err = w.sink.Replace(source(id), func(put func(...fleet.Record)) error { return w.lookAtAll(ctx, rows, put) })
		w.synced[id] = err == nil
	}
	if err == nil && w.seen.service(id).Operations == nil {
		return metadataErr
	}
	return err
}

// due picks the instances to read. One that has left the list is read too, and
// removed only if it then proves to be gone.
func (w watcher) due(service int, rows []listed) (due []listed) {
	var quiet []recalled
	present := make(map[string]bool, len(rows))
	for _, row := range rows {
		present[row.UID] = true
		if r := w.seen.recall(row.UID); r.row != row || r.read.IsZero() {
			due = append(due, row)
		} else {
			quiet = append(quiet, r)
		}
	}
	w.seen.each(func(r recalled) {
		if !present[r.row.UID] && r.row.Service.integer() == service {
			due = append(due, r.row)
		}
	})
	slices.SortFunc(quiet, func(a, b recalled) int { return a.read.Compare(b.read) })
	for _, r := range quiet[:min(len(quiet), rereadPerPoll)] {
		due = append(due, r.row)
	}
	return due
}

func (w watcher) lookAtAll(ctx context.Context, rows []listed, put func(...fleet.Record)) error {
	reads, readCtx := errgroup.WithContext(ctx)
	reads.SetLimit(readsAtOnce)
	var unreadable atomic.Int32
	for _, row := range rows {
		if readCtx.Err() != nil {
			break
		}
		reads.Go(func() error {
			err := w.look(readCtx, row, put)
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

// look reads one instance into the mirror, or out of it.
func (w watcher) look(ctx context.Context, row listed, put func(...fleet.Record)) error {
	r := w.seen.recall(row.UID)
	in, err := w.liveInstance(ctx, row.UID)
	if apperr.CodeOf(err) == apperr.NotFound {
		w.sink.Remove(fleet.Ref{Kind: fleet.KindCluster, Cluster: row.UID})
		w.seen.forget(row.UID)
		return nil
	}
	if r.row.UID == "" && !in.isBusy() {
		r.noted = row.LastJob
	}
	if r.row, r.read = row, (time.Time{}); err != nil {
		w.seen.keep(r)
		return err
	}
	in.Created, in.LastJob = row.Created, row.LastJob
	cluster, groups := w.records(in)
	put(append(groups, cluster)...)
	var keys []string
	for _, group := range groups {
		keys = append(keys, group.Ref().Key)
	}
	for _, key := range r.groups {
		if !slices.Contains(keys, key) {
			w.sink.Remove(fleet.Ref{Kind: fleet.KindGroup, Cluster: in.UID, Key: key})
		}
	}
	r.groups = keys

	if row.LastJob.isSet() && row.LastJob != r.noted && w.noteJob(ctx, row) {
		r.noted = row.LastJob
	}
	if cluster.Health != fleet.Changing {
		r.read = time.Now()
	}
	if in.Service.integer() == serviceShturval {
		params := in.State.Params
		r.vdc, r.edge, r.clusterName, r.policies = settingText(params, "vdcUid"), settingText(params, "nsxtUid"), settingText(params, "clusterName"), nil
		for _, g := range nodeGroups(params) {
			r.policies = append(r.policies, g.policy)
		}
	}
	w.seen.keep(r)
	return nil
}
