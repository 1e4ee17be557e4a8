package store

import (
	"context"

	"example.com/watchbill/internal/model/lists"
)

const savedViewsOf = "saved_views/"

// SavedViews lists a person's saved views in the order in which they were made.
func (q Queries) SavedViews(ctx context.Context, person string) (saved []lists.SavedView, err error) {
	err = q.Setting(ctx, savedViewsOf+person, &saved)
	return saved, err
}

// EditSavedViews replaces a person's saved views with what edit makes of them.
func (s *State) EditSavedViews(ctx context.Context, person string, edit func([]lists.SavedView) ([]lists.SavedView, error)) error {
	return s.Write(ctx, func(tx *Tx) error {
		saved, err := tx.SavedViews(ctx, person)
		if err == nil {
			saved, err = edit(saved)
		}
		if err != nil {
			return err
		}
		return tx.SetSetting(ctx, savedViewsOf+person, saved)
	})
}
