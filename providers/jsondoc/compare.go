package jsondoc

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
)

// Equal reports whether two values encode alike, whatever Go types hold their numbers.
func Equal(a, b any) bool {
	if reflect.DeepEqual(a, b) {
		return true
	}
	encodedA, errA := json.Marshal(a)
	encodedB, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(encodedA, encodedB)
}

// ListMatch says how the items of two lists are paired.
type ListMatch int

const (
	// InOrder pairs items by position.
	InOrder ListMatch = iota
	// InOrderByName first drops the items that were not asked for, if each wanted item has a name of its own.
	InOrderByName
	// AnyOrder pairs each wanted item with the first unused item that contains it.
	AnyOrder
	// AnyOrderReusing is AnyOrder, but one item may answer for several wanted ones.
	AnyOrderReusing
)

// Tolerance says how a vendor's answer may differ from what was asked of it.
// The zero value allows extra fields in objects, and nothing else.
type Tolerance struct {
	Lists ListMatch
	// MissingIsEmpty takes anything else for an empty object or list where one is wanted.
	MissingIsEmpty bool
	// Unpack, if set, converts what was found where an object or list is wanted, such as JSON in a string.
	Unpack func(have, want any) any
	// SameScalar, if set, replaces Equal where neither an object nor a list is wanted.
	SameScalar func(have, want any) bool
}

// Contains reports whether have holds all of want.
func (t Tolerance) Contains(have, want any) bool {
	switch wanted := want.(type) {
	case Object:
		object, ok := t.unpack(have, want).(Object)
		return (ok || t.MissingIsEmpty) && t.containsFields(object, wanted)
	case []any:
		list, ok := t.unpack(have, want).([]any)
		return (ok || t.MissingIsEmpty) && t.containsItems(list, wanted)
	}
	if t.SameScalar != nil {
		return t.SameScalar(have, want)
	}
	return Equal(have, want)
}

func (t Tolerance) unpack(have, want any) any {
	if t.Unpack == nil {
		return have
	}
	return t.Unpack(have, want)
}

func (t Tolerance) containsFields(have, want Object) bool {
	for key, value := range want {
		if !t.Contains(have[key], value) {
			return false
		}
	}
	return true
}

func (t Tolerance) containsItems(have, want []any) bool {
	switch t.Lists {
	case AnyOrder, AnyOrderReusing:
		return len(have) == len(want) && t.containsInAnyOrder(have, want)
	case InOrderByName:
		if names := Names(want); names != nil {
			unasked := func(item any) bool { return !slices.Contains(names, As[string](item, "name")) }
			have = slices.DeleteFunc(slices.Clone(have), unasked)
		}
	}
	return slices.EqualFunc(have, want, t.Contains)
}

func (t Tolerance) containsInAnyOrder(have, want []any) bool {
	unused := slices.Clone(have)
	for _, wanted := range want {
		i := slices.IndexFunc(unused, func(item any) bool { return t.Contains(item, wanted) })
		if i < 0 {
			return false
		}
		if t.Lists == AnyOrder {
			unused = slices.Delete(unused, i, i+1)
		}
	}
	return true
}

// Names returns the names of a list's items, or nil unless each has its own.
func Names(list []any) []string {
	var names []string
	seen := make(map[string]bool, len(list))
	for _, item := range list {
		name := As[string](item, "name")
		if name == "" || seen[name] {
			return nil
		}
		seen[name] = true
		names = append(names, name)
	}
	return names
}
