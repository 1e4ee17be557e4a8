package capi

import (
	"context"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube"
	"example.com/watchbill/providers/kube/edit"
)

// editor ties a form's fields to places in one object: a Cluster, or the object
// of a group that no topology manages.
type editor struct {
	*provider
	*snapshot
	*edit.Editor
	request providers.Request
	form    *form.Field
	// class is empty without a topology, or if it cannot be read; classErr then says why.
	class    *clusterClass
	classErr error
	// formerClass is set once the form has chosen another class.
	formerClass *clusterClass

	// plain is the group whose own object the subject is; zero when the subject is the Cluster.
	plain groupID
}

func (p *provider) editorOf(s *snapshot, request providers.Request, f *form.Field) *editor {
	return &editor{provider: p, snapshot: s, Editor: edit.New(p.Conn, f, request.PlanID), request: request, form: f, class: &clusterClass{}}
}

func (p *provider) newEditor(ctx context.Context, request providers.Request, f *form.Field) (*editor, error) {
	s, err := p.read(ctx, request.Cluster.Key, request.Cluster.UID)
	if err != nil {
		return nil, err
	}
	e := p.editorOf(s, request, f)
	e.Subject = s.ref()
	e.Meta = s.cluster.Metadata
	e.Before = jsondoc.Clone(s.object)
	if s.cluster.Spec.Topology != nil {
		namespace, name := s.cluster.class()
		class, err := p.readClass(ctx, s.api, namespace, name)
		switch apperr.CodeOf(err) {
		case "":
			e.class = class
		case apperr.Conflict:
			e.classErr = err
		default:
			return nil, err
		}
	}
	e.Concealed = e.class.concealPasswords(e.Before, nil)
	return e, nil
}

// turnToGroup makes the group's own object the subject.
func (e *editor) turnToGroup(ctx context.Context, id groupID) (err error) {
	if e.Subject, err = e.groupRef(ctx, e.snapshot, id); err != nil {
		return explain(err)
	}
	var object kube.Object
	if e.Before, err = e.ReadObject(ctx, e.Subject, &object); kube.IsGone(err) {
		return errGroupGone
	}
	e.plain, e.Meta, e.Concealed = id, object.Metadata, nil
	return explain(err)
}

func (e *editor) version() string { return e.snapshot.api.Version }

// draft plans the form's edits under a title that may depend on them.
func (e *editor) draft(title func() string) providers.Draft {
	return providers.Draft{Notes: e.Notes(), Plan: func(ctx context.Context) (ops.Proposal, error) {
		return e.propose(ctx, title(), e.Edited())
	}}
}
