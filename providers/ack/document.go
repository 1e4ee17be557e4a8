package ack

import (
	"strings"

	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/providers/jsondoc"
)

// document is a JSON object of the vendor's. A node pool stays in this form, since
// it is the only one in which unset, false and 0 remain three things.
type document map[string]any

// at follows a dotted path, and gives nil where it ends early.
func (d document) at(path string) any { return jsondoc.Get(jsondoc.Object(d), path) }

// set stores a value, making the objects on its path; nil removes it.
func (d document) set(path string, value any) { jsondoc.Set(d, value, jsondoc.Keys(path)...) }

func (d document) clone() document        { return jsondoc.Clone(jsondoc.Object(d)) }
func (d document) leaves() map[string]any { return jsondoc.Leaves(d) }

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

// with gives a copy that has the other's leaves laid over it.
func (d document) with(other document) document {
	out := d.clone()
	for path, value := range other.leaves() {
		out.set(path, value)
	}
	return out
}
