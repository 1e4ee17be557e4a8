package form

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// ItemsSuffix, after the name of a list or map, gives edits of its items in place of the whole:
//
//	"labels[]": [{"op": "add", "key": "tier", "value": "gold"}, {"op": "remove", "key": "cost"}]
//
// The mark is on the field's name because anything inside a list or map could be a user's own key or value.
const ItemsSuffix = "[]"

const (
	opAdd    = "add"
	opChange = "change"
	opRemove = "remove"
)

// itemEdits wraps what was given under a name with ItemsSuffix.
type itemEdits struct{ list any }

// givenFor finds what an object gives for a field: its value, or edits of its items.
func givenFor(object map[string]any, name string, takesEdits bool) (given any, isGiven bool) {
	if list := object[name+ItemsSuffix]; list != nil && takesEdits {
		return itemEdits{list}, true
	}
	given, isGiven = object[name]
	return given, isGiven
}

func (f *Field) applyEdits(edits itemEdits) []*item {
	list, isList := Plain(edits.list).([]any)
	switch {
	case !isList:
		f.Fail("Give a list of edits under %s%s.", f.Name, ItemsSuffix)
	case len(list) > 2*MaxRows:
		f.Fail("Give at most %d edits.", 2*MaxRows)
	case f.Unreported && len(list) > 0:
		f.Fail("The provider does not report the present entries, so they cannot be edited one by one. Give the whole list.")
	}
	if f.Error != "" {
		return f.upstream
	}
	var edited []*item
	for i, edit := range list {
		it, err := f.applyEdit(asObject(edit))
		if err != nil {
			f.Fail("Edit %d: %s.", i+1, err)
		} else if it != nil {
			edited = append(edited, it)
		}
	}
	for i, it := range edited {
		if it.isRemoved || slices.Index(edited, it) < i {
			f.Fail("Two edits are of the same entry, %s.", f.itemName(it.current))
		}
	}
	if f.Error != "" && len(f.conflicts) == 0 {
		return f.currentItems()
	}
	items := arrange(f.upstream, edited)
	if len(items) > max(MaxRows, len(f.upstream)) {
		f.Fail("Give at most %d entries.", MaxRows)
		return f.upstream
	}
	return items
}

// applyEdit returns the item that the edit adds or changes, if there is one.
func (f *Field) applyEdit(edit map[string]any) (*item, error) {
	if err := checkEdit(edit); err != nil {
		return nil, err
	}
	given, isGiven := f.rowFrom(edit)
	found := f.find(edit)
	if edit["op"] == opAdd {
		found = f.findAdded(edit, given)
	}
	found = nth(found, edit)

	var it *item
	switch {
	case edit["op"] == opRemove:
		for _, it := range found {
			it.isRemoved = true
		}
		return nil, nil
	case len(found) == 0 && edit["op"] == opAdd:
		it = newItem(given)
	case len(found) == 0 && !isGiven:
		return nil, nil // a move of what is gone
	case len(found) == 0:
		it = f.changeOfMissing(edit, given)
	case edit["op"] == opAdd && f.keyName() == "":
		return nil, nil
	case len(found) > 1:
		return nil, fmt.Errorf("%s is there %d times, so say which is meant with nth", f.itemName(found[0].current), len(found))
	default:
		it = found[0]
		it.given, it.isGiven = given, isGiven
	}
	if before := asObject(edit["before"]); before != nil {
		if next := nth(f.find(before), before); len(next) > 0 {
			it.isMoved, it.before = true, next[0]
		}
	}
	it.isMoved = it.isMoved || it.was < 0
	return it, nil
}

func checkEdit(edit map[string]any) error {
	if op := edit["op"]; op != opAdd && op != opChange && op != opRemove {
		return errors.New("give an object whose op is add, change or remove")
	}
	for _, name := range slices.Sorted(maps.Keys(edit)) {
		if !slices.Contains([]string{"op", "key", "nth", "value", "value" + ItemsSuffix, "before"}, name) {
			return fmt.Errorf("an edit has no %q", name)
		}
	}
	if _, hasKey := edit["key"]; !hasKey && edit["op"] != opAdd {
		return errors.New("give the key of the entry")
	}
	if edit["op"] == opAdd && edit["key"] == nil && edit["value"] == nil {
		return errors.New("give the entry to add")
	}
	if n, err := strconv.Atoi(Format(edit["nth"])); edit["nth"] != nil && (err != nil || n < 1) {
		return errors.New("nth counts from 1")
	}
	if before := edit["before"]; before != nil && asObject(before) == nil {
		return errors.New("before is an object with the key of another entry")
	}
	return nil
}

// rowFrom is what an edit gives for its row, and whether that is more than the row's key.
func (f *Field) rowFrom(edit map[string]any) (any, bool) {
	value, hasValue := givenFor(edit, "value", f.Item.isCollection())
	isAdd := edit["op"] == opAdd
	switch {
	case f.Type == Map && !hasValue && isAdd && f.item().Type == Text:
		return Values{"key": edit["key"], "value": ""}, true // labels are often keys alone
	case f.Type == Map && !hasValue:
		return Values{"key": edit["key"]}, false
	case f.Type == Map:
		return Values{"key": edit["key"], "value": value}, true
	case f.keyName() == "" && !hasValue && isAdd:
		return edit["key"], true
	case f.keyName() == "" || value != nil && asObject(value) == nil:
		return value, hasValue
	}
	return overlay(Values{f.keyName(): edit["key"]}, value), hasValue
}

