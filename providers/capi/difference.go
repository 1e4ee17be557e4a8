package capi

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"example.com/watchbill/providers/kube"
)

// difference is one value that an edit adds, changes or removes.
type difference struct {
	// Path leads to the value. A named item of a list appears as "[name]".
	Path []string `json:"path"`
	// Before and After are nil where the value is absent.
	Before any `json:"before,omitzero"`
	After  any `json:"after,omitzero"`
}

// differences lists the smallest values in which two documents differ.
func differences(before, after any, path ...string) []difference {
	var found []difference
	beforeParts, beforeOK := parts(before)
	afterParts, afterOK := parts(after)
	if !beforeOK || !afterOK || len(beforeParts)+len(afterParts) == 0 || reordered(before, after) ||
		(before != nil && after != nil && reflect.TypeOf(before) != reflect.TypeOf(after)) ||
		(isItem(path) && (before == nil || after == nil)) {
		if !sameJSON(before, after) {
			found = append(found, difference{slices.Clone(path), before, after})
		}
		return found
	}
	all := slices.AppendSeq(slices.Collect(maps.Keys(beforeParts)), maps.Keys(afterParts))
	slices.Sort(all)
	for _, key := range slices.Compact(all) {
		found = append(found, differences(beforeParts[key], afterParts[key], append(path, key)...)...)
	}
	return found
}

func isItem(path []string) bool { return len(path) > 0 && strings.HasPrefix(path[len(path)-1], "[") }

// parts takes apart an object, a list of named items, or nothing.
func parts(value any) (document, bool) {
	switch value := value.(type) {
	case nil:
		return nil, true
	case document:
		return value, true
	case []any:
		names := namesOf(value)
		items := make(document, len(names))
		for i, name := range names {
			items["["+name+"]"] = value[i]
		}
		return items, names != nil
	}
	return nil, false
}

// reordered reports whether the items that two named lists share stand in another order.
func reordered(before, after any) bool {
	beforeList, _ := before.([]any)
	afterList, _ := after.([]any)
	shared := func(list, other []any) []string {
		others := namesOf(other)
		return slices.DeleteFunc(namesOf(list), func(name string) bool { return !slices.Contains(others, name) })
	}
	return !slices.Equal(shared(beforeList, afterList), shared(afterList, beforeList))
}

// valueAt follows a difference's path.
func valueAt(value any, path []string) any {
	for _, key := range path {
		children, _ := parts(value)
		value = children[key]
	}
	return value
}

// setAt is put for a path that may lead through named items, which must exist.
func setAt(object document, path []string, value any) {
	for i := len(path) - 1; i > 0; i-- {
		if isItem(path[:i]) {
			object, _ = valueAt(object, path[:i]).(document)
			path = path[i:]
			break
		}
	}
	put(object, clone(value), path...)
}

// under extends a path without sharing its memory.
func under(path []string, more ...string) []string { return slices.Concat(path, more) }

// showPath writes a path as the server's errors do.
func showPath(path []string) string { return strings.ReplaceAll(strings.Join(path, "."), ".[", "[") }

// jsonPatch turns one document into another. Each value that it replaces is
// tested first, and so is the name of each list item that it reaches by index.
func jsonPatch(before, after any, pointer string) []kube.PatchOp {
	switch {
	case sameJSON(before, after):
		return nil
	case before == nil:
		return []kube.PatchOp{kube.Test(pointer, json.RawMessage("null")), kube.Add(pointer, after)}
	case after == nil:
		return []kube.PatchOp{kube.Test(pointer, before), kube.Remove(pointer)}
	}
	beforeObject, wasObject := before.(document)
	afterObject, isObject := after.(document)
	if wasObject && isObject {
		var patch []kube.PatchOp
		all := maps.Clone(beforeObject)
		maps.Copy(all, afterObject)
		for _, key := range slices.Sorted(maps.Keys(all)) {
			patch = append(patch, jsonPatch(beforeObject[key], afterObject[key], pointer+kube.Pointer(key))...)
		}
		return patch
	}
	beforeList, _ := before.([]any)
	afterList, _ := after.([]any)
	if patch, ok := listPatch(beforeList, afterList, pointer); ok {
		return patch
	}
	return []kube.PatchOp{kube.Test(pointer, before), kube.Replace(pointer, after)}
}

// listPatch edits, removes and appends named items one by one, so that the rest
// are not written. It cannot if they change places.
func listPatch(before, after []any, pointer string) (patch []kube.PatchOp, ok bool) {
	was, now := namesOf(before), namesOf(after)
	kept := slices.DeleteFunc(slices.Clone(was), func(name string) bool { return !slices.Contains(now, name) })
	if was == nil || now == nil || !slices.Equal(kept, now[:len(kept)]) {
		return nil, false
	}
	for i, name := range slices.Backward(was) {
		var item any
		if j := slices.Index(now, name); j >= 0 {
			item = after[j]
		}
		at := pointer + "/" + strconv.Itoa(i)
		if ops := jsonPatch(before[i], item, at); ops != nil {
			patch = append(append(patch, kube.Test(at+"/name", name)), ops...)
		}
	}
	for _, item := range after[len(kept):] {
		patch = append(patch, kube.Add(pointer+"/-", item))
	}
	return patch, true
}
