package kiosk

import (
	"strings"
	"testing"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/store"
)

func TestACodeIsTakenOnceHoweverItIsTyped(t *testing.T) {
	var room pendingPairings
	now, key := time.Now(), store.SecretHash{1}
	for _, retype := range []func(string) string{
		strings.ToLower,
		func(code string) string { return "\ufeff " + strings.ReplaceAll(code, "-", " ") + "\r\n" },
		strings.NewReplacer("O", "0", "I", "1", "B", "8", "-", "").Replace,
	} {
		code, _ := room.codeFor(key, "office", now)
		if again, _ := room.codeFor(key, "office", now); again != code {
			t.Errorf("the code moved from %s to %s", code, again)
		}
		if got, found := room.take(retype(code), now); !found || got != key {
			t.Errorf("%q does not find %s", retype(code), code)
		}
		if _, found := room.take(code, now); found {
			t.Error("a code worked twice")
		}
	}
}

func TestWaitingScreensAreBoundedAndForgotten(t *testing.T) {
	var room pendingPairings
	now, first := time.Now(), ""
	for i := range byte(maxWaitingPerNetwork) {
		first, _ = room.codeFor(store.SecretHash{i}, "office", now)
	}
	if _, err := room.codeFor(store.SecretHash{255}, "office", now); apperr.CodeOf(err) != apperr.TooMany {
		t.Errorf("one screen too many gave %v", err)
	}
	if _, err := room.codeFor(store.SecretHash{255}, "elsewhere", now); err != nil {
		t.Errorf("another network is shut out too: %v", err)
	}
	if _, found := room.take(first, now.Add(2*codeLife)); found {
		t.Error("the code of a screen that is gone still works")
	}
}

func TestOnlyPlainOriginsMayFrame(t *testing.T) {
	for origin, valid := range map[string]bool{
		"https://wiki.example.com": true, "http://localhost:3000/": true,
		"*": false, "https://*.example.com": false, "wiki.example.com": false, "https://a.example/page": false,
		"https://a.example; script-src *": false,
	} {
		if err := (Settings{FrameOrigins: []string{origin}}).Validate(); (err == nil) != valid {
			t.Errorf("%q: %v", origin, err)
		}
	}
}
