package providertest

import (
	"slices"
	"testing"

	"example.com/watchbill/internal/model/form"
)

// clearedNumberIsRefused leaves out numbers that fall back on a known value, and those that the suite lists as Clearable.
func (s Suite) clearedNumberIsRefused(t *testing.T) {
	c := s.Open(t)
	tried := map[string]bool{}
	for _, ask := range offered(c) {
		f := blankForm(t, c, ask)
		if f == nil {
			continue
		}
		for _, field := range presentNumbers(f) {
			name := ask.Name + " " + field.Path
			if tried[name] || slices.Contains(s.Clearable, field.Name) {
				continue
			}
			tried[name] = true
			ask.Values = c.Posted(f, map[string]string{field.Path: ""})
			if _, err := c.TryPlan(ask); Problems(err)[field.Path] == "" {
				t.Errorf("%s can be cleared without an error on the field: %v %v", name, err, Problems(err))
			}
		}
	}
}

func presentNumbers(f *form.Field) (numbers []*form.Field) {
	f.Walk(func(field *form.Field) bool {
		if field.Type == form.Number && field.Current != nil && field.Inherited == nil && !field.Hidden && !field.ReadOnly {
			numbers = append(numbers, field)
		}
		return !field.Hidden
	})
	return numbers
}
