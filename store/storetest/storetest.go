// Package storetest opens a real store for a test.
package storetest

import (
	"log/slog"
	"testing"

	"example.com/watchbill/internal/platform/secret"
	"example.com/watchbill/store"
)

// Key is the one under which test stores encrypt plans.
var Key, _ = secret.Parse(secret.Generate())

// Open returns a store in a fresh folder. When the test ends it is closed, after CheckPlans.
func Open(t testing.TB) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), t.TempDir(), slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	s.UseKey(Key)
	t.Cleanup(func() {
		CheckPlans(t, s.Dir())
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}
