package form

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// keptPrefix starts the name of an input whose value is JSON.
const keptPrefix = "kept"

// HiddenInput is a name and a value that a page posts without a control.
type HiddenInput struct{ Name, Value string }

// Leftovers lists what was entered for fields that the form does not have with its present choices.
// A page posts it again, so that it is back when the choices are.
func (f *Field) Leftovers() (inputs []HiddenInput) {
	f.Walk(func(group *Field) bool {
		if group.Type != Group {
			return false
		}
		given := asObject(group.given)
		for _, name := range slices.Sorted(maps.Keys(given)) {
			if !isAboutHolder(name) && !group.takes(name) {
				inputs = appendLeftover(inputs, group.Path+"/"+escapeName.Replace(name), given[name], group.isPosted())
			}
		}
		return true
	})
	return inputs
}

func appendLeftover(inputs []HiddenInput, path string, given any, isPosted bool) []HiddenInput {
	switch given := given.(type) {
	case newRow:
		return inputs
	case posted:
		for _, name := range slices.Sorted(maps.Keys(given)) {
			inputs = appendLeftover(inputs, path+"/"+escapeName.Replace(name), given[name], true)
		}
		return inputs
	case string:
		if isPosted {
			return append(inputs, HiddenInput{inputPrefix + path, given})
		}
	}
	text, _ := json.Marshal(given) // it came from JSON
	return append(inputs, HiddenInput{keptPrefix + path, string(text)})
}

// PrivateInputs names the inputs that no draft may hold, and those that a draft holds only for as long as the tab.
// A name stands for those below it too.
func (f *Field) PrivateInputs() (secret, sensitive []string) {
	secret = f.inputNames(func(field *Field) bool { return field.Type == Secret })
	sensitive = f.inputNames(func(field *Field) bool { return field.Sensitive })
	var was seen
	if f.page != nil {
		was = f.page.seen
	}
	for _, input := range f.Leftovers() {
		covers := func(name string) bool { return input.Name == name || strings.HasPrefix(input.Name, name+"/") }
		// Nothing says what kind of field a value from a file was meant for.
		if strings.HasPrefix(input.Name, keptPrefix+"/") || slices.ContainsFunc(was.Secret, covers) {
			secret = append(secret, input.Name)
		} else if slices.ContainsFunc(was.Sensitive, covers) {
			sensitive = append(sensitive, input.Name)
		}
	}
	return secret, sensitive
}

// inputNames names a list in place of its rows where these have no parts, as a list posted without them would be emptied.
func (f *Field) inputNames(matches func(*Field) bool) (names []string) {
	f.Walk(func(field *Field) bool {
		isMatch := matches(field) || field.Type == List && slices.ContainsFunc(field.Fields, matches)
		if isMatch {
			names = append(names, field.InputName())
		}
		return !isMatch
	})
	return names
}
