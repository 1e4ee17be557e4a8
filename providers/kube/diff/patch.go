package diff

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube"
)

// Patch turns one object into another. Each value that it replaces is tested
// first, and so is the name of each list item that it reaches by index.
func Patch(before, after jsondoc.Object) []kube.PatchOp { return patchAt(before, after, "") }

// Guarded makes a patch fail on a namesake of the object with that UID.
func Guarded(uid string, patch []kube.PatchOp) []kube.PatchOp {
	return slices.Concat([]kube.PatchOp{kube.Test("/metadata/uid", uid)}, patch)
}

func patchAt(before, after any, pointer string) []kube.PatchOp {
	switch {
	case jsondoc.Equal(before, after):
		return nil
	case before == nil:
		return []kube.PatchOp{kube.Test(pointer, json.RawMessage("null")), kube.Add(pointer, after)}
	case after == nil:
		return []kube.PatchOp{kube.Test(pointer, before), kube.Remove(pointer)}
	}
	beforeObject, wasObject := before.(jsondoc.Object)
	afterObject, isObject := after.(jsondoc.Object)
	if wasObject && isObject {
		var patch []kube.PatchOp
		all := maps.Clone(beforeObject)
		maps.Copy(all, afterObject)
		for _, key := range slices.Sorted(maps.Keys(all)) {
			patch = append(patch, patchAt(beforeObject[key], afterObject[key], pointer+kube.Pointer(key))...)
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
	was, now := jsondoc.Names(before), jsondoc.Names(after)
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
		if ops := patchAt(before[i], item, at); ops != nil {
			patch = append(patch, kube.Test(at+"/name", name))
			patch = append(patch, ops...)
		}
	}
	for _, item := range after[len(kept):] {
		patch = append(patch, kube.Add(pointer+"/-", item))
	}
	return patch, true
}
