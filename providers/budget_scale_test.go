package providers

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestABudgetHoldsAtAnyPace(t *testing.T) {
	for name, c := range map[string]struct {
		options Options
		// period is when the fortieth call may go.
		period time.Duration
		share  int
	}{
		"quick polls alone": {Options{Poll: time.Millisecond}, time.Minute, 40},
		"a shorter period":  {Options{BudgetScale: BudgetScale{Period: 3 * time.Second}}, 3 * time.Second, 40},
		"a divided share":   {Options{BudgetScale: BudgetScale{Divisor: 10}}, time.Minute, 400},
	} {
		synctest.Test(t, func(t *testing.T) {
			var logged strings.Builder
			c.options.Log = slog.New(slog.NewTextHandler(&logged, &slog.HandlerOptions{Level: slog.LevelDebug}))
			c.options.Wrap = func(next http.RoundTripper) http.RoundTripper { return next }
			var sent sendTimes
			transport := c.options.Within(Budget{Asking: c.share}).Wrap(&sent)
			send := func(ctx context.Context) {
				_, _ = transport.RoundTrip(httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil))
			}
			for range 40 {
				send(t.Context())
			}
			hurried, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			defer cancel()
			send(hurried)

			span := sent[len(sent)-1].Sub(sent[0]).Round(time.Millisecond)
			if len(sent) != 40 || span != c.period {
				t.Errorf("%s: %d calls went in %s, want 40 in %s", name, len(sent), span, c.period)
			}
			delayed := strings.Count(logged.String(), CallDelayed)
			refused := strings.Count(logged.String(), CallRefused)
			if delayed != 30 || refused != 1 {
				t.Errorf("%s: the log has %d delayed and %d refused calls, want 30 and 1", name, delayed, refused)
			}
		})
	}
}
