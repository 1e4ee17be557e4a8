package form

import (
	"cmp"
	"maps"
	"slices"
)

// Peek reads up to limit entries of a list that the caller gave, before the field is
// added, for when its choices depend on them.
func (f *Field) Peek(name string, limit int) (entries []string) {
	rows, _ := asRows(asObject(f.given)[name])
	for _, row := range rows[:min(len(rows), limit)] {
		if entry := trim(Format(row)); entry != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}

// Drop takes entries that Peek has read out of the list, before the field is added.
func (f *Field) Drop(name string, entries []string) {
	given := maps.Clone(asObject(f.given))
	rows, _ := asRows(given[name])
	given[name] = slices.DeleteFunc(slices.Clone(rows), func(row any) bool { return slices.Contains(entries, trim(Format(row))) })
	f.given = given
}

// Blank describes the field afresh, without its values, defaults and rules, for asking once what to set on
// several objects. What cannot be set alike on all of them is left out. Each list and map asks for edits of its
// items. The description belongs in a group that is Whole, and that group's Data fills the original form.
func (f *Field) Blank() *Field { return f.blank(true) }

func (f *Field) blank(byItem bool) *Field {
	blank := &Field{
		Name: f.Name, Type: f.Type, Label: f.Label, Unit: f.Unit, Choices: f.Choices, Integer: f.Integer, Key: f.Key,
		Ordinary: true, Sensitive: f.Sensitive, Advanced: f.Advanced, Section: f.Section, Multiline: f.Multiline,
		Exact: f.Exact, MixedType: f.MixedType,
	}
	if f.Item != nil {
		blank.Item = f.Item.blank(false)
	}
	for _, part := range f.Fields {
		if f.Type == Group && !part.Hidden && !part.ReadOnly && part.Type != Secret {
			blank.Fields = append(blank.Fields, part.blanks(byItem)...)
		}
	}
	return blank
}

// blanks gives a list or map two fields: one for edits of its items, and one that shows only if the whole was given.
func (f *Field) blanks(byItem bool) []*Field {
	whole := f.blank(byItem)
	picksTargets := f.Required && f.Current == nil && f.parent != nil && f.item().Type == Choice
	if !byItem || !f.isCollection() || picksTargets {
		return []*Field{whole}
	}
	whole.Label = f.Title() + " (replaces all that is there)"
	whole.When = func(group *Field) bool {
		bound := group.part(whole.Name)
		return !isBlank(bound.given) || bound.keepsEmpty
	}
	return []*Field{whole, {
		Name: f.Name + ItemsSuffix, Type: List, Label: f.Title(), Item: f.blankEdit(),
		Help:     "Entries that you do not name here stay as they are.",
		Ordinary: true, Sensitive: f.Sensitive, Advanced: f.Advanced, Section: f.Section,
	}}
}

// blankEdit describes one edit of the field's items.
func (f *Field) blankEdit() *Field {
	op := &Field{Name: "op", Type: Choice, Label: "What to do", Required: true, Default: opAdd, Choices: []Option{
		{Value: opAdd, Label: "Add", Help: "An existing entry with this key is changed."},
		{Value: opChange, Label: "Change", Help: "The entry must exist everywhere."},
		{Value: opRemove, Label: "Remove"},
	}}
	value := f.item()
	value.Name, value.Label = "value", "Value"
	var key *Field
	if part := f.row().part(f.keyName()); part != nil {
		key = part.blank(false)
		key.Label = part.Title()
	} else {
		key = value.blank(false)
		key.Label, key.When = "Present entry", Not(Is("op", opAdd))
		op.Choices[0].Help, value.Label = "", "New entry"
	}
	if f.Type == List && f.keyName() != "" {
		value.Label = cmp.Or(f.item().Label, "Settings")
		value.Fields = slices.DeleteFunc(slices.Clone(value.Fields), func(part *Field) bool { return part.Name == f.keyName() })
	}
	key.Name, key.Required, key.Advanced = "key", true, false

	edit := &Field{Type: Group, Label: "Edit", Fields: []*Field{op, key}}
	for _, part := range value.blanks(f.keyName() != "") {
		part.Required = f.keyName() == ""
		if part.When == nil {
			part.When = Not(Is("op", opRemove))
		}
		edit.Fields = append(edit.Fields, part)
	}
	return edit
}
