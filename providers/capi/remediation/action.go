package remediation

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/capi/objects"
	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube"
	"example.com/watchbill/providers/kube/write"
)

const (
	ActionRepair = "repair"

	stepAsk     = "repair/ask"
	stepApprove = "repair/approve"
	stepRemove  = "repair/remove"

	reasonWaiting   = "WaitingForRemediation"
	approvalMessage = "Approved in Watchbill"

	repairDeadline = 30 * time.Minute
	// confirmationWait is how long to leave the health check before looking again for its verdict.
	confirmationWait = 2 * time.Second
)

// repairGoal names the Machine that a repair replaces.
type repairGoal struct {
	Cluster    string `json:"cluster"`
	ClusterUID string `json:"clusterUID"`
	Group      string `json:"group"`
	Machine    string `json:"machine"`
	UID        string `json:"uid"`
	// Asked means that a person wants it replaced, whatever its health.
	Asked bool `json:"asked,omitempty"`
}

// repairTask ties a repair to the history entry that its Machine's removal would otherwise get.
func repairTask(machineUID string) string { return "repair/" + machineUID }

// RepairForm has no fields. It plans the replacement of the request's member.
func (p Repairer) RepairForm(_ context.Context, request providers.Request, _ *form.Field) (providers.Draft, error) {
	goal := repairGoal{Cluster: request.Cluster.Key, ClusterUID: request.Cluster.UID, Asked: request.Fault == nil}
	for _, member := range request.Cluster.Members {
		if member.Key == request.Member {
			goal.Machine = member.Name
			goal.UID = member.UID
			goal.Group = member.Group
		}
	}
	if fault := request.Fault; fault != nil {
		goal.Machine = fault.MemberName
		goal.UID = fault.MemberUID
		goal.Group = fault.Group
	}
	return providers.Draft{Plan: func(ctx context.Context) (ops.Proposal, error) { return p.planRepair(ctx, goal) }}, nil
}

func (p Repairer) planRepair(ctx context.Context, goal repairGoal) (ops.Proposal, error) {
	c, err := p.readCase(ctx, goal)
	if err != nil {
		return ops.Proposal{}, err
	}
	if reason := c.refusal(goal.Asked); reason != "" {
		return ops.Proposal{}, apperr.Errorf(apperr.Conflict, "%s", reason)
	}
	path, err := c.ref().Path()
	if err != nil {
		return ops.Proposal{}, err
	}
	proposal := ops.Proposal{
		Title:        "Replace " + goal.Machine,
		Changes:      []form.Change{{Label: "Machine", Before: goal.Machine, After: "a new machine"}},
		Consequences: c.consequences(),
		Assumed:      []fleet.Fact{{Name: "The cluster", Value: goal.ClusterUID}, {Name: "The machine", Value: goal.UID}},
		Goal:         providers.JSON(goal), NeverWaits: true, Cancellable: !c.InPool(), Deadline: repairDeadline,
	}
	if c.InPool() {
		proposal.Steps = []ops.Step{{
			Name: stepRemove, Title: "Delete the machine", Method: http.MethodDelete, Path: path,
			Body: providers.JSON(jsondoc.Object{"preconditions": jsondoc.Object{"uid": goal.UID}}),
		}}
		return proposal, nil
	}
	if goal.Asked {
		proposal.Steps = append(proposal.Steps, ops.Step{
			Name: stepAsk, Title: "Have the health check fail the machine", Method: http.MethodPatch, Path: path,
			Body: providers.JSON(askPatch(goal.UID, "")),
		})
	}
	if !c.automatic() || !goal.Asked {
		proposal.Steps = append(proposal.Steps, ops.Step{
			Name: stepApprove, Title: "Tell the machine's owner to replace it", Method: http.MethodPatch, Path: path + "/status",
			Body: providers.JSON([]kube.PatchOp{kube.Test("/metadata/uid", goal.UID), kube.Add("/status/conditions/-", approval(time.Time{}))}),
		})
	}
	return proposal, nil
}

// askPatch sets the annotation that fails a Machine's health check, or with nil removes it.
func askPatch(uid string, value any) jsondoc.Object {
	return jsondoc.Object{"metadata": jsondoc.Object{"uid": uid, "annotations": jsondoc.Object{objects.AnnotationRemediate: value}}}
}

func approval(at time.Time) kube.Condition {
	return kube.Condition{
		Type: objects.ConditionApproval, Status: "False", Reason: reasonWaiting,
		Message: approvalMessage, LastTransitionTime: at,
	}
}

// readCase reads the goal's Machine afresh. The case has no machine if that one is gone, and no state if its cluster is.
func (p Repairer) readCase(ctx context.Context, goal repairGoal) (repairCase, error) {
	cs, err := p.readCurrentState(ctx, goal.Cluster, goal.ClusterUID)
	if cs == nil {
		return repairCase{}, err
	}
	for i := range cs.Machines {
		if cs.Machines[i].Metadata.UID == goal.UID {
			return cs.caseOf(&cs.Machines[i]), nil
		}
	}
	return repairCase{state: cs}, nil
}

func (c repairCase) ref() kube.Ref {
	return c.state.API.Resource("machines").Named(c.Metadata.Namespace, c.Metadata.Name)
}

// automatic reports whether a check on the Machine approves by itself.
func (c repairCase) automatic() bool {
	return slices.ContainsFunc(c.checks, func(check *healthCheck) bool { return check.mode() == fleet.Automatic })
}