func overlay(below, above any) Values {
	object := Values{}
	maps.Copy(object, asObject(below))
	maps.Copy(object, asObject(above))
	return object
}

func (f *Field) remaining(matches func(*item) bool) (found []*item) {
	for _, it := range f.upstream {
		if matches(it) && !it.isRemoved {
			found = append(found, it)
		}
	}
	return found
}

// find lists the items that have the key of an edit. Removed ones count, so that nth means the same in every edit.
func (f *Field) find(edit map[string]any) (found []*item) {
	identity := f.identityOf(edit["key"])
	for _, it := range f.upstream {
		if it.identity == identity {
			found = append(found, it)
		}
	}
	return found
}

// findAdded lists the items that an addition would repeat.
func (f *Field) findAdded(edit map[string]any, given any) []*item {
	if f.keyName() == "" && f.Exact {
		return f.remaining(func(it *item) bool { return contains(it.current, given) })
	}
	if f.keyName() == "" {
		return f.remaining(func(it *item) bool { return repeats(given, it.current) })
	}
	key := edit["key"]
	if key == nil {
		key = f.keyOf(given)
	}
	identity := f.identityOf(key)
	return f.remaining(func(it *item) bool { return it.identity == identity })
}

func nth(found []*item, edit map[string]any) []*item {
	n, err := strconv.Atoi(Format(edit["nth"]))
	switch {
	case err != nil:
		return found
	case n < 1 || n > len(found):
		return nil
	}
	return found[n-1 : n]
}

// changeOfMissing keeps a change to an item that is not there as a row in conflict, so that it is neither lost nor made.
func (f *Field) changeOfMissing(edit map[string]any, given any) *item {
	identity := f.identityOf(edit["key"])
	if f.keyName() == "" && asObject(given) != nil {
		given = overlay(edit["key"], given)
	} else if !f.row().HasParts() {
		identity = f.identityOf(given)
	}
	named := edit["key"]
	if f.keyName() != "" {
		named = Values{f.keyName(): named}
	}
	it := newItem(given)
	it.id = itemIDs{}.next(identity)
	f.contestMissing(it.id, fmt.Sprintf("“%s” is not there, so it cannot be changed.", f.itemName(named)))
	return it
}

// editsByItem lists the removals, then the additions, changes and moves that turn the current items into the rows.
func (f *Field) editsByItem(omit func(*Field) bool) []any {
	rows := slices.DeleteFunc(slices.Clone(f.Fields), func(row *Field) bool { return !row.isFilledRow() })
	items := make([]*item, len(rows))
	positions := map[string]int{}
	for i, it := range f.upstream {
		positions[it.id] = i
	}
	kept := map[int]bool{}
	for i, row := range rows {
		items[i] = &item{was: -1}
		if was, exists := positions[row.id]; exists {
			items[i].was, kept[was] = was, true
		}
	}
	findMoves(items)

	var edits []any
	after := *f // the list once the removals are made, which is what additions are held against
	after.upstream = nil
	for i, it := range f.upstream {
		if kept[i] {
			after.upstream = append(after.upstream, it)
		} else {
			edits = append(edits, overlay(f.pointAt(it), Values{"op": opRemove}))
		}
	}
	for i, row := range rows {
		value := row
		if f.Type == Map {
			value = row.part("value")
		}
		var edit Values
		switch {
		case omit(value):
			continue
		case items[i].was < 0:
			edit = after.addition(row, value, omit)
		case value.isEdited() || items[i].isMoved:
			edit = overlay(f.pointAt(f.upstream[items[i].was]), Values{"op": opChange})
			if value.isEdited() {
				value.putEdits(edit, "value", omit)
			}
		default:
			continue
		}
		if next := items[i].before; next != nil && f.Type == List {
			edit["before"] = f.pointAt(f.upstream[next.was])
		}
		edits = append(edits, edit)
	}
	return edits
}

func (f *Field) isFilledRow() bool {
	if f.parent.Type == Map {
		return f.part("key").Text() != "" && f.part("value").IsSet()
	}
	return f.IsSet()
}

// pointAt gives the key of an item, and its number if others have that key too.
func (f *Field) pointAt(it *item) Values {
	edit := Values{"key": f.keyOf(it.current)}
	if alike := f.find(edit); len(alike) > 1 {
		edit["nth"] = float64(slices.Index(alike, it) + 1)
	}
	return edit
}

// addition is the edit that adds a row, numbered if it would otherwise be taken for an item that is there.
func (f *Field) addition(row, value *Field, omit func(*Field) bool) Values {
	edit := Values{"op": opAdd}
	value.putEdits(edit, "value", omit)
	if name := f.keyName(); name != "" && row.part(name).IsSet() {
		edit["key"] = row.part(name).Data()
		if f.Type == List {
			delete(asObject(edit["value"]), name)
		}
	}
	given, _ := f.rowFrom(edit)
	if alike := f.findAdded(edit, given); len(alike) > 0 {
		edit["nth"] = float64(len(alike) + 1)
	}
	return edit
}
