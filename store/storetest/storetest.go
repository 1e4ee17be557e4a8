// Package storetest opens a real store for a test.
package storetest

import (
	"log/slog"
	"testing"

	"example.com/watchbill/store"
)

// Open returns a store in a fresh folder, which is closed when the test ends.
func Open(t testing.TB) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), t.TempDir(), slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}
