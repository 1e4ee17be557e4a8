package form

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

// Blank describes the field afresh, without its values, defaults and rules, for asking
// once what to set on several objects. What cannot be set alike on all of them is left out.
func (f *Field) Blank() *Field {
	blank := &Field{
		Name: f.Name, Type: f.Type, Label: f.Label, Unit: f.Unit, Choices: f.Choices, Integer: f.Integer, Key: f.Key,
		Ordinary: true, Sensitive: f.Sensitive, Advanced: f.Advanced, Section: f.Section, Multiline: f.Multiline,
	}
	if f.Item != nil {
		blank.Item = f.Item.Blank()
	}
	for _, part := range f.Fields {
		if f.Type == Group && !part.Hidden && !part.ReadOnly && part.Type != Secret {
			blank.Fields = append(blank.Fields, part.Blank())
		}
	}
	return blank
}
