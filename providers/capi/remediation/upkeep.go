package remediation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers/capi/manifests"
	"example.com/watchbill/providers/capi/objects"
	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube"
)

// annotationNudged is changed on a health check to make it run again, which it does not do by itself.
const annotationNudged = manifests.Group + "/nudged"

// An upkeepTask is a write that puts right what a gated health check has left stale or undone.
type upkeepTask struct {
	// key stays the same for as long as the need does.
	key        string
	title, why string
	check      *healthCheck
	machine    *objects.Machine
	// write, if any, comes before the nudge that ends every task.
	write func(context.Context, *kube.Client) error
}

// upkeepTasks lists what looks wrong now. A check's pass is not atomic, so only what lasts may be acted on.
func (cs *clusterState) upkeepTasks() (upkeepTasks []upkeepTask) {
	if cs.Cluster.Unreachable() || cs.Cluster.Paused() || cs.Cluster.Metadata.Deleting() {
		return nil
	}
	requests := map[*healthCheck]int{}
	for i := range cs.Machines {
		c := cs.caseOf(&cs.Machines[i])
		if c.gate == nil || c.Exempt() || c.NodeUnreachable() || c.gate.Metadata.Annotated(objects.AnnotationPaused) {
			continue
		}
		if c.request != nil {
			requests[c.gate]++
		}
		if found, needed := c.upkeepTask(); needed && !c.Metadata.Deleting() {
			upkeepTasks = append(upkeepTasks, found)
		}
	}
	for check, count := range requests {
		// A pass stops at the first Machine that has a request already, and takes them in a new order each time.
		if check.allows() && check.unhealthy() > count {
			upkeepTasks = append(upkeepTasks, upkeepTask{
				key: fmt.Sprint("pass/", check.Metadata.UID), check: check,
				title: "Asked the health check for another pass", why: "It counts more unhealthy machines than it has raised requests for.",
			})
		}
	}
	return upkeepTasks
}

func (c repairCase) upkeepTask() (found upkeepTask, needed bool) {
	_, failing := c.symptom()
	name := c.Metadata.Name
	found = upkeepTask{check: c.gate, machine: c.Machine}
	switch {
	case c.request != nil && !c.confirmed():
		found.key = "request/" + c.request.UID
		found.title = "Removed the stale repair request of " + name
		found.why = "While it stands, the health check would not report a new failure of this machine."
		found.write = func(ctx context.Context, client *kube.Client) error {
			return client.Delete(ctx, repairRequests.Named(c.Metadata.Namespace, name), kube.DeleteOptions{UID: c.request.UID})
		}
	case c.request != nil || !c.Flagged() || !c.gate.allows():
		return found, false
	case failing:
		found.key = "raise/" + c.Metadata.UID
		found.title = "Asked the health check for another pass"
		found.why = name + " has failed it, but has no request."
	default:
		found.key = "clear/" + c.Metadata.UID
		found.title = "Had the health check clear its verdict on " + name
		found.why = "The node has recovered. The check takes a verdict back only together with a request, so Watchbill made one."
		found.write = c.createClearingRequest
	}
	return found, true
}

func (c repairCase) createClearingRequest(ctx context.Context, client *kube.Client) error {
	_, err := client.Create(ctx, repairRequests, c.Metadata.Namespace, jsondoc.Object{
		"apiVersion": manifests.APIVersion, "kind": manifests.RequestKind,
		"metadata": kube.Metadata{
			Name:        c.Metadata.Name,
			Labels:      map[string]string{objects.LabelCluster: c.Spec.ClusterName},
			Annotations: map[string]string{annotationClearing: ""},
			OwnerReferences: []kube.OwnerReference{{
				APIVersion: c.state.API.Resource("machines").APIVersion(),
				Kind:       "Machine", Name: c.Metadata.Name, UID: c.Metadata.UID,
			}},
		},
	}, kube.WriteOptions{}, nil)
	return err
}

// upkeepTimes is when a task was first seen to be needed, and when it was last done or, before that, seen.
type upkeepTimes struct{ first, last time.Time }

// runUpkeep does the tasks that have lasted an interval, and returns the times to pass in next.
func (r *Watcher) runUpkeep(
	ctx context.Context, cs *clusterState, before map[string]upkeepTimes,
) (after map[string]upkeepTimes, err error) {
	after = map[string]upkeepTimes{}
	var nudged []*healthCheck
	for _, due := range cs.upkeepTasks() {
		times, seen := before[due.key]
		if !seen {
			times = upkeepTimes{cs.now, cs.now}
		}
		if cs.now.Sub(times.last) >= r.interval {
			times.last = cs.now
			failure := r.do(ctx, cs, due, !slices.Contains(nudged, due.check))
			nudged = append(nudged, due.check)
			err = errors.Join(err, failure)
			if failure == nil {
				r.record(cs, due, times)
			}
		}
		after[due.key] = times
	}
	return after, err
}

func (r *Watcher) do(ctx context.Context, cs *clusterState, due upkeepTask, nudge bool) error {
	if due.write != nil {
		if err := due.write(ctx, r.Conn.Client); err != nil {
			return err
		}
	}
	if !nudge {
		return nil
	}
	meta := due.check.Metadata
	nudged := map[string]string{annotationNudged: cs.now.UTC().Format(time.RFC3339Nano)}
	patch := jsondoc.Object{"metadata": kube.Metadata{UID: meta.UID, Annotations: nudged}}
	_, err := r.Conn.Client.Merge(ctx, cs.API.Resource(pluralChecks).Named(meta.Namespace, meta.Name), patch, kube.WriteOptions{}, nil)
	return err
}

// record keeps one history entry for a task, however often it is repeated.
func (r *Watcher) record(cs *clusterState, done upkeepTask, times upkeepTimes) {
	activity := ops.Activity{
		Cluster: kube.Key(cs.Cluster.Metadata.Namespace, cs.Cluster.Metadata.Name),
		Key:     fmt.Sprint("upkeep/", done.key, "/", times.first.Unix()),
		Origin:  ops.FromUpkeep, State: ops.StateSucceeded,
		Title: done.title, Message: done.why, Started: times.first, Ended: times.last,
	}
	if done.machine != nil {
		member := objects.MemberRecord(done.machine)
		activity.Group = member.Group
		activity.Member = member.Key
	}
	r.Sink.Note(activity)
}
