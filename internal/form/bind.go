package form

import (
	"maps"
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
	return &Field{Type: Group, given: values, isGiven: true}
}

// Add binds a copy of the description, parts included, to the caller's values,
// appends it to this group and returns it.
func (f *Field) Add(description Field) *Field {
	given, isGiven := asObject(f.given)[description.Name]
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
	return f.attach(&description, given, isGiven, f.exists || f.Current != nil)
}

func (f *Field) attach(part *Field, given any, isGiven, exists bool) *Field {
	part.parent, part.depth, part.exists = f, f.depth+1, exists
	part.Path = f.Path + "/" + escapeName.Replace(part.Name)
	part.Current, part.Default, part.Inherited = Plain(part.Current), Plain(part.Default), Plain(part.Inherited)
	part.Ordinary = part.Ordinary || f.Ordinary
	part.Sensitive = part.Sensitive || f.Sensitive
	part.ReadOnly = part.ReadOnly || f.ReadOnly
	part.given, part.isGiven = given, isGiven
	if exists {
		part.Default = nil
	}
	f.Fields = append(f.Fields, part)

	described := part.Fields
	part.Fields = nil
	switch {
	case part.depth > MaxDepth:
		part.Fail("This is nested more than %d levels deep.", MaxDepth)
	case part.Type == Group:
		part.bindGroup(described)
	case part.Type == List:
		part.bindList()
	case part.Type == Map:
		part.bindMap()
	default:
		part.bindValue()
	}
	return part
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
	case f.Current != nil && f.Type != Secret && f.repeatsCurrent():
		f.Value = f.Current
	default:
		f.Value = f.read(f.given)
	}
	if f.Type == Choice && f.Error != "" && f.Current == nil && f.Default != nil && f.isPosted() {
		// A page posts the earlier pick again after a choice that this one depends on has changed.
		f.Value, f.Error, f.typed = f.Default, "", ""
	}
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

func (f *Field) bindList() {
	current, _ := f.Current.([]any)
	if !f.isGiven && f.Current != nil {
		for _, row := range current {
			f.addRow(nil, false, row)
		}
		return
	}
	rows, ok := asRows(f.start())
	if !ok {
		f.Fail("Give a list here.")
	}
	unmatched := slices.Clone(current)
	for _, row := range f.withinLimit(rows) {
		var was any
		if i := slices.IndexFunc(unmatched, func(old any) bool { return f.isSameRow(row, old) }); i >= 0 {
			was = unmatched[i]
			unmatched = slices.Delete(unmatched, i, i+1)
		}
		_, isNew := row.(newRow)
		if isNew {
			row = nil
		}
		f.addRow(row, !isNew, was)
	}
}

func (f *Field) start() any {
	if f.isGiven {
		return f.given
	}
	return f.Default
}

func (f *Field) withinLimit(rows []any) []any {
	if len(rows) > MaxRows {
		f.Fail("Give at most %d entries.", MaxRows)
		return nil
	}
	return rows
}

func (f *Field) item() Field {
	if f.Item == nil {
		return Field{Type: Text}
	}
	return *f.Item
}

func (f *Field) addRow(given any, isGiven bool, current any) {
	row := f.item()
	row.Name, row.Current = strconv.Itoa(len(f.Fields)), current
	f.attach(&row, given, isGiven, false)
}

func (f *Field) isSameRow(given, current any) bool {
	if f.Key != "" {
		key := asObject(given)[f.Key]
		return !isBlank(key) && repeats(key, asObject(current)[f.Key])
	}
	return !isBlank(given) && repeats(given, current)
}

// repeats reports whether all that given holds is also in current, however it was typed.
func repeats(given, current any) bool {
	switch current := current.(type) {
	case map[string]any:
		object := asObject(given)
		for name, value := range object {
			if name != presence && !repeats(value, current[name]) {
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

func (f *Field) bindMap() {
	current, _ := f.Current.(map[string]any)
	start := f.start()
	if !f.isGiven && f.Current != nil {
		start = current
	}
	var rows []any
	switch entries := start.(type) {
	case posted:
		rows, _ = asRows(entries)
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			row := Values{"key": key}
			if f.isGiven || f.Current == nil {
				row["value"] = entries[key]
			}
			rows = append(rows, row)
		}
	default:
		if !isBlank(start) {
			f.Fail("Give an object of keys and values here.")
		}
	}
	value := f.item()
	value.Name, value.Label = "value", "Value"
	for i, given := range f.withinLimit(rows) {
		row := &Field{Name: strconv.Itoa(i), Type: Group, Fields: []*Field{{Name: "key", Type: Text, Label: "Key"}, &value}}
		key := Format(asObject(given)["key"])
		if was, existed := current[key]; existed {
			row.Current = Values{"key": key, "value": was}
		}
		f.attach(row, asObject(given), true, false)
	}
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
