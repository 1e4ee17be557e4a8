package pages

import (
	"maps"
	"net/url"
	"slices"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/revisions"
)

// settingsForm is a plain form that replaces some settings, and carries the revision that it was made from.
type settingsForm[T any] struct {
	// inputs are what the form posts for settings that are left as they are.
	inputs func(T) url.Values
	// sets names the inputs that are groups of tick boxes.
	sets []string
}

// refuse is Refuse, but a form that was out of date comes back as the current settings with the person's edits on top.
func (f settingsForm[T]) refuse(c echo.Context, address string, refusal error, current T) error {
	result, err := handlers.RefusedResult(c, refusal)
	if err != nil {
		return err
	}
	typed := result.Entry.Typed
	revision := revisions.Encode(current)
	seen, err := revisions.Decode(typed.Get("revision"), current)
	if apperr.CodeOf(refusal) != apperr.Conflict || err == nil && revisions.Encode(seen) == revision {
		return handlers.Show(c, address, result)
	}
	if err == nil {
		typed = mergeInputs(f.inputs(seen), typed, f.inputs(current), f.sets)
		result.Entry.Refusal.Message += " The form now has your edits on top of that. Look it over, and save again."
	}
	typed.Set("revision", revision)
	result.Entry.Typed = typed
	return handlers.Show(c, address, result)
}

// mergeInputs makes the edits that lead from seen to typed on current.
func mergeInputs(seen, typed, current url.Values, sets []string) url.Values {
	names := maps.Clone(typed)
	maps.Copy(names, seen)
	maps.Copy(names, current)
	merged := url.Values{}
	for name := range names {
		switch {
		case slices.Contains(sets, name):
			for _, item := range slices.Concat(typed[name], current[name]) {
				isTicked := slices.Contains(typed[name], item)
				if isTicked == slices.Contains(seen[name], item) {
					isTicked = slices.Contains(current[name], item)
				}
				if isTicked && !slices.Contains(merged[name], item) {
					merged.Add(name, item)
				}
			}
		case typed.Get(name) == seen.Get(name):
			merged.Set(name, current.Get(name))
		default:
			merged.Set(name, typed.Get(name))
		}
	}
	return merged
}
