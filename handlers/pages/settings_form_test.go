package pages

import (
	"net/url"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestMergingChangesOnlyWhatWasEdited(t *testing.T) {
	items := []string{"a", "b", "c"}
	forms := rapid.Custom(func(t *rapid.T) url.Values {
		return url.Values{
			"one":  rapid.SliceOfN(rapid.SampledFrom(items), 0, 1).Draw(t, "one"),
			"many": rapid.SliceOfDistinct(rapid.SampledFrom(items), rapid.ID).Draw(t, "many"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		seen, typed, current := forms.Draw(t, "seen"), forms.Draw(t, "typed"), forms.Draw(t, "current")
		merged := mergeInputs(seen, typed, current, []string{"many"})
		aspects := []func(url.Values) any{func(form url.Values) any { return form.Get("one") }}
		for _, item := range items {
			aspects = append(aspects, func(form url.Values) any { return slices.Contains(form["many"], item) })
		}
		for _, of := range aspects {
			isEdited := of(typed) != of(seen)
			if isEdited && of(merged) != of(typed) || !isEdited && of(merged) != of(current) {
				t.Fatalf("merged into %v", merged)
			}
		}
	})
}
