package form

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// The limits of what a caller may send.
const (
	MaxRows  = 1000
	MaxDepth = 32
	MaxText  = 256 << 10
)

// New starts an empty form over a caller's values. The form is its outermost group.
func New(values Values) *Field {
	from, _ := values[presence].(*page)
	return &Field{Type: Group, given: values, isGiven: true, page: from, address: "/"}
}

// Add binds a copy of the description, parts included, to the caller's values,
// appends it to this group and returns it.
func (f *Field) Add(description Field) *Field {
	description.Whole = description.Whole || f.Whole
	given, isGiven := givenFor(asObject(f.given), description.Name, description.takesEdits())
	current, _ := f.Current.(map[string]any)
	if description.Current == nil {
		description.Current = current[description.Name]
	}
	if f.isNull() {
		isGiven = true // a null group unsets all that is in it
	}
	if fallback, _ := f.Default.(map[string]any); fallback[description.Name] != nil {
		description.Default = fallback[description.Name]
	}
	part := f.attach(&description, given, isGiven, f.exists || f.Current != nil)
	isEdits := part.takesEdits() && asObject(f.given)[part.Name+ItemsSuffix] != nil
	_, isWhole := asObject(f.given)[part.Name]
	if isEdits && isWhole {
		part.Fail("Give either %[1]s or %[1]s%[2]s, not both.", part.Name, ItemsSuffix)
	}
	if part.Selects {
		f.address += "=" + part.Text()
	}
	return part
}

func (f *Field) takesEdits() bool { return f.isCollection() && !f.Whole }

// takes reports whether one of a group's fields reads the name.
func (f *Field) takes(name string) bool {
	listName, isEdits := strings.CutSuffix(name, ItemsSuffix)
	return f.part(name) != nil || isEdits && f.part(listName).takesEdits()
}

func (f *Field) attach(part *Field, given any, isGiven, exists bool) *Field {
	part.parent, part.depth, part.exists = f, f.depth+1, exists
	part.Path = f.Path + "/" + escapeName.Replace(part.Name)
	part.Current, part.Default, part.Inherited = Plain(part.Current), Plain(part.Default), Plain(part.Inherited)
	part.Ordinary = part.Ordinary || f.Ordinary
	part.Sensitive = part.Sensitive || f.Sensitive
	part.ReadOnly = part.ReadOnly || f.ReadOnly
	part.Whole = part.Whole || f.Whole
	part.given, part.isGiven, part.page = given, isGiven, f.page
	switch text := given.(type) {
	case string:
		part.isTyped = f.isPosted()
	case keptText:
		part.given = string(text)
	}
	for holder := part; part.Exact && holder != nil && !holder.holdsExact; holder = holder.parent {
		holder.holdsExact = true
	}
	part.address = f.addressOf(part)
	if exists {
		part.Default = nil
	}
	f.Fields = append(f.Fields, part)

	described := part.Fields
	part.Fields = nil
	part.keepShownChoice()
	switch {
	case part.depth > MaxDepth:
		part.Fail("This is nested more than %d levels deep.", MaxDepth)
	case part.HasParts():
		part.bindParts(described)
	default:
		part.bindValue()
	}
	return part
}

func (f *Field) bindParts(described []*Field) {
	if f.Exact {
		f.readSwitch()
	}
	if f.Type == Group {
		f.bindGroup(described)
	} else {
		f.bindRows()
	}
	f.hidePartsIfOff()
}

func (f *Field) addressOf(part *Field) string {
	switch {
	case f.address == "" || f.isCollection() && part.Current == nil:
		return ""
	case f.isCollection():
		return f.address + "/" + part.id
	}
	return f.address + "/" + escapeName.Replace(part.Name)
}

func (f *Field) bindGroup(described []*Field) {
	if f.given != "" && f.given != nil && asObject(f.given) == nil {
		f.Fail("Give an object here.")
	}
	if f.isDormant() {
		f.exists = true // so that no default wakes it
	}
	for _, description := range described {
		f.Add(*description)
	}
}

// isDormant reports whether an optional group is absent upstream and left blank.
func (f *Field) isDormant() bool {
	return f.Optional && f.Current == nil && f.Default == nil && isBlank(f.given)
}

func (f *Field) bindValue() {
	switch {
	case !f.isGiven && f.Current != nil:
		f.Value = f.Current
	case !f.isGiven:
		f.Value = f.Default
	case f.Exact:
		f.Value = f.readExact()
	case f.Current != nil && f.Type != Secret && f.repeatsCurrent():
		f.Value = f.Current
	default:
		f.Value = f.read(f.given)
	}
	f.explainLostChoice()
	f.mergeValue()
	// What is there already stays on offer, even if it could not be picked afresh.
	if f.Type == Choice && f.Current != nil && f.option(f.Current) == nil {
		f.Choices = append(slices.Clip(f.Choices), Option{Value: f.Current, Label: Format(f.Current)})
	}
}

