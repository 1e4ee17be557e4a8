package lists

import (
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/watchbill/internal/model/apperr"
)

const (
	maxSavedViews   = 30
	maxViewName     = 60
	maxSavedAddress = 2048
)

// SavedView is a filtered list that one person keeps under a name.
type SavedView struct {
	Name string `json:"name"`
	// Address is a path and query from Watchbill's root.
	Address string `json:"address"`
}

// AddTo returns the person's views with this one, or says why it cannot be kept.
func (v SavedView) AddTo(others []SavedView) ([]SavedView, error) {
	v.Name = strings.TrimSpace(v.Name)
	switch {
	case v.Name == "" || utf8.RuneCountInString(v.Name) > maxViewName:
		return nil, apperr.Invalidf("/name", "Give it a name of at most %d characters.", maxViewName)
	case slices.ContainsFunc(others, func(other SavedView) bool { return strings.EqualFold(other.Name, v.Name) }):
		return nil, apperr.Invalidf("/name", "You have a view of that name already.")
	case len(v.Address) > maxSavedAddress:
		return nil, apperr.Errorf(apperr.Invalid, "That address is too long to save.")
	case len(others) >= maxSavedViews:
		return nil, apperr.Errorf(apperr.Invalid, "You can keep %d views. Remove one first.", maxSavedViews)
	}
	return append(others, v), nil
}
