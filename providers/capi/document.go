package capi

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// document is a whole object, or a part of one, as decoded JSON. Edits are made
// on documents so that fields Watchbill does not know survive them.
type document = map[string]any

// keys splits a dotted path of field names.
func keys(path string) []string { return strings.Split(path, ".") }

// dig returns the value at a dotted path, or nil.
func dig(value any, path string) any {
	for key := range strings.SplitSeq(path, ".") {
		object, _ := value.(document)
		value = object[key]
	}
	return value
}

// digAs returns the value at a dotted path, or the zero value if it is not a T.
func digAs[T any](value any, path string) T {
	typed, _ := dig(value, path).(T)
	return typed
}

// objectsAt returns the objects in the list at a dotted path.
func objectsAt(value any, path string) []document {
	var objects []document
	for _, item := range digAs[[]any](value, path) {
		if object, ok := item.(document); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

// put sets the value at a path, making the objects on the way. A nil value
// removes the field and each object that this empties, for v1beta2 refuses empty ones.
func put(object document, value any, path ...string) {
	key := path[0]
	if len(path) > 1 {
		child, _ := object[key].(document)
		if child == nil {
			child = document{}
		}
		before := len(child)
		put(child, value, path[1:]...)
		if value == nil && len(child) == before {
			return
		}
		if value = child; len(child) == 0 {
			value = nil
		}
	}
	if value == nil {
		delete(object, key)
	} else {
		object[key] = value
	}
}

// clone copies a JSON value deeply.
func clone[T any](value T) T {
	switch v := any(value).(type) {
	case document:
		copied := make(document, len(v))
		for key, item := range v {
			copied[key] = clone(item)
		}
		return any(copied).(T)
	case []any:
		copied := make([]any, len(v))
		for i, item := range v {
			copied[i] = clone(item)
		}
		return any(copied).(T)
	}
	return value
}

// recast passes a value through JSON into another type. Numbers that land in
// an interface keep their digits.
func recast(from, to any) error {
	encoded, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return decodeJSON(encoded, to)
}

func decodeJSON(encoded []byte, to any) error {
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	return decoder.Decode(to)
}

// sameJSON compares two values as the server would, whatever Go types hold their numbers.
func sameJSON(a, b any) bool {
	if reflect.DeepEqual(a, b) {
		return true
	}
	encodedA, errA := json.Marshal(a)
	encodedB, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(encodedA, encodedB)
}

// contains reports whether have holds all of want. It may hold more, since the
// server adds defaults, some of them as named items of a list.
func contains(have, want any) bool {
	switch want := want.(type) {
	case document:
		object, ok := have.(document)
		for key, value := range want {
			ok = ok && contains(object[key], value)
		}
		return ok
	case []any:
		list, ok := have.([]any)
		if names := namesOf(want); names != nil {
			list = slices.DeleteFunc(slices.Clone(list), func(item any) bool { return !slices.Contains(names, digAs[string](item, "name")) })
		}
		return ok && slices.EqualFunc(list, want, contains)
	}
	return sameJSON(have, want)
}

// namesOf returns the names of a list's items, or nil unless each has its own.
func namesOf(list []any) []string {
	var names []string
	seen := make(map[string]bool, len(list))
	for _, item := range list {
		name := digAs[string](item, "name")
		if name == "" || seen[name] {
			return nil
		}
		names, seen[name] = append(names, name), true
	}
	return names
}
