package kube

import "strings"

// PatchOp is one operation of a JSON patch (RFC 6902).
type PatchOp struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitzero"`
}

// Test makes the whole patch fail unless the path holds the value.
func Test(path string, value any) PatchOp { return PatchOp{"test", path, value} }

// Add sets a field, or inserts into a list; the list index "-" appends.
func Add(path string, value any) PatchOp { return PatchOp{"add", path, value} }

// Replace sets a field or list item that exists.
func Replace(path string, value any) PatchOp { return PatchOp{"replace", path, value} }

// Remove deletes a field or list item that exists.
func Remove(path string) PatchOp { return PatchOp{Op: "remove", Path: path} }

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// Pointer joins keys into a JSON pointer, escaping the slash of a key such as a label's.
func Pointer(keys ...string) string {
	var pointer strings.Builder
	for _, key := range keys {
		pointer.WriteString("/" + pointerEscaper.Replace(key))
	}
	return pointer.String()
}