// underWay reports whether the Machine's replacement needs nothing more from Watchbill.
func (c repairCase) underWay() bool {
	return c.Machine == nil || c.Metadata.Deleting() || !c.InPool() && c.Approved() && c.Flagged()
}

// refusal says why the repair must not start now, or is "".
func (c repairCase) refusal(asked bool) string {
	switch {
	case c.Machine == nil:
		return "The machine is gone, or has been replaced already."
	case c.underWay():
		return "The machine's replacement is already under way."
	}
	if reason := c.hold(); reason != "" {
		return reason
	}
	_, failing := c.failure()
	switch {
	case asked && !c.InPool() && c.gate == nil && !c.automatic():
		return NoCheckToAsk
	case asked:
		return ""
	case c.gate == nil:
		return "The machine's health check no longer asks Watchbill."
	case !failing:
		return "The machine has recovered."
	case !c.confirmed():
		return c.unconfirmed()
	}
	return ""
}

const NoCheckToAsk = "Its owner replaces only a machine that has failed a health check, and Watchbill has none to ask. " +
	"Turn on repair approval for its group first."

// repairJob carries out a repair.
type repairJob struct {
	Repairer
	job  providers.Job
	goal repairGoal
}

// Send reads everything again, and makes its write only if the Machine has not changed since.
func (j repairJob) Send(ctx context.Context, step ops.Step) error {
	c, err := j.readCase(ctx, j.goal)
	if err != nil {
		return providers.Later(0, "The machine cannot be read just now: %v", err)
	}
	j.job.Run.Tasks = []string{repairTask(j.goal.UID)}
	if afterAsking := step.Name == stepApprove && j.goal.Asked; afterAsking {
		if c.underWay() {
			return nil
		}
		if !c.Asked() {
			return providers.Outdated("The request to replace the machine was taken back outside Watchbill.")
		}
		if reason := c.refusal(false); reason != "" {
			return providers.Later(confirmationWait, "%s", reason)
		}
	} else if reason := c.refusal(j.goal.Asked); reason != "" {
		return providers.Outdated("%s", reason)
	}

	meta := c.Metadata
	switch step.Name {
	case stepAsk:
		patch := askPatch(j.goal.UID, "")
		jsondoc.Put(patch, meta.ResourceVersion, "metadata", "resourceVersion")
		_, err = j.Client.Merge(ctx, c.ref(), patch, kube.WriteOptions{}, nil)
	case stepRemove:
		err = j.Client.Delete(ctx, c.ref(), kube.DeleteOptions{UID: meta.UID, ResourceVersion: meta.ResourceVersion})
	default:
		now := time.Now().UTC().Truncate(time.Second)
		ours := kube.Condition{
			Type: objects.ConditionOurs, Status: "True", Reason: "Approved", Message: "Plan " + j.job.Plan.ID, LastTransitionTime: now,
		}
		_, err = j.Client.Patch(ctx, c.ref().Status(), c.setApproval(approval(now), ours), kube.WriteOptions{}, nil)
	}
	if kube.IsConflict(err) || kube.IsTestFailed(err) {
		return providers.Later(0, "The machine changed at the last moment, and will be read again.")
	}
	return write.Outcome(objects.Product, err, false)
}

// setApproval makes the patch that replaces the Machine's approval conditions with the given ones.
// Either API version has two lists, and which of them an owner reads depends on the release it was built with.
func (c repairCase) setApproval(conditions ...kube.Condition) []kube.PatchOp {
	patch := []kube.PatchOp{kube.Test("/metadata/uid", c.Metadata.UID), kube.Replace("/metadata/resourceVersion", c.Metadata.ResourceVersion)}
	edit := func(pointer string, list kube.Conditions, conditions []kube.Condition) {
		for i := len(list) - 1; i >= 0; i-- {
			if list[i].Type == objects.ConditionApproval || list[i].Type == objects.ConditionOurs {
				patch = append(patch, kube.Remove(pointer+"/"+strconv.Itoa(i)))
			}
		}
		for _, condition := range conditions {
			patch = append(patch, kube.Add(pointer+"/-", condition))
		}
	}
	edit("/status/conditions", c.Status.Conditions, conditions)
	if old := c.Status.Deprecated.V1beta1.Conditions; len(old) > 0 {
		edit("/status/deprecated/v1beta1/conditions", old, oldApproval(conditions))
	}
	if newer := c.Status.V1beta2; newer != nil {
		edit("/status/v1beta2/conditions", newer.Conditions, conditions)
	}
	return patch
}

// oldApproval is the approval among the conditions, as the health check would write it to the old list.
func oldApproval(conditions kube.Conditions) []kube.Condition {
	old := conditions.Get(objects.ConditionApproval)
	if old.Type == "" {
		return nil
	}
	old.Severity = "Warning"
	return []kube.Condition{old}
}

// Find can always tell: each write carries the Machine's resource version, so at most one of them lands.
func (j repairJob) Find(ctx context.Context, step ops.Step) (providers.Effect, error) {
	c, err := j.readCase(ctx, j.goal)
	if err != nil {
		return providers.CannotTell, err
	}
	j.job.Run.Tasks = []string{repairTask(j.goal.UID)}
	if c.underWay() || step.Name == stepAsk && c.Asked() {
		return providers.Happened, nil
	}
	return providers.SafeToSend, nil
}
