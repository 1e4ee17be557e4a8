package kbcloud

import (
	"maps"
	"testing"

	"pgregory.net/rapid"
)

func TestTheOrderOfTagsChangesNoLabel(t *testing.T) {
	words := rapid.SampledFrom([]string{"", "a", "b", "team"})
	anyTag := rapid.Custom(func(t *rapid.T) tag { return tag{Key: words.Draw(t, "key"), Value: words.Draw(t, "value")} })
	rapid.Check(t, func(t *rapid.T) {
		tags := rapid.SliceOf(anyTag).Draw(t, "tags")
		shuffled := rapid.Permutation(tags).Draw(t, "shuffled")
		if !maps.Equal(labels(tags), labels(shuffled)) {
			t.Errorf("%v became %v", labels(tags), labels(shuffled))
		}
	})
}
