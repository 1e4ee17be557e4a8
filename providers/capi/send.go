package capi

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/kube"
)

const (
	stepCreate = "create"
	stepPatch  = "patch"
	stepDelete = "delete"

	retryAfter = 2 * time.Second
)

// goal is the state that an operation is to reach.
type goal struct {
	// Cluster is the cluster's Key. ClusterUID is empty for one that is being created.
	Cluster    string `json:"cluster"`
	ClusterUID string `json:"clusterUID,omitempty"`
	// Subject is the object written, with its UID and its generation when the plan was made.
	Subject    kube.Ref `json:"subject"`
	UID        string   `json:"uid,omitempty"`
	Generation int64    `json:"generation,omitempty"`
	// Changes are the values that the subject must show.
	Changes []difference `json:"changes,omitempty"`
	Groups  []groupGoal  `json:"groups,omitempty"`
	// Held are the groups that the plan leaves at an older version.
	Held    []groupGoal `json:"held,omitempty"`
	Paused  bool        `json:"paused,omitempty"`
	Deletes bool        `json:"deletes,omitempty"`
	// Git names the tool that is to make the change in Watchbill's place.
	Git string `json:"git,omitempty"`
}

type groupGoal struct {
	Key  string `json:"key"`
	Gone bool   `json:"gone,omitempty"`
	// Replicas is nil where an autoscaler decides.
	Replicas *int      `json:"replicas,omitempty"`
	Version  string    `json:"version,omitempty"`
	Rollout  certainty `json:"rollout,omitempty"`
	// Kept is how many of the machines that the group had are to stay as they are.
	Kept int `json:"kept,omitempty"`
}

func (e *editor) goal() goal {
	key := clusterKey(e.cluster.Metadata.Namespace, e.cluster.Metadata.Name)
	if e.creating() {
		key = clusterKey(e.subject.Namespace, e.subject.Name)
	}
	return goal{Cluster: key, ClusterUID: e.cluster.Metadata.UID, Subject: e.subject, UID: e.meta.UID, Generation: e.meta.Generation}
}

func (ef effect) goal() groupGoal {
	g := groupGoal{Key: ef.key(), Gone: ef.removed, Version: ef.upgrade, Rollout: ef.rollout}
	if !ef.autoscaled() && !ef.removed && ef.from != ef.to {
		g.Replicas = &ef.to
	}
	if ef.rollout == unaffected {
		g.Kept = min(ef.from, ef.to)
	}
	return g
}

func goalOf(job providers.Job) (g goal, err error) {
	err = decodeJSON(job.Plan.Goal, &g)
	return g, err
}

// shownBy reports whether an object has all the changes.
func (g goal) shownBy(object document) bool {
	return !slices.ContainsFunc(g.Changes, func(d difference) bool { return !contains(valueAt(object, d.Path), d.After) })
}

func (p *provider) Send(ctx context.Context, job providers.Job, step ops.Step) error {
	if own := p.ownJobOf(job); own != nil {
		return own.send(ctx, step)
	}
	g, err := goalOf(job)
	if err != nil {
		return providers.Refused("The plan cannot be read: %v", err)
	}
	switch step.Name {
	case stepCreate:
		var created kube.Object
		_, err = p.client.Create(ctx, g.Subject.Resource, g.Subject.Namespace, step.Body, kube.WriteOptions{}, &created)
		if job.Run.CreatedUID = created.Metadata.UID; err == nil && job.Run.CreatedUID == "" {
			return errors.New("the answer is not the new cluster")
		}
	case stepPatch:
		var patch []kube.PatchOp
		if patch, err = patchIn(step); err != nil {
			return providers.Refused("The plan cannot be read: %v", err)
		}
		_, err = p.client.Patch(ctx, g.Subject, patch, kube.WriteOptions{}, nil)
	case stepDelete:
		err = p.client.Delete(ctx, g.Subject, kube.DeleteOptions{UID: g.UID})
	default:
		return providers.Refused("Cluster API has no step %q.", step.Name)
	}
	return writeOutcome(err, step.Shown != nil)
}

// patchIn reads a step's patch with each value exactly as it was approved.
func patchIn(step ops.Step) ([]kube.PatchOp, error) {
	var stored []struct {
		Op, Path string
		Value    json.RawMessage
	}
	err := json.Unmarshal(step.Body, &stored)
	patch := make([]kube.PatchOp, len(stored))
	for i, op := range stored {
		if patch[i] = (kube.PatchOp{Op: op.Op, Path: op.Path}); op.Value != nil {
			patch[i].Value = op.Value
		}
	}
	return patch, err
}

// writeOutcome tells the runner whether a failed write may have happened. The
// server's words can repeat what was sent, so they are left out if that was secret.
func writeOutcome(err error, secret bool) error {
	_, blocked := errors.AsType[*providers.Blocked](err)
	switch code := kube.Code(err); {
	case err == nil || blocked || !kube.NotApplied(err):
		return err
	case code == 0 || code == http.StatusTooManyRequests || code == http.StatusUnauthorized:
		return providers.Later(max(retryAfter, kube.RetryAfter(err)), "The management cluster cannot take the request just now: %v", explain(err))
	case code == http.StatusConflict || code == http.StatusNotFound || kube.IsTestFailed(err):
		return providers.Outdated("The cluster changed just before the request arrived, so nothing was done.")
	case secret:
		return providers.Refused("The management cluster refused the request (HTTP %d). Plan it again to see why.", code)
	}
	return providers.Refused("The management cluster refused the request: %v", err)
}

// Find relies on each write being guarded: a name can be taken only once, and a
// patch tests what it replaces, so a first request that arrives late cannot double it.
func (p *provider) Find(ctx context.Context, job providers.Job, step ops.Step) (providers.Effect, error) {
	if own := p.ownJobOf(job); own != nil {
		return own.find(ctx, step)
	}
	g, err := goalOf(job)
	if err != nil {
		return providers.CannotTell, err
	}
	var live kube.Object
	object, err := p.readObject(ctx, g.Subject, &live)
	if err != nil && !kube.IsGone(err) {
		return providers.CannotTell, explain(err)
	}
	meta := live.Metadata
	switch {
	case step.Name == stepCreate && meta.Annotations[annotationCreatedBy] == job.Plan.ID && meta.UID != "":
		job.Run.CreatedUID = meta.UID
		return providers.Happened, nil
	case step.Name == stepDelete && (meta.UID != g.UID || meta.Deleting()):
		return providers.Happened, nil
	case step.Name != stepPatch:
		return providers.SafeToSend, nil
	case meta.UID != g.UID:
		return providers.CannotTell, nil
	case len(g.Changes) > 0 && g.shownBy(object):
		return providers.Happened, nil
	case meta.Generation == g.Generation:
		return providers.SafeToSend, nil
	}
	// It may have been applied and then changed again.
	return providers.CannotTell, nil
}

const learnedCancelled = "cancelled"

// Control stops the wait for a commit. Cluster API itself has no way to cancel a change.
func (p *provider) Control(ctx context.Context, job providers.Job, control ops.Control) error {
	if own := p.ownJobOf(job); own != nil && control == ops.Cancel {
		return own.cancel(ctx)
	}
	if g, err := goalOf(job); err != nil || g.Git == "" || control != ops.Cancel || job.Run.Learned[learnedShown] != "" {
		return apperr.Errorf(apperr.Conflict, "Cluster API cannot stop a change once it is made. Pause the cluster, or plan the change back.")
	}
	job.Run.Learned[learnedCancelled] = "true"
	return nil
}