// repeatsCurrent keeps an untouched input exactly as it was, stray spaces and all.
func (f *Field) repeatsCurrent() bool {
	text, isText := f.given.(string)
	if !isText {
		return Equal(f.given, f.Current)
	}
	shown := unixLines(f.format(f.Current))
	return unixLines(text) == shown || !f.Multiline && text == strings.ReplaceAll(shown, "\n", "")
}

func (f *Field) bindRows() {
	f.upstream = f.currentItems()
	edits, isEdits := f.given.(itemEdits)
	was, isSeen := f.seen()
	var items []*item
	switch {
	case isEdits:
		items = f.applyEdits(edits)
	case !f.isGiven && f.Current != nil:
		items = f.upstream
	case f.isGiven && isSeen:
		items = f.mergeRows(was.Items)
	default:
		items = f.pairRows()
	}
	for i, it := range items {
		row := f.row()
		row.Name, row.id, row.Current = strconv.Itoa(i), it.id, it.current
		f.attach(row, it.given, it.isGiven, false)
	}
}

// givenRows reads the whole list or map that the caller gave, or else the default.
func (f *Field) givenRows() []any {
	start := f.Default
	if f.isGiven {
		start = f.given
	}
	rows, isList := asRows(start)
	entries, isObject := start.(map[string]any)
	_, isPosted := start.(posted)
	switch {
	case f.Type == List && !isList:
		f.Fail("Give a list here.")
	case f.Type == Map && f.Exact && entries[""] != nil:
		f.Fail("A key cannot be empty.")
	case f.Type == Map && isObject:
		rows = mapRows(entries)
	case f.Type == Map && !isPosted:
		rows = nil
		if !isBlank(start) {
			f.Fail("Give an object of keys and values here.")
		}
	}
	if len(rows) > MaxRows {
		f.Fail("Give at most %d entries.", MaxRows)
		return nil
	}
	return rows
}

// pairRows takes the given rows as the whole list, and finds the current item that each stands for.
func (f *Field) pairRows() (items []*item) {
	unmatched := slices.Clone(f.upstream)
	for _, given := range f.givenRows() {
		it := newItem(given)
		if i := slices.IndexFunc(unmatched, func(old *item) bool { return f.isSameRow(given, old.current) }); i >= 0 {
			it.id, it.current = unmatched[i].id, unmatched[i].current
			unmatched = slices.Delete(unmatched, i, i+1)
		}
		items = append(items, it)
	}
	return items
}

func (f *Field) isSameRow(given, current any) bool {
	if f.Exact && !f.isPosted() {
		return f.equal(f.keyOf(given), f.keyOf(current))
	}
	if name := f.uniqueKey(); name != "" {
		key := asObject(given)[name]
		return !isBlank(key) && repeats(key, asObject(current)[name])
	}
	return !isBlank(given) && repeats(given, current)
}

// repeats reports whether all that given holds is also in current, however it was typed.
func repeats(given, current any) bool {
	switch current := current.(type) {
	case map[string]any:
		object := asObject(given)
		for name, value := range object {
			if !isAboutHolder(name) && !repeats(value, current[name]) {
				return false
			}
		}
		return object != nil
	case []any:
		rows, _ := asRows(given)
		return slices.EqualFunc(rows, current, repeats)
	case nil:
		return isBlank(given)
	}
	return unixLines(Format(given)) == unixLines(Format(current))
}

func asObject(value any) map[string]any {
	if object, isPosted := value.(posted); isPosted {
		return object
	}
	object, _ := value.(map[string]any)
	return object
}

var comments = regexp.MustCompile(`(?m)(^|\s|\x{feff})#.*$`)

// asRows reads a JSON array, a page's numbered inputs, or text as people paste lists.
func asRows(value any) (rows []any, ok bool) {
	switch value := value.(type) {
	case nil:
		return nil, true
	case posted:
		return value.rows(), true
	case string:
		if parsed, err := parseJSON(value); err == nil {
			if rows, isList := parsed.([]any); isList {
				return rows, true
			}
		}
		isSeparator := func(r rune) bool { return r == ',' || r == ';' || r == '\ufeff' || unicode.IsSpace(r) }
		for word := range strings.FieldsFuncSeq(comments.ReplaceAllString(value, " "), isSeparator) {
			rows = append(rows, word)
		}
		return rows, true
	}
	rows, ok = Plain(value).([]any)
	return rows, ok
}

func isBlank(value any) bool {
	switch value := value.(type) {
	case nil, newRow:
		return true
	case string:
		return strings.TrimSpace(value) == ""
	case keptText:
		return isBlank(string(value))
	case []any:
		return !slices.ContainsFunc(value, func(row any) bool { return !isBlank(row) })
	}
	object := asObject(value)
	for _, part := range object {
		if !isBlank(part) {
			return false
		}
	}
	return object != nil
}
