package kiosk_test

import (
	"crypto/sha256"
	"strings"
	"testing"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/internal/kiosk"
	"example.com/watchbill/store"
	"example.com/watchbill/store/storetest"
)

func TestScreensWaitForTheReviewOfARestore(t *testing.T) {
	s, key := storetest.Open(t), strings.Repeat("a", 64)
	screens := kiosk.New(s, nil, kiosk.Settings{})
	write := func(change func(*store.Tx) error) {
		if err := s.Write(t.Context(), change); err != nil {
			t.Fatal(err)
		}
	}
	write(func(tx *store.Tx) error {
		return tx.AddScreen(t.Context(), fleet.Screen{ID: "wall"}, sha256.Sum256([]byte(key)))
	})
	for stop, want := range map[*fleet.WriteStop]fleet.Code{{By: fleet.Watchbill}: fleet.Unavailable, {By: fleet.Actor{ID: "operator"}}: "", nil: ""} {
		write(func(tx *store.Tx) error { return tx.SetWriteStop(t.Context(), stop) })
		if _, _, err := screens.Identify(t.Context(), key, "here"); fleet.CodeOf(err) != want {
			t.Errorf("with the stop %+v: %v, want %q", stop, err, want)
		}
	}
}
