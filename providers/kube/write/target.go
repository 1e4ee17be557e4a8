package write

import (
	"context"
	"errors"
	"net/http"
	"time"

	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube"
	"example.com/watchbill/providers/kube/connection"
	"example.com/watchbill/providers/kube/diff"
)

const retryAfter = 2 * time.Second

// Target is the object that a step writes, and what it must then show. A provider embeds it in its goal.
type Target struct {
	Subject kube.Ref `json:"subject"`
	// UID and Generation are as they were when the plan was made, and zero for a new object.
	UID        string            `json:"uid,omitempty"`
	Generation int64             `json:"generation,omitempty"`
	Changes    []diff.Difference `json:"changes,omitempty"`
}

// ShownBy reports whether an object has all the changes.
func (t Target) ShownBy(object jsondoc.Object) bool { return diff.ShownBy(object, t.Changes) }

// Send makes the write to an operation's main object, and records the UID of one that it creates.
func (t Target) Send(ctx context.Context, conn *connection.Conn, job providers.Job, step ops.Step) error {
	if step.Name != StepCreate {
		return t.Apply(ctx, conn, step)
	}
	var created kube.Object
	_, err := conn.Client.Create(ctx, t.Subject.Resource, t.Subject.Namespace, step.Body, kube.WriteOptions{}, &created)
	job.Run.CreatedUID = created.Metadata.UID
	if err == nil && job.Run.CreatedUID == "" {
		return errors.New("the answer is not the new cluster")
	}
	return Outcome(conn.Product, err, step.Shown != nil)
}

// Apply makes the write, and records nothing.
func (t Target) Apply(ctx context.Context, conn *connection.Conn, step ops.Step) (err error) {
	switch step.Name {
	case StepCreate:
		_, err = conn.Client.Create(ctx, t.Subject.Resource, t.Subject.Namespace, step.Body, kube.WriteOptions{}, nil)
	case StepPatch:
		patch, unreadable := patchIn(step)
		if unreadable != nil {
			return providers.Refused("The plan cannot be read: %v", unreadable)
		}
		_, err = conn.Client.Patch(ctx, t.Subject, patch, kube.WriteOptions{}, nil)
	case StepDelete:
		err = conn.Client.Delete(ctx, t.Subject, kube.DeleteOptions{UID: t.UID})
	default:
		return providers.Refused("%s has no step %q.", conn.Product.Title, step.Name)
	}
	return Outcome(conn.Product, err, step.Shown != nil)
}

// Outcome tells the runner whether a failed write may have happened. The
// server's words can repeat what was sent, so they are left out if that was secret.
func Outcome(product connection.Product, err error, secret bool) error {
	_, blocked := errors.AsType[*providers.Blocked](err)
	switch code := kube.Code(err); {
	case err == nil || blocked || !kube.NotApplied(err):
		return err
	case code == 0 || code == http.StatusTooManyRequests || code == http.StatusUnauthorized:
		wait := max(retryAfter, kube.RetryAfter(err))
		return providers.Later(wait, "The %s cannot take the request just now: %v", product.Server, product.Explain(err))
	case code == http.StatusConflict || code == http.StatusNotFound || kube.IsTestFailed(err):
		return providers.Outdated("The cluster changed just before the request arrived, so nothing was done.")
	case secret:
		return providers.Refused("The %s refused the request (HTTP %d). Plan it again to see why.", product.Server, code)
	}
	return providers.Refused("The %s refused the request: %v", product.Server, err)
}

// Find looks for the effect of Send. It relies on each write being guarded: a name can be taken only
// once, and a patch tests what it replaces, so a first request that arrives late cannot double it.
func (t Target) Find(ctx context.Context, conn *connection.Conn, job providers.Job, step ops.Step) (providers.Effect, error) {
	var live kube.Object
	object, err := conn.ReadObject(ctx, t.Subject, &live)
	if err != nil && !kube.IsGone(err) {
		return providers.CannotTell, conn.Product.Explain(err)
	}
	meta := live.Metadata
	switch {
	case step.Name == StepCreate && meta.Annotations[kube.AnnotationCreatedBy] == job.Plan.ID && meta.UID != "":
		job.Run.CreatedUID = meta.UID
		return providers.Happened, nil
	case step.Name == StepDelete && (meta.UID != t.UID || meta.Deleting()):
		return providers.Happened, nil
	case step.Name != StepPatch:
		return providers.SafeToSend, nil
	case meta.UID != t.UID:
		return providers.CannotTell, nil
	case len(t.Changes) > 0 && t.ShownBy(object):
		return providers.Happened, nil
	case meta.Generation == t.Generation:
		return providers.SafeToSend, nil
	}
	// It may have been applied and then changed again.
	return providers.CannotTell, nil
}
