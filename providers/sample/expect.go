package sample

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Type is the type of a JSON value.
type Type string

// The types that a field can be expected to have. Only an expectation is Any, Scalar, Integer or Time.
const (
	Any     Type = ""
	Scalar  Type = "string, number or boolean"
	String  Type = "string"
	Time    Type = "RFC 3339 time"
	Number  Type = "number"
	Integer Type = "integer"
	Boolean Type = "boolean"
	Object  Type = "object"
	List    Type = "list"
	null    Type = "null"
)

// Decoder is a type with an UnmarshalJSON of its own, which would otherwise be taken to accept anything.
type Decoder interface {
	// DecodesLike returns a Type, or a value of a plain Go type that has the same JSON.
	DecodesLike() any
}

// field is a place in an answer, with what the adapter expects there and what the answers held.
type field struct {
	// name is empty for the whole answer, and for the items of a list or map.
	name string
	want Type
	// fields are a record's, by their names in lower case. encoding/json ignores the case too.
	fields map[string]*field
	// item stands for the items of a list, or the values of a map.
	item *field

	needed, used bool
	// holdsRecords marks the place that Call.Records names.
	holdsRecords bool
	knows        func(string) bool

	seen
}

func (f *field) child(name string) *field {
	f.want = Object
	if f.fields == nil {
		f.fields = map[string]*field{}
	}
	key := strings.ToLower(name)
	if f.fields[key] == nil {
		f.fields[key] = &field{name: name}
	}
	return f.fields[key]
}

func (f *field) itemOf(container Type) *field {
	f.want = container
	f.item = cmp.Or(f.item, &field{})
	return f.item
}

// along returns the fields on a path, starting with f itself.
func (f *field) along(path string) []*field {
	chain := []*field{f}
	for _, part := range strings.FieldsFunc(strings.ReplaceAll(path, "[]", ".[]"), func(r rune) bool { return r == '.' }) {
		if part == "[]" {
			f = f.itemOf(List)
		} else {
			f = f.child(part)
		}
		chain = append(chain, f)
	}
	return chain
}

func (f *field) at(path string) *field {
	chain := f.along(path)
	return chain[len(chain)-1]
}

// need marks a field, and the objects around it up to the nearest list, which may be empty or absent.
func (f *field) need(path string) {
	for _, each := range slices.Backward(f.along(path)[1:]) {
		if each.name == "" {
			return
		}
		each.needed = true
	}
}

// declare adds what the call says to what the Go types have shown.
func (f *field) declare(call Call) {
	if !call.MayOmit {
		f.need(strings.TrimSuffix(call.Records, "[]"))
	}
	record := f.at(call.Records)
	record.holdsRecords = true
	for path, want := range call.Types {
		typed := record.at(path)
		typed.want = cmp.Or(want, typed.want)
	}
	for _, path := range call.Needs {
		record.need(path)
	}
	for _, path := range call.Uses {
		record.at(path).used = true
	}
	for path, knows := range call.Values {
		record.at(path).knows = knows
	}
}

// matters reports whether the call names the field, or one inside it.
func (f *field) matters() bool {
	for _, inner := range f.fields {
		if inner.matters() {
			return true
		}
	}
	return f.needed || f.used || f.holdsRecords || f.knows != nil || f.item != nil && f.item.matters()
}

// expect adds what encoding/json would take for the type. The types around it end the descent into one that holds itself.
func (f *field) expect(t reflect.Type, around []reflect.Type) {
	for t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t == nil || slices.Contains(around, t) {
		return
	}
	around = append(around, t)
	switch value := reflect.New(t).Interface().(type) {
	case Decoder:
		like := value.DecodesLike()
		if want, isType := like.(Type); isType {
			f.want = want
		} else {
			f.expect(reflect.TypeOf(like), around)
		}
	case *time.Time:
		f.want = Time
	case *json.Number:
		f.want = Scalar
	case json.Unmarshaler:
	default:
		f.expectKind(t, around)
	}
}

func (f *field) expectKind(t reflect.Type, around []reflect.Type) {
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Struct:
		f.want = Object
		f.expectFields(t, around)
	case t.Kind() == reflect.Map:
		f.itemOf(Object).expect(t.Elem(), around)
	case t.Kind() == reflect.Slice:
		f.itemOf(List).expect(t.Elem(), around)
	case t.Kind() == reflect.String:
		f.want = String
	case t.Kind() == reflect.Bool:
		f.want = Boolean
	case zero.CanInt(), zero.CanUint():
		f.want = Integer
	case zero.CanFloat():
		f.want = Number
	}
}

func (f *field) expectFields(t reflect.Type, around []reflect.Type) {
	for member := range t.Fields() {
		name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
		switch {
		case member.Anonymous && name == "":
			f.expect(member.Type, around)
		case member.IsExported() && name != "-":
			f.child(cmp.Or(name, camelCase(member.Name))).expect(member.Type, around)
		}
	}
}

// camelCase guesses how a Go field is spelt in JSON, until an answer shows it: CPUUsage is cpuUsage.
func camelCase(name string) string {
	firstLower := strings.IndexFunc(name, unicode.IsLower)
	if firstLower < 0 {
		return strings.ToLower(name)
	}
	end := max(firstLower-1, 1)
	return strings.ToLower(name[:end]) + name[end:]
}
