package remediation

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/display"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers/capi/objects"
	"example.com/watchbill/providers/kube"
)

// repairStages are what a repair goes through once it is approved.
var repairStages = []string{"Wait for the machine's owner", "Drain and delete the machine", "Start the replacement"}

func (j repairJob) Follow(ctx context.Context) (ops.Progress, error) {
	goal := j.goal
	c, err := j.readCase(ctx, goal)
	switch {
	case err != nil:
		return ops.Progress{}, err
	case c.state == nil || c.state.Cluster.Metadata.Deleting():
		return ops.Progress{State: ops.StateCancelled, Message: "The cluster was deleted."}, nil
	case c.Machine == nil:
		return c.state.replacementProgress(goal), nil
	case c.Metadata.Deleting():
		return atRepairStage(1, c.Conditions().Get("Deleting"), "Waiting for "+goal.Machine+" to be drained and deleted."), nil
	case c.Approved() || goal.Asked && c.Asked():
		answer := c.Conditions().Get(objects.ConditionApproval)
		progress := atRepairStage(0, answer, "Waiting for the owner of "+goal.Machine+" to replace it.")
		progress.Controls = []ops.Control{ops.Cancel}
		progress.Attention = answer.Reason == "CannotBeRemediated"
		if c.state.Cluster.Paused() {
			progress.Message += " The cluster is paused."
		}
		return progress, nil
	case c.Serving():
		return ops.Progress{State: ops.StateCancelled, Message: goal.Machine + " is healthy, and was not replaced."}, nil
	}
	return ops.Progress{State: ops.StateCancelled, Message: "The approval was withdrawn before " + goal.Machine + " was replaced."}, nil
}

// replacementProgress takes the group's newest machine for the replacement. It does not wait for the
// whole group to be healthy: another failed machine may be waiting for this repair to end.
func (cs *clusterState) replacementProgress(goal repairGoal) ops.Progress {
	id := objects.ParseGroupKey(goal.Group)
	desired, sized := cs.Size(id)
	members := slices.DeleteFunc(cs.MachinesOf(id), func(m *objects.Machine) bool { return m.Metadata.Deleting() })
	if !sized && len(members) == 0 {
		return ops.Progress{State: ops.StateCancelled, Message: "The machine's group was removed."}
	}
	if len(members) < desired {
		scaling := cs.Cluster.Conditions()
		if group := cs.Group(id); group != nil {
			scaling = group.Conditions()
		}
		message := fmt.Sprintf("%s is gone. The group has %d of %d machines.", goal.Machine, len(members), desired)
		return atRepairStage(2, scaling.Get("ScalingUp"), message)
	}
	slices.SortFunc(members, func(a, b *objects.Machine) int {
		return b.Metadata.CreationTimestamp.Compare(a.Metadata.CreationTimestamp)
	})
	for _, m := range members {
		newest := m.Metadata.CreationTimestamp.Equal(members[0].Metadata.CreationTimestamp)
		if (newest || m.Status.NodeRef.Name == "" && !m.Flagged()) && !m.Serving() {
			return atRepairStage(2, m.Readiness(), "Waiting for the new machine "+m.Metadata.Name+" to be ready.")
		}
	}
	progress := atRepairStage(len(repairStages), kube.Condition{}, goal.Machine+" was replaced.")
	progress.State = ops.StateSucceeded
	return progress
}

// atRepairStage adds to message what Cluster API says that it is waiting for.
func atRepairStage(stage int, upstream kube.Condition, message string) ops.Progress {
	progress := ops.Progress{State: ops.StateRunning, Message: message, Done: stage, Total: len(repairStages)}
	if upstream.Message != "" && upstream.Reason != "WaitingForRemediation" {
		progress.Message += " Cluster API says: " + objects.PlainMessage(upstream.Message)
	}
	for i, title := range repairStages {
		item := display.TreeItem{Title: title}
		switch cmp.Compare(i, stage) {
		case -1:
			item.Health = fleet.Healthy
		case 0:
			item.Health = fleet.Changing
			item.Message = objects.PlainMessage(upstream.Message)
			item.Since = upstream.LastTransitionTime
		}
		progress.Stages = append(progress.Stages, item)
	}
	return progress
}

// Control cancels by taking back an approval that the Machine's owner has not yet acted on.
func (j repairJob) Control(ctx context.Context, control ops.Control) (err error) {
	if control != ops.Cancel {
		return objects.ErrCannotStop
	}
	// Other controllers write a Machine's status often, and each of their writes is a conflict.
	for range 5 {
		if err = j.withdraw(ctx, j.goal); !kube.IsConflict(err) {
			break
		}
	}
	return err
}

func (p Repairer) withdraw(ctx context.Context, goal repairGoal) error {
	c, err := p.readCase(ctx, goal)
	if err != nil {
		return err
	}
	// The owner says MachineDeleting just before it deletes, and does not look again.
	if c.Machine == nil || c.Metadata.Deleting() || c.Conditions().Get(objects.ConditionApproval).Reason == "MachineDeleting" {
		return apperr.Errorf(apperr.Conflict, "The machine's deletion has started, and cannot be stopped.")
	}
	if _, err := p.Client.Patch(ctx, c.ref().Status(), c.setApproval(), kube.WriteOptions{}, nil); err != nil || !goal.Asked {
		return err
	}
	_, err = p.Client.Merge(ctx, c.ref(), askPatch(goal.UID, nil), kube.WriteOptions{}, nil)
	return err
}
