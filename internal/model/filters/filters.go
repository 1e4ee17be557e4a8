package filters

import (
	"strings"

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

func lower(values ...*string) {
	for _, value := range values {
		*value = strings.ToLower(strings.TrimSpace(*value))
	}
}

func cleanSearch(search *string) error {
	if *search = strings.TrimSpace(*search); len([]rune(*search)) > lists.MaxSearch {
		return apperr.Invalidf("/q", "Search for at most %d characters.", lists.MaxSearch)
	}
	return nil
}
