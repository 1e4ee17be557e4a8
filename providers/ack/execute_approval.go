package ack

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	"example.com/watchbill/internal/model/display"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/kube"
)

// approvalExecution answers ACK's inquiry on a Node, and follows the repair.
type approvalExecution struct {
	execution
	provider *provider
}

func (p *provider) newApprovalExecution(job providers.Job, g goal) approvalExecution {
	return approvalExecution{p.newExecution(job, g), p}
}

func (e approvalExecution) Send(ctx context.Context, step ops.Step) error {
	var patch []kube.PatchOp
	if err := json.Unmarshal(step.Body, &patch); err != nil {
		return providers.Refused("The stored approval cannot be read: %s.", err)
	}
	mayHaveApplied := false
	err := e.provider.withKube(ctx, e.goal.Cluster, func(ctx context.Context, client *kube.Client) error {
		_, err := client.Patch(ctx, nodesResource.Named("", e.goal.Inquiry.Node), patch, kube.WriteOptions{}, nil)
		mayHaveApplied = !kube.NotApplied(err)
		return err
	})
	_, blocked := errors.AsType[*providers.Blocked](err)
	switch code := kube.Code(err); {
	case err == nil:
		e.provider.stateOf(e.goal.Cluster).approvals.note(*e.goal.Inquiry, time.Now())
		return nil
	case kube.IsTestFailed(err) || kube.IsGone(err):
		return providers.Outdated("ACK is no longer asking to repair %s.", e.goal.Inquiry.Node)
	case blocked:
		return err
	case mayHaveApplied:
		// Dated ahead, so that a label still inquiring is not taken for a second question meanwhile.
		e.provider.stateOf(e.goal.Cluster).approvals.note(*e.goal.Inquiry, time.Now().Add(time.Hour))
		return err
	case code == 0 || code == http.StatusUnauthorized || code == http.StatusTooManyRequests:
		return providers.Later(max(e.poll, kube.RetryAfter(err)), "%s", sentenceOf(err))
	}
	return providers.Refused("The cluster refused the approval: %s", err)
}

func (e approvalExecution) Find(ctx context.Context, _ ops.Step) (providers.Effect, error) {
	asked := *e.goal.Inquiry
	live, err := e.provider.kubeNode(ctx, e.goal.Cluster, asked.Node)
	if err != nil || live == nil || live.Metadata.UID != asked.UID {
		return providers.CannotTell, err
	}
	// A label that still inquires is not safe to answer again: it may be the repair's next question.
	if live.asks(asked.Question) {
		return providers.CannotTell, nil
	}
	if !live.has(asked.Question.Approved) {
		events, err := e.provider.repairEvents(ctx, e.goal.Cluster, asked.Node, e.job.Run.SentAt)
		if err != nil || len(events) == 0 {
			return providers.CannotTell, err
		}
	}
	e.provider.stateOf(e.goal.Cluster).approvals.note(asked, time.Now())
	return providers.Happened, nil
}

func (e approvalExecution) Follow(ctx context.Context) (ops.Progress, error) {
	return e.job.EndIfStalled(e.follow(ctx))
}

// follow waits until the node is healthy again, or ACK has its next question.
func (e approvalExecution) follow(ctx context.Context) (ops.Progress, error) {
	asked := *e.goal.Inquiry
	live, err := e.provider.kubeNode(ctx, e.goal.Cluster, asked.Node)
	if err != nil {
		return ops.Progress{}, err
	}
	if live == nil {
		return ops.Progress{State: ops.StateFailed, Message: asked.Node + " left the cluster before ACK had repaired it."}, nil
	}
	progress := ops.Progress{Message: "Waiting for ACK to begin."}
	// The events add detail; the Node itself decides.
	events, _ := e.provider.repairEvents(ctx, e.goal.Cluster, asked.Node, e.job.Run.SentAt)
	for _, event := range events {
		stage := display.TreeItem{Title: event.Reason, Message: event.Message, Since: event.time(), Health: fleet.Healthy}
		progress.Message = "ACK is repairing the node."
		if event.Reason == "NodeRepairFailed" || event.Reason == "NodeRepairIgnore" {
			stage.Health = fleet.Failed
			progress.State = ops.StateFailed
		}
		progress.Stages = append(progress.Stages, stage)
	}
	// A Node that showed no fault before the approval proves nothing by showing none now.
	isRepaired := slices.ContainsFunc(events, func(event repairEvent) bool { return event.Reason == "NodeRepairSucceed" })
	isUnproven := e.goal.Unseen && !isRepaired
	switch {
	case live.looksHealthy() && !isUnproven:
		progress.State = ops.StateSucceeded
		progress.Message = "The node is healthy again."
	case progress.State == ops.StateFailed:
		progress.Message = "ACK could not repair the node: " + events[len(events)-1].Message +
			". It starts no other repair in this pool until the node is mended or removed."
	case live.asks(asked.Question) || slices.ContainsFunc(live.questions(policy{}), live.asks) || e.asksNext(asked):
		progress.State = ops.StateSucceeded
		progress.Message = "ACK took this step, and now asks before the next."
	case e.job.Lasted(learnedWaiting, isUnproven && len(events) == 0) > convergencePolls*e.poll:
		progress.State = ops.StateUnknown
		progress.Message = "The Node showed no fault, and ACK has recorded no repair of it, so Watchbill cannot tell whether one was made."
	}
	return progress, nil
}

// asksNext reports whether the last poll saw the node ask with another of its policy's own labels.
func (e approvalExecution) asksNext(asked inquiry) bool {
	w := e.provider.stateOf(e.goal.Cluster)
	if !w.polling.TryLock() {
		return false // A poll can take long, and the next look will do.
	}
	defer w.polling.Unlock()
	current := w.episodes[asked.UID]
	return current != nil && !current.answered && current.key() != asked.key()
}

func (n *kubeNode) looksHealthy() bool { return !n.tainted() && len(n.faultConditions()) == 0 }
