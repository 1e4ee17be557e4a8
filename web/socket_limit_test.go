package web_test

import (
	"net/http"
	"testing"
	"time"
)

func TestOneAccountCannotTakeEverySocket(t *testing.T) {
	b := newBoard(t)
	statusFor := func(person string) int {
		_, status := b.dial(t, "format=json", http.Header{"Person": {person}})
		return status
	}
	first, _ := b.watch(t, "ann")
	for i := 2; i <= 200; i++ {
		if status := statusFor("ann"); status != http.StatusSwitchingProtocols {
			t.Fatalf("socket %d gives %d", i, status)
		}
	}
	if own, other := statusFor("ann"), statusFor("bob"); own != http.StatusTooManyRequests || other != http.StatusSwitchingProtocols {
		t.Fatalf("one more gives %d, and another account's first gives %d", own, other)
	}
	_ = first.Close() // the loop below tells whether it closed
	for deadline := time.Now().Add(time.Minute); statusFor("ann") != http.StatusSwitchingProtocols; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("a closed socket still counts")
		}
	}
}
