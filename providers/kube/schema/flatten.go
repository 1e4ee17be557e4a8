package schema

import (
	"cmp"
	"slices"

	"example.com/watchbill/internal/model/form"
)

// flattened rewrites the schema of a text, number or boolean without allOf, anyOf, oneOf and not, so that it gets an
// ordinary control. It keeps the choices and limits that certainly hold, and leaves the rest to the server's dry run.
func (s *Schema) flattened() *Schema {
	if s.IntOrString || !slices.Contains([]string{"string", "integer", "number", "boolean"}, s.Type) {
		return s
	}
	flat := *s
	flat.narrowByBranches(s)
	flat.AllOf, flat.AnyOf, flat.OneOf, flat.Not = nil, nil, nil, nil
	flat.Open = false
	return &flat
}

func (s *Schema) narrowByBranches(holder *Schema) {
	s.narrowEnum(unionOfEnums(holder.AnyOf))
	s.narrowEnum(unionOfEnums(holder.OneOf))
	for _, branch := range holder.AllOf {
		if branch == nil {
			continue
		}
		s.narrowEnum(branch.Enum)
		s.Pattern = cmp.Or(s.Pattern, branch.Pattern)
		s.MinLength = cmp.Or(s.MinLength, branch.MinLength)
		s.MaxLength = cmp.Or(s.MaxLength, branch.MaxLength)
		s.Minimum = cmp.Or(s.Minimum, branch.Minimum)
		s.Maximum = cmp.Or(s.Maximum, branch.Maximum)
		s.narrowByBranches(branch)
	}
}

func (s *Schema) narrowEnum(allowed []any) {
	switch {
	case len(allowed) == 0:
	case s.Enum == nil:
		s.Enum = allowed
	default:
		s.Enum = slices.DeleteFunc(slices.Clone(s.Enum), func(value any) bool { return !isAmong(allowed, value) })
	}
}

// unionOfEnums is nil if a branch takes values that it does not list.
func unionOfEnums(branches []*Schema) (union []any) {
	for _, branch := range branches {
		if branch == nil || len(branch.Enum) == 0 {
			return nil
		}
		for _, value := range branch.Enum {
			if !isAmong(union, value) {
				union = append(union, value)
			}
		}
	}
	return union
}

func isAmong(values []any, value any) bool {
	return slices.ContainsFunc(values, func(other any) bool { return form.Equal(value, other) })
}
