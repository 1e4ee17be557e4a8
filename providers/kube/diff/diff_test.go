package diff

import (
	"slices"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"pgregory.net/rapid"

	"example.com/watchbill/providers"
	"example.com/watchbill/providers/jsondoc"
)

type object = jsondoc.Object

// drawObject draws from few names, so that two objects have much in common.
func drawObject(t *rapid.T, depth int) object {
	drawn := object{}
	for _, key := range rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "x/y", "~"}), 0, 3).Draw(t, "keys") {
		switch shape := rapid.IntRange(0, min(3, depth*3)).Draw(t, "shape"); shape {
		case 0:
			drawn[key] = rapid.SampledFrom([]any{0, 1, false, "", "text", []any{"p", "q"}, []any{}}).Draw(t, "value")
		case 1:
			drawn[key] = drawObject(t, depth-1)
		default:
			var items []any
			for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"k", "l", "m"}), 1, 3, rapid.ID).Draw(t, "names") {
				item := drawObject(t, depth-1)
				item["name"] = name
				items = append(items, item)
			}
			drawn[key] = items
		}
	}
	return drawn
}

// apply uses the library that the API server uses.
func apply(live object, before, after object) (patched object, err error) {
	patch, err := jsonpatch.DecodePatch(providers.JSON(Patch(before, after)))
	if err != nil {
		return nil, err
	}
	encoded, err := patch.Apply(providers.JSON(live))
	if err == nil {
		err = jsondoc.Decode(encoded, &patched)
	}
	return patched, err
}

func TestPatchTurnsAnyObjectIntoAnyOther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, after := drawObject(t, 2), drawObject(t, 2)
		if patched, err := apply(before, before, after); err != nil || !jsondoc.Equal(patched, after) {
			t.Fatalf("got %v, %v", patched, err)
		}
	})
}

func TestGoalIsShownByWhatWasAsked(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, after := drawObject(t, 2), drawObject(t, 2)
		if changes := Between(before, after); !ShownBy(after, changes) {
			t.Fatalf("%+v is not shown", changes)
		}
	})
}

func TestGoalIsNotShownBeforeTheChange(t *testing.T) {
	group := func(name string, replicas int) any { return object{"name": name, "replicas": replicas} }
	groups := func(items ...any) object { return object{"groups": items} }
	before := groups(group("a", 1), group("b", 1))
	for name, after := range map[string]object{
		"scaled to zero": groups(group("a", 0), group("b", 1)),
		"added":          groups(group("a", 1), group("b", 1), group("c", 1)),
		"removed":        groups(group("b", 1)),
		"all removed":    {},
		"reordered":      groups(group("b", 1), group("a", 1)),
	} {
		if ShownBy(before, Between(before, after)) {
			t.Errorf("%s: it would count as done at once", name)
		}
	}
}

func TestPatchFailsOnAListThatHasMovedAndSparesOtherItems(t *testing.T) {
	groups := func(aReplicas, bReplicas int) object {
		return object{"groups": []any{object{"name": "a", "replicas": aReplicas}, object{"name": "b", "replicas": bReplicas}}}
	}
	before, after := groups(1, 1), groups(0, 1)
	if patched, err := apply(groups(1, 7), before, after); err != nil || !jsondoc.Equal(patched, groups(0, 7)) {
		t.Errorf("beside another group's change: %v, %v", patched, err)
	}
	swapped := jsondoc.Clone(before)
	slices.Reverse(swapped["groups"].([]any))
	for name, live := range map[string]object{"swapped": swapped, "scaled": groups(2, 1), "already patched": after} {
		if patched, err := apply(live, before, after); err == nil {
			t.Errorf("%s: patched to %v", name, patched)
		}
	}
}
