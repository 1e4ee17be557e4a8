// Package savedviews changes the filtered lists that each person keeps under a name.
package savedviews

import (
	"context"
	"slices"
	"strings"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/store"
)

// Save adds a view to the caller's, and returns it as it is stored.
func Save(ctx context.Context, s *store.Store, caller auth.Caller, view lists.SavedView) (lists.SavedView, error) {
	view.Name = strings.TrimSpace(view.Name)
	return view, edit(ctx, s, caller, view.AddTo)
}

// Delete removes the caller's view of that name, if there is one.
func Delete(ctx context.Context, s *store.Store, caller auth.Caller, name string) error {
	return edit(ctx, s, caller, func(saved []lists.SavedView) ([]lists.SavedView, error) {
		return slices.DeleteFunc(saved, func(view lists.SavedView) bool { return view.Name == name }), nil
	})
}

func edit(ctx context.Context, s *store.Store, caller auth.Caller, change func([]lists.SavedView) ([]lists.SavedView, error)) error {
	if caller.ReadOnly {
		return apperr.Errorf(apperr.Forbidden, "This token is read-only.")
	}
	return s.EditSavedViews(ctx, caller.ID, change)
}
