package sample

import "slices"

// Prefer returns the items that make the best samples, or all of them if none does.
func Prefer[T any](items []T, isGood func(T) bool) []T {
	good := slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !isGood(item) })
	if len(good) == 0 {
		return items
	}
	return good
}
