package capi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/watchbill/internal/model/display"
	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers/kube"
	"example.com/watchbill/providers/kube/connection"
	"example.com/watchbill/providers/kube/gitops"
)

// learnedShown is when the subject was first seen to have the change.
const learnedShown = "shown"

// A group's counters go on saying "up to date" for a moment after its template
// has changed. While it still has machines from before, they are trusted only after this long.
var countersLag = map[certainty]time.Duration{cannotTell: 15 * time.Second, certain: 2 * time.Minute}

func (x execution) Follow(ctx context.Context) (ops.Progress, error) {
	job, g := x.job, x.goal
	if progress, stopped := gitops.StoppedWaiting(job); stopped {
		return progress, nil
	}
	s, err := x.read(ctx, g.Cluster, cmp.Or(g.ClusterUID, job.Run.CreatedUID))
	switch {
	case errors.Is(err, connection.ErrClusterGone) && g.Deletes:
		return ops.Progress{State: ops.StateSucceeded, Message: "The cluster is gone."}, nil
	case errors.Is(err, connection.ErrClusterGone), err == nil && s.cluster.Metadata.Deleting() && !g.Deletes && job.Plan.Action.Target().Action != "resume":
		return ops.Progress{State: ops.StateFailed, Message: "The cluster was deleted meanwhile."}, nil
	case err != nil:
		return ops.Progress{}, err
	}
	shown, err := x.isShown(ctx, g, s)
	switch {
	case err != nil:
		return ops.Progress{}, err
	case !shown && g.Git != "" && job.Run.Learned[learnedShown] == "":
		return gitops.AwaitingCommit(g.Git), nil
	case !shown:
		return ops.Progress{State: ops.StateFailed, Message: "The change was made, but something else changed the same settings again before it was finished."}, nil
	}
	if problem := g.brokenHold(s); problem != "" {
		return ops.Progress{State: ops.StateFailed, Message: problem}, nil
	}
	since, err := time.Parse(time.RFC3339, job.Run.Learned[learnedShown])
	if err != nil {
		since = cmp.Or(job.Run.SentAt, time.Now()).Truncate(time.Second)
		job.Run.Learned[learnedShown] = since.Format(time.RFC3339)
	}
	if len(g.Groups) > 0 || g.Deletes {
		if err := x.readMachines(ctx, s); err != nil {
			return ops.Progress{}, err
		}
	}
	if g.Deletes {
		return deletionProgress(s, -job.Plan.Adds.Nodes), nil
	}
	return g.progress(s, since), nil
}

func (x execution) isShown(ctx context.Context, g goal, s *snapshot) (bool, error) {
	switch {
	case g.Deletes:
		return s.cluster.Metadata.Deleting(), nil
	case g.ClusterUID == "":
		return true, nil
	case g.Subject == s.ref():
		return g.ShownBy(s.object), nil
	}
	var live kube.Object
	object, err := x.ReadObject(ctx, g.Subject, &live)
	if kube.IsGone(err) {
		return false, nil
	}
	return live.Metadata.UID == g.UID && g.ShownBy(object), explain(err)
}

// brokenHold says which deferred or held group has left its version, if any has.
func (g goal) brokenHold(s *snapshot) string {
	for _, held := range g.Held {
		id := parseGroupKey(held.Key)
		live := s.group(id)
		if live == nil {
			continue
		}
		if version := live.Spec.Template.Spec.Version; version != "" && version != held.Version {
			return fmt.Sprintf("The change was made, but the group %s was to stay at %s, and something else has moved it to %s.",
				id.name, held.Version, version)
		}
	}
	return ""
}

func deletionProgress(s *snapshot, total int) ops.Progress {
	progress := ops.Progress{Done: max(0, total-len(s.machines)), Total: total, Stages: s.tree()}
	detail := cmp.Or(blockerAmong(s.allMachines()), plainMessage(s.cluster.conditions().Get("Deleting").Message))
	if s.cluster.paused() {
		detail, progress.Attention = "The cluster is paused, so the deletion waits.", true
	}
	progress.Message = strings.TrimSpace(machines(len(s.machines)) + " left. " + detail)
	return progress
}

