// Package jsondoc reads, edits and compares decoded JSON. Adapters keep a
// vendor's object in this form when fields they do not know must survive an
// edit, or when unset, false and 0 must remain three things.
package jsondoc

import "strings"

// Object is a decoded JSON object.
type Object = map[string]any

// Keys splits a dotted path into field names.
func Keys(path string) []string { return strings.Split(path, ".") }

// Get returns the value at a dotted path, or nil.
func Get(value any, path string) any {
	for key := range strings.SplitSeq(path, ".") {
		object, _ := value.(Object)
		value = object[key]
	}
	return value
}

// As returns the value at a dotted path, or the zero value if it is not a T.
func As[T any](value any, path string) T {
	typed, _ := Get(value, path).(T)
	return typed
}

// Objects returns the objects in the list at a dotted path.
func Objects(value any, path string) []Object {
	var objects []Object
	for _, item := range As[[]any](value, path) {
		if object, ok := item.(Object); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

// Set stores a value under a path of field names, and makes the objects on the
// way. A nil value removes the field, and leaves its parents in place.
func Set(object Object, value any, path ...string) {
	key, rest := path[0], path[1:]
	child, _ := object[key].(Object)
	switch {
	case len(rest) == 0 && value == nil:
		delete(object, key)
	case len(rest) == 0:
		object[key] = value
	case child != nil:
		Set(child, value, rest...)
	case value != nil:
		child = Object{}
		object[key] = child
		Set(child, value, rest...)
	}
}

// Put is Set for APIs that refuse empty objects: removing a field also removes
// each parent that it leaves empty.
func Put(object Object, value any, path ...string) {
	if value != nil || len(path) == 1 {
		Set(object, value, path...)
		return
	}
	child, _ := object[path[0]].(Object)
	if len(child) == 0 {
		return
	}
	Put(child, nil, path[1:]...)
	if len(child) == 0 {
		delete(object, path[0])
	}
}

// Leaves flattens an object into dotted paths. A list is one value, and so is an
// object that is empty or has a key with a dot, which no path could name.
func Leaves(object Object) map[string]any {
	flat := map[string]any{}
	for name, value := range object {
		child, _ := value.(Object)
		if len(child) == 0 || hasDottedKey(child) {
			flat[name] = value
			continue
		}
		for path, leaf := range Leaves(child) {
			flat[name+"."+path] = leaf
		}
	}
	return flat
}

func hasDottedKey(object Object) bool {
	for key := range object {
		if strings.Contains(key, ".") {
			return true
		}
	}
	return false
}
