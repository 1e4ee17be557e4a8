package ack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/display"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/kube"
)

// stepApprove is the one step that goes to the cluster's Kubernetes API. ACK's own API has no call for it.
const stepApprove = "PatchNode"

func (p *provider) approveForm(_ context.Context, t *target, _ *form.Field) (providers.Draft, error) {
	fault := t.Fault
	if i := slices.IndexFunc(t.Cluster.Faults, func(f fleet.Fault) bool { return f.Member == t.Member }); i >= 0 {
		if fault != nil && fault.Key != t.Cluster.Faults[i].Key {
			return providers.Draft{}, apperr.Errorf(apperr.Conflict, "ACK has asked anew since, and that needs a decision of its own.")
		}
		fault = &t.Cluster.Faults[i]
	}
	if fault == nil {
		return providers.Draft{}, apperr.Errorf(apperr.Conflict, "ACK is not asking to repair this node.")
	}
	asked := private[inquiry](fault.Private)
	return providers.Draft{Plan: func(ctx context.Context) (ops.Proposal, error) {
		live, err := p.kubeNode(ctx, t.clusterID, asked.Node)
		switch {
		case err != nil:
			return ops.Proposal{}, apperr.Errorf(apperr.Unavailable, "%s", sentenceOf(err))
		case live == nil || live.Metadata.UID != asked.UID:
			return ops.Proposal{}, apperr.Errorf(apperr.Conflict, "%s has been removed or replaced since ACK asked.", asked.Node)
		case !live.asks(asked.Question):
			return ops.Proposal{}, apperr.Errorf(apperr.Conflict, "ACK is no longer asking to repair %s.", asked.Node)
		}
		return approval(t, asked)
	}}, nil
}

// approval answers only the Node and the question that were shown. It never removes a label, which would approve too.
func approval(t *target, asked inquiry) (ops.Proposal, error) {
	q := asked.Question
	answer, before := kube.Add, ""
	if q.Approved.Key == q.Inquiring.Key {
		answer, before = kube.Replace, q.Inquiring.Value
	}
	patch := []kube.PatchOp{
		kube.Test("/metadata/uid", asked.UID),
		kube.Test(kube.Pointer("metadata", "labels", q.Inquiring.Key), q.Inquiring.Value),
		answer(kube.Pointer("metadata", "labels", q.Approved.Key), q.Approved.Value),
	}
	path, err := nodesResource.Named("", asked.Node).Path()
	return ops.Proposal{
		Title:        "Approve the repair of " + asked.Node,
		Changes:      []form.Change{{Label: "Label " + q.Approved.Key, Before: before, After: q.Approved.Value}},
		Consequences: q.consequences(t.pool),
		Assumed:      []fleet.Fact{{Name: "The node", Value: asked.UID}},
		Steps:        []ops.Step{{Name: stepApprove, Title: "Label the Node as approved", Method: http.MethodPatch, Path: path, Body: providers.JSON(patch)}},
		Goal:         providers.JSON(goal{Cluster: t.clusterID, Inquiry: &asked}),
		NeverWaits:   true,
		Deadline:     90 * time.Minute,
	}, err
}

func (p *provider) sendApproval(ctx context.Context, g goal, step ops.Step) error {
	var patch []kube.PatchOp
	if err := json.Unmarshal(step.Body, &patch); err != nil {
		return providers.Refused("The stored approval cannot be read: %s.", err)
	}
	sent, unapplied := false, false
	err := p.withKube(ctx, g.Cluster, func(ctx context.Context, client *kube.Client) error {
		_, err := client.Patch(ctx, nodesResource.Named("", g.Inquiry.Node), patch, kube.WriteOptions{}, nil)
		sent, unapplied = true, kube.NotApplied(err)
		return err
	})
	_, blocked := errors.AsType[*providers.Blocked](err)
	switch code := kube.Code(err); {
	case err == nil:
		p.watched(g.Cluster).approvals.note(*g.Inquiry, time.Now())
		return nil
	case kube.IsTestFailed(err) || kube.IsGone(err):
		return providers.Outdated("ACK is no longer asking to repair %s.", g.Inquiry.Node)
	case blocked:
		return err
	case sent && !unapplied:
		// Dated ahead, so that a label still inquiring is not taken for a second question meanwhile.
		p.watched(g.Cluster).approvals.note(*g.Inquiry, time.Now().Add(time.Hour))
		return err
	case code == 0 || code == http.StatusUnauthorized || code == http.StatusTooManyRequests:
		return providers.Later(max(p.poll, kube.RetryAfter(err)), "%s", sentenceOf(err))
	}
	return providers.Refused("The cluster refused the approval: %s", err)
}

func (p *provider) findApproval(ctx context.Context, g goal, sentAt time.Time) (providers.Effect, error) {
	asked := *g.Inquiry
	live, err := p.kubeNode(ctx, g.Cluster, asked.Node)
	if err != nil || live == nil || live.Metadata.UID != asked.UID {
		return providers.CannotTell, err
	}
	// A label that still inquires is not safe to answer again: it may be the repair's next question.
	if live.asks(asked.Question) {
		return providers.CannotTell, nil
	}
	if !live.has(asked.Question.Approved) {
		if events, err := p.repairEvents(ctx, g.Cluster, asked.Node, sentAt); err != nil || len(events) == 0 {
			return providers.CannotTell, err
		}
	}
	p.watched(g.Cluster).approvals.note(asked, time.Now())
	return providers.Happened, nil
}

// followApproval waits until the node is healthy again, or ACK has its next question.
func (p *provider) followApproval(ctx context.Context, g goal, sentAt time.Time) (ops.Progress, error) {
	asked := *g.Inquiry
	live, err := p.kubeNode(ctx, g.Cluster, asked.Node)
	if err != nil {
		return ops.Progress{}, err
	}
	if live == nil {
		return ops.Progress{State: ops.StateFailed, Message: asked.Node + " left the cluster before ACK had repaired it."}, nil
	}
	progress := ops.Progress{Message: "Waiting for ACK to begin."}
	events, _ := p.repairEvents(ctx, g.Cluster, asked.Node, sentAt) // They add detail; the Node itself decides.
	for _, e := range events {
		stage := display.TreeItem{Title: e.Reason, Message: e.Message, Since: e.time(), Health: fleet.Healthy}
		progress.Message = "ACK is repairing the node."
		if e.Reason == "NodeRepairFailed" || e.Reason == "NodeRepairIgnore" {
			stage.Health, progress.State = fleet.Failed, ops.StateFailed
		}
		progress.Stages = append(progress.Stages, stage)
	}
	switch {
	case !live.tainted() && len(live.troubles()) == 0:
		progress.State, progress.Message = ops.StateSucceeded, "The node is healthy again."
	case progress.State == ops.StateFailed:
		progress.Message = fmt.Sprintf("ACK could not repair the node: %s. It starts no other repair in this pool until the node is mended or removed.", events[len(events)-1].Message)
	case live.asks(asked.Question) || slices.ContainsFunc(live.questions(policy{}), live.asks) || p.asksNext(g, asked):
		progress.State, progress.Message = ops.StateSucceeded, "ACK took this step, and now asks before the next."
	}
	return progress, nil
}

// asksNext reports whether the last poll saw the node ask with another of its policy's own labels.
func (p *provider) asksNext(g goal, asked inquiry) bool {
	w := p.watched(g.Cluster)
	if !w.polling.TryLock() {
		return false // A poll can take long, and the next look will do.
	}
	defer w.polling.Unlock()
	e := w.episodes[asked.UID]
	return e != nil && !e.answered && e.key() != asked.key()
}
