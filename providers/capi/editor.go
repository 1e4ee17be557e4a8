package capi

import (
	"context"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/capi/objects"
	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube"
	"example.com/watchbill/providers/kube/edit"
)

// editor ties a form's fields to places in one object: a Cluster, or the object
// of a group that no topology manages.
type editor struct {
	*provider
	*objects.Snapshot
	*edit.Editor
	request providers.Request
	form    *form.Field
	// class is empty without a topology, or if it cannot be read; classErr then says why.
	class    *objects.ClusterClass
	classErr error
	// formerClass is set once the form has chosen another class.
	formerClass *objects.ClusterClass

	// plain is the group whose own object the subject is; zero when the subject is the Cluster.
	plain objects.GroupID
}

func (p *provider) editorOf(s *objects.Snapshot, request providers.Request, f *form.Field) *editor {
	return &editor{
		provider: p, Snapshot: s, Editor: edit.New(p.Conn, f, request.PlanID),
		request: request, form: f, class: &objects.ClusterClass{},
	}
}

func (p *provider) newEditor(ctx context.Context, request providers.Request, f *form.Field) (*editor, error) {
	s, err := p.Read(ctx, request.Cluster.Key, request.Cluster.UID)
	if err != nil {
		return nil, err
	}
	e := p.editorOf(s, request, f)
	e.Subject = s.Ref()
	e.Meta = s.Cluster.Metadata
	e.Before = jsondoc.Clone(s.Object)
	if s.Cluster.Spec.Topology != nil {
		namespace, name := s.Cluster.Class()
		class, err := p.ReadClass(ctx, s.API, namespace, name)
		switch apperr.CodeOf(err) {
		case "":
			e.class = class
		case apperr.Conflict:
			e.classErr = err
		default:
			return nil, err
		}
	}
	e.Concealed = e.class.ConcealPasswords(e.Before, nil)
	return e, nil
}

// turnToGroup makes the group's own object the subject.
func (e *editor) turnToGroup(ctx context.Context, id objects.GroupID) (err error) {
	if e.Subject, err = e.GroupRef(ctx, e.Snapshot, id); err != nil {
		return objects.Explain(err)
	}
	var object kube.Object
	if e.Before, err = e.ReadObject(ctx, e.Subject, &object); kube.IsGone(err) {
		return objects.ErrGroupGone
	}
	e.plain = id
	e.Meta = object.Metadata
	e.Concealed = nil
	return objects.Explain(err)
}

func (e *editor) version() string { return e.API.Version }

// draft plans the form's edits under a title that may depend on them.
func (e *editor) draft(title func() string) providers.Draft {
	return providers.Draft{Notes: e.Notes(), Plan: func(ctx context.Context) (ops.Proposal, error) {
		return e.propose(ctx, title(), e.Edited())
	}}
}

// withoutPasswords also heeds the class that the cluster is leaving.
func (e *editor) withoutPasswords(object document) document {
	return e.class.WithPasswordsAs(e.classBefore().WithPasswordsAs(object, nil), nil)
}
