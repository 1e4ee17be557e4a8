package ack

import (
	"context"
	"net/http"
	"slices"
	"time"

	"example.com/watchbill/internal/model/apperr"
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
		return approval(t, asked, live)
	}}, nil
}

// approval answers only the Node and the question that were shown. It never removes a label, which would approve too.
func approval(t *target, asked inquiry, live *kubeNode) (ops.Proposal, error) {
	q := asked.Question
	answer, before := kube.Add, ""
	if q.Approved.Key == q.Inquiring.Key {
		answer = kube.Replace
		before = q.Inquiring.Value
	}
	patch := []kube.PatchOp{
		kube.Test("/metadata/uid", asked.UID),
		kube.Test(kube.Pointer("metadata", "labels", q.Inquiring.Key), q.Inquiring.Value),
		answer(kube.Pointer("metadata", "labels", q.Approved.Key), q.Approved.Value),
	}
	path, err := nodesResource.Named("", asked.Node).Path()
	label := ops.Step{
		Name: stepApprove, Title: "Label the Node as approved",
		Method: http.MethodPatch, Path: path, Body: providers.JSON(patch),
	}
	return ops.Proposal{
		Title:        "Approve the repair of " + asked.Node,
		Changes:      []form.Change{{Label: "Label " + q.Approved.Key, Before: before, After: q.Approved.Value}},
		Consequences: q.consequences(t.pool),
		Assumed:      []fleet.Fact{{Name: "The node", Value: asked.UID}},
		Steps:        []ops.Step{label},
		Goal:         providers.JSON(goal{Cluster: t.clusterID, Inquiry: &asked, Unseen: live.looksHealthy()}),
		NeverWaits:   true,
		Deadline:     90 * time.Minute,
	}, err
}
