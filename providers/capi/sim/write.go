package sim

import (
	"cmp"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
)

// maxBodyBytes is the API server's own limit.
const maxBodyBytes = 3 << 20

// submitted is an object as a caller wants it.
type submitted struct {
	Metadata metadata
	Spec     fields
	Status   struct{ Conditions []condition }
}

// outcome is a write that has passed admission.
type outcome struct {
	// preview answers a dry run, and a deletion.
	preview object
	commit  func()
}

func (s *simulator) write(c call) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(c.w, c.Body, maxBodyBytes))
	if err != nil {
		return nil, refuse(http.StatusRequestEntityTooLarge, "RequestEntityTooLarge", "%v", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var result outcome
	live, found := s.find(c.kind, c.namespace, c.name)
	switch {
	case c.Method == http.MethodPost && c.name == "":
		result, err = s.create(c, body)
	case !found:
		err = c.refuse(http.StatusNotFound, "NotFound", "not found")
	case c.Method == http.MethodPatch:
		result, err = s.patch(c, live, body)
	case c.Method == http.MethodDelete:
		result, err = s.delete(c, live, body)
	default:
		err = c.unsupported()
	}
	if err != nil {
		return nil, err
	}
	if c.URL.Query().Get("dryRun") == "All" {
		return encode(result.preview), nil
	}
	result.commit()
	if stored, found := s.find(c.kind, c.namespace, result.preview.Metadata.Name); found {
		result.preview = stored
	}
	return encode(result.preview), s.options.SaveState(s.state)
}

func (c call) unsupported() error {
	return refuse(http.StatusMethodNotAllowed, "MethodNotAllowed", "the simulator cannot %s %s", c.Method, c.kind.plural)
}

func (s *simulator) create(c call, body []byte) (outcome, error) {
	var wanted submitted
	if err := json.Unmarshal(body, &wanted); err != nil {
		return outcome{}, badRequest("%v", err)
	}
	c.name = wanted.Metadata.Name
	if s.state.Classes[c.namespace] == nil {
		return outcome{}, refuse(http.StatusNotFound, "NotFound", "namespaces %q not found", c.namespace)
	}
	if _, taken := s.find(c.kind, c.namespace, c.name); taken {
		return outcome{}, c.refuse(http.StatusConflict, "AlreadyExists", "already exists")
	}
	if c.kind != clusters {
		return outcome{}, c.unsupported()
	}
	if err := s.admit(c, wanted.Spec, nil); err != nil {
		return outcome{}, err
	}
	now := time.Now().UnixMilli()
	made := &cluster{
		Namespace: c.namespace, Name: c.name, ID: rand.Uint64(), Generation: 1, Created: now, Changed: now,
		Labels: wanted.Metadata.Labels, Annotations: wanted.Metadata.Annotations, Spec: encode(wanted.Spec),
	}
	return outcome{made.render(), func() {
		i, _ := s.search(made.key())
		s.clusters = slices.Insert(s.clusters, i, made)
		made.Gone = true // So that it reads as new.
		s.change(made, func() { made.Gone, made.Spec = false, withRefs(made.Name, wanted.Spec) })
	}}, nil
}

func (s *simulator) patch(c call, live object, body []byte) (outcome, error) {
	wanted, err := applyPatch(c.Header.Get("Content-Type"), encode(live), body)
	if err != nil {
		return outcome{}, err
	}
	if wanted.Metadata.ResourceVersion != live.Metadata.ResourceVersion || wanted.Metadata.UID != live.Metadata.UID {
		return outcome{}, c.refuse(http.StatusConflict, "Conflict", "has been modified; please apply your changes to the latest version and try again")
	}
	if c.kind == clusters {
		if err := s.admit(c, wanted.Spec, live.cluster); err != nil {
			return outcome{}, err
		}
	}
	preview, meta := live, wanted.Metadata
	preview.Metadata.Labels, preview.Metadata.Annotations, preview.Spec = meta.Labels, meta.Annotations, wanted.Spec
	if !reflect.DeepEqual(wanted.Spec, decode[fields](encode(live.Spec))) {
		preview.Metadata.Generation++
	}
	// What is not kept here belongs to the topology controller, which would put it back.
	edit := func() {}
	switch {
	case c.kind == classes:
		return s.patchClass(c, preview)
	case c.kind == templates:
		return outcome{}, c.unsupported()
	case c.kind == clusters:
		edit = func() {
			target := live.cluster
			target.Labels, target.Annotations, target.Spec, target.Generation = meta.Labels, meta.Annotations, encode(wanted.Spec), preview.Metadata.Generation
		}
	case c.kind == deployments, c.kind == controlPlanes:
		after := decode[struct{ Rollout struct{ After string } }](encode(wanted.Spec)).Rollout.After
		if after != live.group.Template.RolloutAfter {
			edit = func() { live.group.Template.RolloutAfter, live.group.Generation = after, preview.Metadata.Generation }
		}
	case c.kind == checks:
		edit = func() { live.group.CheckAnnotations = meta.Annotations }
	case c.subresource == "status":
		foreign := slices.DeleteFunc(slices.Clone(wanted.Status.Conditions), func(c condition) bool { return !strings.Contains(c.Type, "/") })
		marks := slices.DeleteFunc(wanted.Status.Conditions, func(c condition) bool { return c.Type != ownerRemediated })
		if len(marks) > 1 {
			return outcome{}, c.invalid(cause{"FieldValueDuplicate", "status.conditions", "Duplicate value"})
		}
		edit = func() {
			if live.machine.Remediation, live.machine.Foreign = nil, foreign; len(marks) == 1 {
				live.machine.Remediation = &marks[0]
			}
		}
	case c.kind == machines:
		edit = func() { live.machine.Annotations = meta.Annotations }
	}
	return outcome{preview, func() { s.change(live.cluster, edit) }}, nil
}

func applyPatch(contentType string, document, patch []byte) (wanted submitted, err error) {
	switch contentType {
	case "application/json-patch+json":
		operations, err := jsonpatch.DecodePatch(patch)
		if err != nil {
			return wanted, badRequest("%v", err)
		}
		if document, err = operations.Apply(document); err != nil {
			return wanted, refuse(http.StatusUnprocessableEntity, "Invalid", "the server rejected our request due to an error in our request")
		}
	case "application/merge-patch+json":
		if document, err = jsonpatch.MergePatch(document, patch); err != nil {
			return wanted, badRequest("%v", err)
		}
	default:
		return wanted, refuse(http.StatusUnsupportedMediaType, "UnsupportedMediaType", "the body of the request was in an unknown format")
	}
	if err := json.Unmarshal(document, &wanted); err != nil {
		return wanted, badRequest("%v", err)
	}
	return wanted, nil
}

func (s *simulator) patchClass(c call, preview object) (outcome, error) {
	spec := encode(preview.Spec)
	if err := json.Unmarshal(spec, new(classSpec)); err != nil {
		return outcome{}, c.invalid(cause{"FieldValueTypeInvalid", "spec", err.Error()})
	}
	return outcome{preview, func() {
		class := s.state.Classes[c.namespace]
		class.Spec, class.Generation = spec, preview.Metadata.Generation
		class.Version = s.publish("MODIFIED", class.objects(classes)[0])
		for _, user := range s.clusters {
			if cmp.Or(decode[clusterSpec](user.Spec).Topology.ClassRef.Namespace, user.Namespace) == c.namespace {
				s.due[user] = 0
			}
		}
	}}, nil
}

func (s *simulator) delete(c call, live object, body []byte) (outcome, error) {
	wanted := decode[struct{ Preconditions metadata }](body).Preconditions
	if is := live.Metadata; cmp.Or(wanted.UID, is.UID) != is.UID || cmp.Or(wanted.ResourceVersion, is.ResourceVersion) != is.ResourceVersion {
		return outcome{}, c.refuse(http.StatusConflict, "Conflict", "does not meet the precondition")
	}
	now := time.Now().UnixMilli()
	var edit func()
	switch c.kind {
	case clusters:
		edit = func() { live.cluster.Deleted = cmp.Or(live.cluster.Deleted, now) }
	case machines:
		edit = func() { live.machine.Deleted = cmp.Or(live.machine.Deleted, now) }
	case requests:
		edit = func() { live.machine.Request = 0 }
	default:
		return outcome{}, c.unsupported()
	}
	return outcome{live, func() { s.change(live.cluster, edit) }}, nil
}
