package providertest

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/form"
)

var rowNumber = regexp.MustCompile(`/\d+(/|$)`)

func (s Suite) referencesStayWithinTheTeam(t *testing.T) {
	c := s.Open(t)
	asks := s.samples(c)
	for _, change := range s.Changes {
		asks = append(asks, change.Ask(c))
	}
	// Each reference field, by action and path, with why it has not been seen to refuse yet.
	untried := map[string]string{}
	for _, ask := range append(asks, offered(c)...) {
		f := blankForm(t, c, ask)
		if f == nil {
			continue
		}
		for _, ref := range references(f, "", false) {
			name := ask.Name + " " + rowNumber.ReplaceAllString(ref.path, "/*$1")
			why, seen := untried[name]
			if slices.Contains(s.Shared, ref.field.Refers) || seen && why == "" {
				continue
			}
			untried[name] = "it is always hidden"
			if !ref.hidden {
				untried[name] = s.tryForeign(t, c, ask, f, ref)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(untried)) {
		if untried[name] != "" {
			t.Errorf("%s was not seen to refuse another team's id, as %s; add a valid ask that shows it to Samples", name, untried[name])
		}
	}
	t.Logf("tried %v", slices.Sorted(maps.Keys(untried)))
}

type reference struct {
	field  *form.Field
	path   string
	hidden bool
}

// references finds the fields that name an object, also in the rows that an empty list could have.
func references(f *form.Field, path string, hidden bool) (found []reference) {
	if f.ReadOnly {
		return nil
	}
	hidden = hidden || f.Hidden
	switch {
	case f.Refers != "" && f.Type == form.List:
		return []reference{{f, path + "/0", hidden}}
	case f.Refers != "":
		return []reference{{f, path, hidden}}
	case f.Type == form.List && len(f.Fields) == 0 && f.Item != nil:
		return references(f.Item, path+"/0", hidden)
	}
	for _, part := range f.Fields {
		found = append(found, references(part, path+"/"+escapeName.Replace(part.Name), hidden)...)
	}
	return found
}

// tryForeign returns why the try proved nothing, if it did not.
func (s Suite) tryForeign(t *testing.T, c *Conn, ask Ask, f *form.Field, ref reference) string {
	var foreign []any
	if s.Foreign != nil {
		foreign = s.Foreign(c, ref.field.Refers)
	}
	if len(foreign) == 0 {
		t.Errorf("%s: %s refers to %q, for which Foreign gives no value and which Shared does not list", ask, ref.path, ref.field.Refers)
	}
	choices := ref.field.Choices
	if ref.field.Item != nil {
		choices = slices.Concat(choices, ref.field.Item.Choices)
	}
	for _, value := range foreign {
		if slices.ContainsFunc(choices, func(o form.Option) bool { return form.Equal(o.Value, value) }) {
			t.Errorf("%s: %s offers %v, which is another team's", ask, ref.path, value)
		}
		ask.Values = Edited(f, ref.path, value)
		_, err := c.TryPlan(ask)
		problems := Problems(err)
		switch code := apperr.CodeOf(err); {
		case err == nil:
			t.Errorf("%s: %s accepts %v, which is another team's", ask, ref.path, value)
		case code == apperr.Internal || code == apperr.Unavailable || code == apperr.Conflict:
			return fmt.Sprintf("planning failed with %q", err)
		case len(problems) > 0 && problems[ref.path] == "" && problems[strings.TrimSuffix(ref.path, "/0")] == "":
			return fmt.Sprintf("other problems came first: %v", problems)
		}
	}
	return ""
}
