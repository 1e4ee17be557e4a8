package providers

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"
)

func TestOpenPagesNeverKeepAFormWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sent sendTimes
		options := Options{Wrap: func(next http.RoundTripper) http.RoundTripper { return next }}
		transport := options.Within(Budget{Watching: 4, Operating: 4, Asking: 80}).Wrap(&sent)
		send := func(ctx context.Context) {
			_, _ = transport.RoundTrip(httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil)) //nolint:bodyclose // There is no answer.
		}
		minute, cancel := context.WithTimeout(Refreshing(t.Context()), time.Minute)
		defer cancel()
		for range 500 {
			send(minute)
		}
		refreshes, flooded := len(sent), time.Now()
		if refreshes < 60 || refreshes > 80 {
			t.Errorf("open pages made %d calls in a minute, with a share of 80", refreshes)
		}
		for range 9 {
			send(t.Context())
		}
		if waited := time.Since(flooded); waited > 0 || len(sent) != refreshes+9 {
			t.Errorf("a form waited %s for %d calls", waited, len(sent)-refreshes)
		}
	})
}