// progress judges by the groups and machines themselves: the Cluster's own
// conditions say that all is well for a moment after it has been changed.
func (g goal) progress(s *snapshot, since time.Time) ops.Progress {
	var progress ops.Progress
	var waits []string
	broken := 0
	for _, group := range g.Groups {
		id := parseGroupKey(group.Key)
		done, total, wait := group.progress(s, since)
		broken += group.brokenKept(s.machinesOf(id))
		progress.Done, progress.Total = progress.Done+done, progress.Total+total
		stage := display.TreeItem{Title: cmp.Or(id.name, "Control plane"), Health: fleet.Healthy, Children: machineNodes(s.machinesOf(id))}
		if wait != "" {
			stage.Health, stage.Message = fleet.Changing, english.UpperFirst(wait)+"."
			waits = append(waits, strings.TrimSpace(stage.Title+": "+wait+". "+blockerAmong(s.machinesOf(id))))
		}
		progress.Stages = append(progress.Stages, stage)
	}
	c := s.cluster
	topology := c.conditions().Get("TopologyReconciled")
	switch creating := g.ClusterUID == ""; {
	case c.paused() && (creating && g.Paused || len(g.Groups) == 0 && g.Paused):
		// Nothing more happens to a paused cluster; releases before v1.9 do not even say that they have noticed.
		if paused := c.conditions().Get("Paused"); paused.False() {
			progress.Message = "Waiting for Cluster API to pause."
		}
	case c.paused():
		progress.Message = "The cluster is paused, so this waits until it is resumed."
	case c.Metadata.Deleting():
	case !isCurrent(c):
		progress.Message = "Waiting for Cluster API to take up the change."
	case topology.False() && !isUnderWay(topology):
		// A passing conflict is reported the same way.
		progress.Attention = time.Since(topology.LastTransitionTime) > time.Minute
		progress.Message = sentence("Cluster API cannot apply the settings", plainMessage(topology.Message))
	case len(waits) > 0:
		progress.Message = waits[0]
	case topology.False() && !isDeferred(topology) && g.Subject == s.ref():
		progress.Message = sentence("Cluster API is still applying the settings", plainMessage(topology.Message))
	case creating && !availability(c).True():
		progress.Message = sentence("Waiting for the cluster to be available", plainMessage(availability(c).Message))
	}
	if progress.Message == "" {
		progress.State, progress.Message = ops.StateSucceeded, "The cluster is as asked."
		if broken > 0 {
			progress.Message += " It has " + english.Count(broken, "unhealthy machine") + " from before this change."
		}
	}
	return progress
}

func availability(c *cluster) kube.Condition {
	return cmp.Or(c.conditions().Get("Available"), c.conditions().Get("Ready"))
}

// isCurrent reports whether the controllers have seen the Cluster's latest spec.
func isCurrent(c *cluster) bool {
	generation, topology := c.Metadata.Generation, c.conditions().Get("TopologyReconciled")
	if c.Spec.Topology != nil && (topology.Type == "" || topology.ObservedGeneration != 0 && topology.ObservedGeneration < generation) {
		return false
	}
	return c.Status.ObservedGeneration >= generation && !c.conditions().Get("Paused").True()
}

// progress counts the machines that are as asked, and says what the group still waits for.
func (g groupGoal) progress(s *snapshot, since time.Time) (done, total int, wait string) {
	id := parseGroupKey(g.Key)
	live, members := s.group(id), s.machinesOf(id)
	count := s.cluster.health().ControlPlane
	switch {
	case g.Gone && (live != nil || len(members) > 0):
		return 0, 0, machines(len(members)) + " left"
	case g.Gone:
		return 0, 0, ""
	case live != nil:
		count = live.counters()
	case id.kind != controlPlane:
		return 0, orZero(g.Replicas), "not made yet"
	}
	wanted := cmp.Or(g.Replicas, count.Desired)
	total = orZero(wanted)
	if wanted == nil {
		total = len(members)
	}
	young := time.Since(since) < countersLag[g.Rollout] && g.Version == ""
	for _, m := range members {
		old := g.Version != "" && m.Spec.Version != "" && m.Spec.Version != g.Version || m.conditions().Get("UpToDate").False() ||
			young && m.Metadata.CreationTimestamp.Before(since)
		if !old && machineStatus(m).Health == fleet.Healthy {
			done++
		}
	}
	// Pools and hosted control planes need not show their members as Machines.
	if len(members) == 0 && id.kind != machineDeployment {
		done = count.Ready
	}
	done = min(done, total)
	broken := g.brokenKept(members)
	switch {
	case live != nil && g.Version != "" && live.Spec.Template.Spec.Version != g.Version:
		wait = "waiting for its turn"
	case live != nil && live.Status.ObservedGeneration < live.Metadata.Generation, count.Desired != nil && *count.Desired != total:
		wait = "waiting to take up the change"
	case done+broken < total:
		wait = fmt.Sprintf("%d of %d ready as asked", done, total)
	case len(members) > total:
		wait = machines(len(members)-total) + " still to be removed"
	case count.Desired != nil && !count.settledAt(total, broken), live != nil && isBusy(live):
		wait = "settling"
	}
	return done, total, wait
}

// brokenKept counts the unhealthy machines that the change leaves alone. They may wait for days for their
// repair, which is no part of it. They are told by their order, as the server's clock may differ from Watchbill's.
func (g groupGoal) brokenKept(members []*machine) (count int) {
	oldestFirst := slices.SortedFunc(slices.Values(members), func(a, b *machine) int {
		return a.Metadata.CreationTimestamp.Compare(b.Metadata.CreationTimestamp)
	})
	for _, m := range oldestFirst[:min(g.Kept, len(members))] {
		if health := machineStatus(m).Health; health == fleet.Degraded || health == fleet.Failed {
			count++
		}
	}
	return count
}

func (n counters) settledAt(total, broken int) bool {
	serving := min(n.Ready, *cmp.Or(n.Available, &total))
	return n.Replicas == total && serving >= total-broken && *cmp.Or(n.UpToDate, &total) == total
}

func isBusy(g *machineGroup) bool {
	return slices.ContainsFunc([]string{"RollingOut", "ScalingUp", "ScalingDown"}, func(activity string) bool { return g.conditions().Get(activity).True() })
}
