package filters

import (
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/lists"
)

// Words with a meaning of their own in a filter.
const (
	// NeedingAttention is a health or a state: any that someone should look at.
	NeedingAttention = "attention"
	// AnyOpen is the state of any operation that has yet to end.
	AnyOpen = "open"
)

func checkSearch(search string) error {
	if utf8.RuneCountInString(search) > lists.MaxSearch {
		return apperr.Invalidf("/q", "Search for at most %d characters.", lists.MaxSearch)
	}
	return nil
}

// MatchesWords reports whether every word of the search is part of one of the texts, in any letter case.
func MatchesWords(search string, texts ...string) bool {
	text := strings.ToLower(strings.Join(texts, " "))
	isMissing := func(word string) bool { return !strings.Contains(text, word) }
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(search)), isMissing)
}
