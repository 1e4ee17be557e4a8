package capi

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers/capi/manifests"
	"example.com/watchbill/providers/kube"
)

// annotationNudged is changed on a health check to make it run again, which it does not do by itself.
const annotationNudged = manifests.Group + "/nudged"

// A chore is a write that puts right what a gated health check has left stale or undone.
type chore struct {
	// key stays the same for as long as the need does.
	key        string
	title, why string
	check      *healthCheck
	machine    *machine
	// write, if any, comes before the nudge that ends every chore.
	write func(context.Context, *kube.Client) error
}

// chores lists what looks wrong now. A check's pass is not atomic, so only what lasts may be acted on.
func (w *ward) chores() (chores []chore) {
	if w.cluster.unreachable() || w.cluster.paused() || w.cluster.Metadata.Deleting() {
		return nil
	}
	requests := map[*healthCheck]int{}
	for i := range w.machines {
		c := w.caseOf(&w.machines[i])
		if c.gate == nil || c.exempt() || c.unseen() || c.gate.Metadata.Annotated(annotationPaused) {
			continue
		}
		if c.request != nil {
			requests[c.gate]++
		}
		if found, needed := c.chore(); needed && !c.Metadata.Deleting() {
			chores = append(chores, found)
		}
	}
	for check, count := range requests {
		// A pass stops at the first Machine that has a request already, and takes them in a new order each time.
		if check.allows() && check.unhealthy() > count {
			chores = append(chores, chore{
				key: fmt.Sprint("pass/", check.Metadata.UID), check: check,
				title: "Asked the health check for another pass", why: "It counts more unhealthy machines than it has raised requests for.",
			})
		}
	}
	return chores
}

func (c repairCase) chore() (found chore, needed bool) {
	_, ill := c.symptom()
	name := c.Metadata.Name
	found = chore{check: c.gate, machine: c.machine}
	switch {
	case c.request != nil && !c.confirmed():
		found.key, found.title = "request/"+c.request.UID, "Removed the stale repair request of "+name
		found.why = "While it stands, the health check would not report a new failure of this machine."
		found.write = func(ctx context.Context, client *kube.Client) error {
			return client.Delete(ctx, repairRequests.Named(c.Metadata.Namespace, name), kube.DeleteOptions{UID: c.request.UID})
		}
	case c.request != nil || !c.flagged() || !c.gate.allows():
		return found, false
	case ill:
		found.key, found.title = "raise/"+c.Metadata.UID, "Asked the health check for another pass"
		found.why = name + " has failed it, but has no request."
	default:
		found.key, found.title = "clear/"+c.Metadata.UID, "Had the health check clear its verdict on "+name
		found.why = "The node has recovered. The check takes a verdict back only together with a request, so Watchbill made one."
		found.write = c.createClearingRequest
	}
	return found, true
}

func (c repairCase) createClearingRequest(ctx context.Context, client *kube.Client) error {
	_, err := client.Create(ctx, repairRequests, c.Metadata.Namespace, document{
		"apiVersion": manifests.APIVersion, "kind": manifests.RequestKind,
		"metadata": kube.Metadata{
			Name: c.Metadata.Name, Labels: map[string]string{labelCluster: c.Spec.ClusterName}, Annotations: map[string]string{annotationClearing: ""},
			OwnerReferences: []kube.OwnerReference{{APIVersion: c.ward.api.Resource("machines").APIVersion(), Kind: "Machine", Name: c.Metadata.Name, UID: c.Metadata.UID}},
		},
	}, kube.WriteOptions{}, nil)
	return err
}

// choreTimes is when a chore was first seen to be needed, and when it was last done or, before that, seen.
type choreTimes struct{ first, last time.Time }

// keepUp does the chores that have lasted an interval, and returns the times to pass in next.
func (r *repairWatch) keepUp(ctx context.Context, w *ward, before map[string]choreTimes) (after map[string]choreTimes, err error) {
	after = map[string]choreTimes{}
	var nudged []*healthCheck
	for _, due := range w.chores() {
		times, seen := before[due.key]
		if !seen {
			times = choreTimes{w.now, w.now}
		}
		if w.now.Sub(times.last) >= r.interval {
			times.last = w.now
			failure := r.do(ctx, w, due, !slices.Contains(nudged, due.check))
			nudged, err = append(nudged, due.check), errors.Join(err, failure)
			if failure == nil {
				r.record(w, due, times)
			}
		}
		after[due.key] = times
	}
	return after, err
}

func (r *repairWatch) do(ctx context.Context, w *ward, due chore, nudge bool) error {
	if due.write != nil {
		if err := due.write(ctx, r.Conn.Client); err != nil {
			return err
		}
	}
	if !nudge {
		return nil
	}
	meta := due.check.Metadata
	patch := document{"metadata": kube.Metadata{UID: meta.UID, Annotations: map[string]string{annotationNudged: w.now.UTC().Format(time.RFC3339Nano)}}}
	_, err := r.Conn.Client.Merge(ctx, w.api.Resource(pluralChecks).Named(meta.Namespace, meta.Name), patch, kube.WriteOptions{}, nil)
	return err
}

// record keeps one history entry for a chore, however often it is repeated.
func (r *repairWatch) record(w *ward, done chore, times choreTimes) {
	activity := ops.Activity{
		Cluster: kube.Key(w.cluster.Metadata.Namespace, w.cluster.Metadata.Name), Key: fmt.Sprint("upkeep/", done.key, "/", times.first.Unix()), Origin: ops.FromUpkeep, State: ops.StateSucceeded,
		Title: done.title, Message: done.why, Started: times.first, Ended: times.last,
	}
	if done.machine != nil {
		member := memberRecord(done.machine)
		activity.Group, activity.Member = member.Group, member.Key
	}
	r.Sink.Note(activity)
}
