// Package edit ties the fields of a form to places in one Kubernetes object, and turns
// the edited object into a checked write: a dry run, whose refusals land on
// their fields, and then a guarded step, or YAML where Git owns the object.
package edit

import (
	"slices"
	"strings"

	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube"
	"example.com/watchbill/providers/kube/connection"
	"example.com/watchbill/providers/kube/diff"
	"example.com/watchbill/providers/kube/schema"
	"example.com/watchbill/providers/kube/write"
)

// Editor edits one object through one form. The provider sets the exported fields before it binds any.
type Editor struct {
	Subject kube.Ref
	// Meta has no UID while the subject is being created.
	Meta kube.Metadata
	// Before is the subject without its passwords, and Concealed has their JSON pointers.
	// For a new object it has the API version and the kind.
	Before    jsondoc.Object
	Concealed []string

	conn     *connection.Conn
	form     *form.Field
	planID   string
	bindings []binding
}

// New starts an edit through a form, for the plan with that ID.
func New(conn *connection.Conn, f *form.Field, planID string) *Editor {
	return &Editor{conn: conn, form: f, planID: planID}
}

// Creating reports whether the subject has yet to be made.
func (e *Editor) Creating() bool { return e.Meta.UID == "" }

func (e *Editor) kind() string { return jsondoc.As[string](e.Before, "kind") }

// Target is the subject for a plan's goal, as yet without changes.
func (e *Editor) Target() write.Target {
	return write.Target{Subject: e.Subject, UID: e.Meta.UID, Generation: e.Meta.Generation}
}

// Changed reports whether the edit touches the value at a path.
func (e *Editor) Changed(after jsondoc.Object, path []string) bool {
	return !jsondoc.Equal(diff.ValueAt(e.Before, path), diff.ValueAt(after, path))
}

// A binding is the place in the object that a field stands for.
type binding struct {
	path  []string
	field *form.Field
	// write, if set, replaces putting the field's data at the path.
	write func(after jsondoc.Object)
}

// Bind adds a field for the value at a path.
func (e *Editor) Bind(path []string, description form.Field) *form.Field {
	if description.Current == nil {
		description.Current = diff.ValueAt(e.Before, path)
	}
	field := e.form.Add(description)
	e.Attach(path, field, nil)
	return field
}

// BindWith adds a field that stands for the value at a path in a shape of its own.
func (e *Editor) BindWith(path []string, description form.Field, write func(after jsondoc.Object, field *form.Field)) *form.Field {
	field := e.form.Add(description)
	e.Attach(path, field, func(after jsondoc.Object) { write(after, field) })
	return field
}

// Attach binds a field that is on the form already. Without write, the field's data is put at the path.
func (e *Editor) Attach(path []string, field *form.Field, write func(after jsondoc.Object)) {
	e.bindings = append(e.bindings, binding{path, field, write})
}

// Edited is the subject with the changed fields, and only those, written into it.
func (e *Editor) Edited() jsondoc.Object {
	after := jsondoc.Clone(e.Before)
	for _, b := range e.bindings {
		if b.write != nil {
			b.write(after)
		} else if b.field.Changed() {
			diff.SetAt(after, b.path, b.field.Data())
		}
	}
	return after
}

// Fail puts an error beside the field nearest to a path in the object.
func (e *Editor) Fail(path []string, format string, args ...any) {
	field, _ := e.fieldAt(path)
	field.Fail(format, args...)
}

// fieldAt returns the nearest visible field, or the form, and whether it is just the one meant.
func (e *Editor) fieldAt(path []string) (field *form.Field, exact bool) {
	field, rest := e.form, path
	for _, b := range e.bindings {
		leadsThere := len(b.path) <= len(path) && slices.Equal(path[:len(b.path)], b.path)
		nearer := len(path)-len(b.path) < len(rest)
		if leadsThere && nearer && !b.field.Hidden {
			field = b.field
			rest = path[len(b.path):]
		}
	}
	if field == e.form {
		return field, false
	}
	for i := 0; i < len(rest); i++ {
		part := schema.Part(field, strings.Trim(rest[i], "[]"))
		if part == nil || part.Hidden {
			return field, false
		}
		// A form may show a list of names and values as a group of the values.
		if field.Type == form.Group && diff.IsItem(rest[:i+1]) && i+1 < len(rest) && rest[i+1] == "value" {
			i++
		}
		field = part
	}
	return field, true
}
