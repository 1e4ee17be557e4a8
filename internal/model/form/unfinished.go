package form

import (
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// Mistakes lists the Problems of what was entered, for a form that is kept unfinished and without its secrets.
func (f *Field) Mistakes() []Problem {
	return slices.DeleteFunc(f.Problems(), func(problem Problem) bool {
		field := f
		if problem.Path != "" {
			field = f.Get(problem.Path)
		}
		return field.Type == Secret || isBlank(field.given)
	})
}

// WithoutSecretInputs copies what a page posted, but for the secrets that were entered in it.
func WithoutSecretInputs(inputs url.Values) url.Values {
	var page seen
	_ = json.Unmarshal([]byte(inputs.Get(SeenInput)), &page) // only a page says which they are
	kept := maps.Clone(inputs)
	maps.DeleteFunc(kept, func(name string, values []string) bool {
		holdsInput := func(secret string) bool { return name == secret || strings.HasPrefix(name, secret+"/") }
		return strings.Join(values, "") != "" && slices.ContainsFunc(page.Secret, holdsInput)
	})
	return kept
}
