package kiosk_test

import (
	"crypto/sha256"
	"strings"
	"testing"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/screens"
	"example.com/watchbill/internal/service/kiosk"
	"example.com/watchbill/store"
	"example.com/watchbill/store/storetest"
)

func TestScreensWaitForTheReviewOfARestore(t *testing.T) {
	s, key := storetest.Open(t), strings.Repeat("a", 64)
	found := kiosk.New(s, nil, nil, kiosk.Settings{})
	write := func(change func(*store.Tx) error) {
		if err := s.Write(t.Context(), change); err != nil {
			t.Fatal(err)
		}
	}
	write(func(tx *store.Tx) error {
		return tx.AddScreen(t.Context(), screens.Screen{ID: "wall"}, sha256.Sum256([]byte(key)))
	})
	for stop, want := range map[*ops.WriteStop]apperr.Code{{By: auth.Watchbill}: apperr.Unavailable,
		{By: auth.Actor{ID: "operator"}}: "", nil: ""} {
		write(func(tx *store.Tx) error { return tx.SetWriteStop(t.Context(), stop) })
		if _, _, err := found.Identify(t.Context(), key, "here"); apperr.CodeOf(err) != want {
			t.Errorf("with the stop %+v: %v, want %q", stop, err, want)
		}
	}
}
