package form

import "slices"

// Condition is a test on a form. Paths are those of Get, from the group that holds the field.
type Condition func(group *Field) bool

// Is holds while the field at path is visible and is set to, or inherits, one of the values.
func Is(path string, values ...any) Condition {
	return func(group *Field) bool {
		field := group.Get(path)
		if field == nil || field.isHidden() {
			return false
		}
		effective := field.Data()
		if effective == nil {
			effective = field.Inherited
		}
		return slices.ContainsFunc(values, func(value any) bool { return Equal(effective, value) })
	}
}

// Has holds while the field at path is visible and set.
func Has(path string) Condition {
	return func(group *Field) bool {
		field := group.Get(path)
		return field.IsSet() && !field.isHidden()
	}
}

// Not turns a condition round.
func Not(condition Condition) Condition {
	return func(group *Field) bool { return !condition(group) }
}

// All holds while every condition does.
func All(conditions ...Condition) Condition {
	return func(group *Field) bool {
		return !slices.ContainsFunc(conditions, func(holds Condition) bool { return !holds(group) })
	}
}

// Any holds while at least one condition does.
func Any(conditions ...Condition) Condition {
	return func(group *Field) bool {
		return slices.ContainsFunc(conditions, func(holds Condition) bool { return holds(group) })
	}
}

func (f *Field) isHidden() bool {
	return f != nil && (f.Hidden || f.parent.isHidden())
}
