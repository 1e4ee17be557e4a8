package capi

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/platform/reconcile"
	"example.com/watchbill/providers/kube"
	"example.com/watchbill/providers/kube/connection"
)

const (
	// settleTime gathers the burst of events that one failure causes.
	settleTime     = 200 * time.Millisecond
	examineTimeout = time.Minute
	examiners      = 4
	routineBatch   = 40
)

// readWard adds to a snapshot what bears on repairs. A cached read may be a moment old, which is
// good enough to show but not to act on.
func readWard(ctx context.Context, client *kube.Client, s *snapshot, cached bool) (w *ward, err error) {
	w = &ward{snapshot: s, checked: map[*healthCheck][]*machine{}}
	own := s.parts()
	own.Cached = cached
	if w.checks, err = kube.All[healthCheck](ctx, client, s.api.Resource(pluralChecks), own); err != nil && !kube.IsNotFound(err) {
		return nil, explain(err)
	}
	if slices.ContainsFunc(w.checks, func(check healthCheck) bool { return check.mode() == fleet.Gated }) {
		if w.requests, err = kube.All[kube.Object](ctx, client, repairRequests, own); err != nil && !kube.IsNotFound(err) {
			return nil, explain(err)
		}
	}
	if w.machines, err = kube.All[machine](ctx, client, s.api.Resource("machines"), own); err != nil {
		return nil, explain(err)
	}
	w.now = time.Now()
	return w, nil
}

// readWardAfresh returns nil if the cluster is gone.
func (p repairer) readWardAfresh(ctx context.Context, key, uid string) (*ward, error) {
	s, err := p.read(ctx, key, uid)
	if errors.Is(err, connection.ErrClusterGone) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return readWard(ctx, p.Client, s, false)
}

// run examines the clusters that events point at, and at each interval those in trouble: a timeout
// runs out, and a chore falls due, without any event.
func (r *repairWatch) run(ctx context.Context) {
	ticks := time.Tick(r.interval / 2)
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.wake:
			r.examineDue(ctx, false)
		case <-ticks:
			r.examineDue(ctx, true)
		}
		reconcile.Sleep(ctx, settleTime, nil)
	}
}

// takeDue gives the dirty clusters and a batch of the routine ones, so that a new fault never waits behind a whole fleet.
func (r *repairWatch) takeDue(allTroubled bool) (due, unswept map[string]bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	due, unswept = r.dirty, r.unswept
	r.dirty, r.unswept = map[string]bool{}, map[string]bool{}
	if allTroubled {
		for key, c := range r.clusters {
			if c.troubled {
				r.routine[key] = true
			}
		}
	}
	most := len(due) + routineBatch
	for key := range r.routine {
		if len(due) == most {
			r.wakeUp()
			break
		}
		due[key] = true
	}
	for key := range due {
		delete(r.routine, key)
	}
	return due, unswept
}

func (r *repairWatch) examineDue(ctx context.Context, allTroubled bool) {
	due, unswept := r.takeDue(allTroubled)
	var examining errgroup.Group
	examining.SetLimit(examiners)
	for key := range due {
		examining.Go(func() error { return r.examine(ctx, key) })
	}
	err := examining.Wait()
	for namespace := range unswept {
		if err == nil {
			err = r.replace("faults/", namespace, func(_ string, c *watchedCluster) []fleet.Record { return c.faults })
		}
	}
	if err != nil {
		r.mu.Lock()
		maps.Copy(r.unswept, unswept)
		r.mu.Unlock()
	}
	if len(due) > 0 {
		r.Report(ctx, "repairs", err)
	}
}

func (r *repairWatch) examine(ctx context.Context, key string) error {
	ctx, cancel := context.WithTimeout(ctx, examineTimeout)
	defer cancel()
	// Counting it as troubled from now brings it back here if it changes meanwhile, or cannot be read.
	var chores map[string]choreTimes
	var replaced []*machine
	r.edit(key, func(c *watchedCluster) { c.troubled, chores, replaced = true, c.chores, c.replaced })
	s := &snapshot{api: r.API, cluster: &cluster{}}
	if err := r.Conn.Client.Get(ctx, r.API.Resource("clusters").Named(kube.SplitKey(key)), s.cluster); kube.IsGone(err) {
		r.edit(key, func(c *watchedCluster) { c.troubled, c.faults, c.chores, c.replaced = false, nil, nil, nil })
		return nil
	} else if err != nil {
		return explain(err)
	}
	w, err := readWard(ctx, r.Conn.Client, s, true)
	if err != nil {
		return err
	}
	for _, m := range replaced {
		r.Sink.Note(w.caseOf(m).replacement())
	}
	var faults []fleet.Record
	troubled := len(w.requests) > 0
	for i := range w.machines {
		troubled = troubled || w.machines[i].suspect()
		if fault, ill := w.caseOf(&w.machines[i]).fault(); ill {
			faults = append(faults, fault)
		}
	}
	if !r.readOnly {
		if chores, err = r.keepUp(ctx, w, chores); err != nil && !errors.Is(err, context.Canceled) {
			r.Conn.Log.Warn("the upkeep of a health check failed", "cluster", key, "error", err)
		}
	}
	r.edit(key, func(c *watchedCluster) {
		c.faults, c.chores, c.replaced = faults, chores, slices.Clone(c.replaced[len(replaced):])
		c.troubled = troubled || len(faults)+len(c.replaced) > 0
		for _, g := range c.gates {
			if i := slices.IndexFunc(w.checks, func(check healthCheck) bool { return check.Metadata.Name == g.name }); i >= 0 {
				g.groups, g.found = w.groupsOf(&w.checks[i]), w.problemOf(&w.checks[i])
			}
		}
	})
	return nil
}

// replacement is the history entry of a Machine that was repaired without Watchbill.
func (c repairCase) replacement() ops.Activity {
	member, removed := memberRecord(c.machine), cmp.Or(c.Metadata.DeletionTimestamp, c.ward.now)
	activity := ops.Activity{
		Cluster: member.Cluster, Group: member.Group, Member: member.Key, Key: repairTask(member.UID), State: ops.StateSucceeded,
		Origin: ops.FromOutside, Title: "The repair of " + member.Name + " was approved outside Watchbill",
		Message: plainMessage(c.conditions().Get(conditionChecked).Message),
		Started: cmp.Or(c.conditions().Get(conditionApproval).LastTransitionTime, removed), Ended: removed,
	}
	if c.automatic() {
		activity.Origin, activity.Title = ops.FromChecks, "A health check removed "+member.Name+" without asking"
	}
	return activity
}
