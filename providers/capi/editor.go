package capi

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/kube"
)

// editor ties a form's fields to places in one object: a Cluster, or the object
// of a group that no topology manages.
type editor struct {
	*provider
	*snapshot
	request providers.Request
	form    *form.Field
	// class is empty without a topology, or if it cannot be read; classErr then says why.
	class    *clusterClass
	classErr error
	// formerClass is set once the form has chosen another class.
	formerClass *clusterClass

	subject kube.Ref
	// plain is the group whose own object the subject is; zero when the subject is the Cluster.
	plain groupID
	meta  kube.Metadata
	// before is the subject without its passwords, and concealed has their JSON pointers.
	before    document
	concealed []string
	slots     []slot
}

// A slot is the place in the object that a field stands for.
type slot struct {
	path  []string
	field *form.Field
	// write, if set, replaces putting the field's data at the path.
	write func(after document)
}

func (p *provider) newEditor(ctx context.Context, request providers.Request, f *form.Field) (*editor, error) {
	s, err := p.read(ctx, request.Cluster.Key, request.Cluster.UID)
	if err != nil {
		return nil, err
	}
	e := &editor{
		provider: p, snapshot: s, request: request, form: f, class: &clusterClass{},
		subject: s.ref(), meta: s.cluster.Metadata, before: clone(s.object),
	}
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
	e.concealed = e.class.concealPasswords(e.before, nil)
	return e, nil
}

// turnToGroup makes the group's own object the subject.
func (e *editor) turnToGroup(ctx context.Context, id groupID) (err error) {
	if e.subject, err = e.groupRef(ctx, e.snapshot, id); err != nil {
		return explain(err)
	}
	var object kube.Object
	if e.before, err = e.readObject(ctx, e.subject, &object); kube.IsGone(err) {
		return errGroupGone
	}
	e.plain, e.meta, e.concealed = id, object.Metadata, nil
	return explain(err)
}

func (e *editor) creating() bool { return e.meta.UID == "" }

func (e *editor) version() string { return e.snapshot.api.version }

// bind adds a field for the value at a path.
func (e *editor) bind(path []string, description form.Field) *form.Field {
	if description.Current == nil {
		description.Current = valueAt(e.before, path)
	}
	field := e.form.Add(description)
	e.slots = append(e.slots, slot{path: path, field: field})
	return field
}

// bindWith adds a field that stands for the value at a path in a shape of its own.
func (e *editor) bindWith(path []string, description form.Field, write func(after document, field *form.Field)) *form.Field {
	field := e.form.Add(description)
	e.slots = append(e.slots, slot{path, field, func(after document) { write(after, field) }})
	return field
}

// edited is the subject with the changed fields, and only those, written into it.
func (e *editor) edited() document {
	after := clone(e.before)
	for _, s := range e.slots {
		if s.write != nil {
			s.write(after)
		} else if s.field.Changed() {
			setAt(after, s.path, s.field.Data())
		}
	}
	return after
}

// draft plans the form's edits under a title that may depend on them.
func (e *editor) draft(title func() string) providers.Draft {
	return providers.Draft{Notes: e.notes(), Plan: func(ctx context.Context) (ops.Proposal, error) {
		return e.propose(ctx, title(), e.edited())
	}}
}

func (e *editor) notes() (notes []fleet.Consequence) {
	if owner := e.gitOwner(); owner != "" {
		notes = append(notes, info("%s manages this, so the plan gives you YAML to commit.", owner))
	}
	return notes
}

func (e *editor) gitOwner() string { return gitOwner(digAs[string](e.before, "kind"), e.meta) }

// fail puts an error beside the field nearest to a path in the object.
func (e *editor) fail(path []string, format string, args ...any) {
	field, _ := e.fieldAt(path)
	field.Fail(format, args...)
}

// fieldAt returns the nearest visible field, or the form, and whether it is just the one meant.
func (e *editor) fieldAt(path []string) (field *form.Field, exact bool) {
	field, rest := e.form, path
	for _, s := range e.slots {
		if len(path)-len(s.path) < len(rest) && len(s.path) <= len(path) && slices.Equal(path[:len(s.path)], s.path) && !s.field.Hidden {
			field, rest = s.field, path[len(s.path):]
		}
	}
	if field == e.form {
		return field, false
	}
	for i := 0; i < len(rest); i++ {
		part := partOf(field, strings.Trim(rest[i], "[]"))
		if part == nil || part.Hidden {
			return field, false
		}
		// The form shows a list of variables as a group of their values.
		if field.Type == form.Group && isItem(rest[:i+1]) && i+1 < len(rest) && rest[i+1] == "value" {
			i++
		}
		field = part
	}
	return field, true
}

func partOf(field *form.Field, name string) *form.Field {
	for _, part := range field.Fields {
		switch {
		case field.Type == form.Map && part.Get("key").Text() == name:
			return part.Get("value")
		case field.Key != "" && part.Get(field.Key).Text() == name, field.Type != form.Map && part.Name == name:
			return part
		}
	}
	return nil
}

var pathPart = regexp.MustCompile(`\[[^\]]*\]|[^.\[]+`)

// parsePath reads a path in the server's errors, which mix the names and indexes of list items, into one with names.
func parsePath(text string, object document) []string {
	path := pathPart.FindAllString(text, -1)
	for i, key := range path {
		list, _ := valueAt(object, path[:i]).([]any)
		index, err := strconv.Atoi(strings.Trim(key, "[]"))
		if names := namesOf(list); err == nil && index >= 0 && index < len(names) {
			path[i] = "[" + names[index] + "]"
		}
	}
	return path
}
