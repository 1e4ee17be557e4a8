package kbcloud

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/watchbill/internal/model/form"
)

// limits are an engine's resource constraints for one component of one mode.
type limits struct {
	Mode, Component  string
	Replicas, Shards *span
	Volumes          []volumeLimits
}

type volumeLimits struct {
	Name  string
	Title localized
	span
}

// span bounds a count or a size. A nil span, like a Max of 0, sets no upper bound.
type span struct {
	Min, Max, Default, Step int
	Excludes                []int
}

// problem says in a sentence why n is not allowed, or nothing if it is.
func (s *span) problem(n int) string {
	switch {
	case s == nil:
		return ""
	case n < s.Min:
		return fmt.Sprintf("The engine needs at least %d.", s.Min)
	case s.Max > 0 && n > s.Max:
		return fmt.Sprintf("The engine allows at most %d.", s.Max)
	case s.Step > 1 && (n-s.Min)%s.Step != 0:
		return fmt.Sprintf("The engine needs steps of %d: %d, %d and so on.", s.Step, s.Min, s.Min+s.Step)
	case slices.Contains(s.Excludes, n):
		return fmt.Sprintf("The engine does not allow %d.", n)
	}
	return ""
}

// suggestion is the default, or the next allowed value if the default is below least.
func (s *span) suggestion(least int) int {
	if s == nil {
		return least
	}
	for n := max(least, s.Default, s.Min); n <= min(s.Max, maxCount); n++ {
		if s.problem(n) == "" {
			return n
		}
	}
	return max(least, s.Default, s.Min)
}

// maxCount bounds a count of replicas or shards that the engine leaves open.
const maxCount = 1000

// number is a whole-number field within the span.
func (s *span) number(name, label string) form.Field {
	field := form.Field{
		Name: name, Label: label, Type: form.Number, Integer: true, Required: true, Ordinary: true, Refresh: true,
		Min: form.Limit(1), Max: form.Limit(maxCount),
		Check: func(f *form.Field) {
			if problem := s.problem(f.Int()); problem != "" && f.Changed() {
				f.Fail("%s", problem)
			}
		},
	}
	if s != nil {
		field.Min, field.Max = form.Limit(max(s.Min, 1)), form.Limit(cmp.Or(s.Max, maxCount))
	}
	return field
}

// size is a volume's field, within the engine's limits and the connection's ceiling.
func (v volumeLimits) size(ceiling int) form.Field {
	field := v.number(v.Name, v.Title.or(v.Name))
	field.Unit, field.Max = "GiB", form.Limit(min(cmp.Or(v.Max, ceiling), ceiling))
	return field
}

// share is one template's field, when the span bounds the sum over so many templates.
func (s *span) share(templates int, sharded bool) form.Field {
	field := (*span)(nil).number("replicas", replicasLabel(sharded))
	if s != nil && s.Max >= templates {
		field.Max = form.Limit(s.Max - templates + 1)
	}
	return field
}

// count reads a number of replicas that may not have been validated yet.
func count(f *form.Field) int { return int(min(max(f.Float(), 0), maxCount)) }

// checkTotal holds the sum over a group of templates to the span.
func (s *span) checkTotal(templates *form.Field) {
	total := 0
	for _, t := range templates.Fields {
		total += count(t.Get("replicas"))
	}
	if problem := s.problem(total); problem != "" && templates.Changed() {
		templates.Fail("The replicas add up to %d. %s", total, problem)
	}
}

func (s *span) totalHelp(templates int) string {
	if s == nil || s.Max == 0 {
		return ""
	}
	return fmt.Sprintf("Together they have from %d to %d replicas.", max(s.Min, templates), s.Max)
}
