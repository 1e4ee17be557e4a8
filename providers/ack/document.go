package ack

import (
	"maps"
	"slices"
	"strings"

	"example.com/watchbill/internal/model/form"
)

// document is a JSON object of the vendor's. A node pool stays in this form, since
// it is the only one in which unset, false and 0 remain three things.
type document map[string]any

// at follows a dotted path, and gives nil where it ends early.
func (d document) at(path string) any {
	var value any = map[string]any(d)
	for name := range strings.SplitSeq(path, ".") {
		parent, _ := value.(map[string]any)
		value = parent[name]
	}
	return value
}

func (d document) text(path string) string { return form.Format(d.at(path)) }
func (d document) flag(path string) bool   { return d.at(path) == true }

func (d document) number(path string) int {
	n, _ := d.at(path).(float64)
	return int(n)
}

// texts gives the non-empty strings at a path, which may lead through lists as "disks[].key".
func (d document) texts(path string) (found []string) {
	listPath, rest, throughList := strings.Cut(path, "[].")
	rows, isList := d.at(listPath).([]any)
	if !isList {
		rows = []any{d.at(listPath)}
	}
	for _, row := range rows {
		if object, ok := row.(map[string]any); ok && throughList {
			found = append(found, document(object).texts(rest)...)
		} else if text, _ := row.(string); text != "" {
			found = append(found, text)
		}
	}
	return found
}

// set stores a value, making the objects on its path; nil removes it.
func (d document) set(path string, value any) {
	name, rest, nested := strings.Cut(path, ".")
	child, isObject := d[name].(map[string]any)
	switch {
	case !nested && value == nil:
		delete(d, name)
	case !nested:
		d[name] = value
	case isObject:
		document(child).set(rest, value)
	case value != nil:
		child = map[string]any{}
		d[name] = child
		document(child).set(rest, value)
	}
}

// clone copies the objects, and shares the lists, which are only ever replaced whole.
func (d document) clone() document {
	out := make(document, len(d))
	for name, value := range d {
		if object, ok := value.(map[string]any); ok {
			value = map[string]any(document(object).clone())
		}
		out[name] = value
	}
	return out
}

// leaves flattens the objects into dotted paths. A list is one value, and so is a map
// that is empty or has a key such as memory.available, which no path could name.
func (d document) leaves() map[string]any {
	flat := map[string]any{}
	for name, value := range d {
		object, isObject := value.(map[string]any)
		if !isObject || len(object) == 0 || strings.Contains(strings.Join(slices.Collect(maps.Keys(object)), ""), ".") {
			flat[name] = value
			continue
		}
		for path, leaf := range document(object).leaves() {
			flat[name+"."+path] = leaf
		}
	}
	return flat
}

// with gives a copy that has the other's leaves laid over it.
func (d document) with(other document) document {
	out := d.clone()
	for path, value := range other.leaves() {
		out.set(path, value)
	}
	return out
}
