package providers

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"example.com/watchbill/internal/model/apperr"
)

// sendTimes is a transport that notes when each request reached it.
type sendTimes []time.Time

func (s *sendTimes) RoundTrip(*http.Request) (*http.Response, error) {
	*s = append(*s, time.Now())
	return nil, http.ErrNotSupported
}

func TestBudgetHoldsInAnyMinuteAndKeepsItsSharesApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sent sendTimes
		options := Options{Wrap: func(next http.RoundTripper) http.RoundTripper { return next }}
		options = options.Within(Budget{Watching: 40, Operating: 8, Asking: 4})
		send := func(ctx context.Context) error {
			request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/", nil)
			_, err := options.Wrap(&sent).RoundTrip(request) //nolint:bodyclose // There is no answer.
			return err
		}
		for range 200 {
			_ = send(Watching(t.Context()))
		}
		for i := range sent[40:] {
			if span := sent[i+40].Sub(sent[i]); span < time.Minute {
				t.Fatalf("41 requests went within %s", span)
			}
		}

		hurried, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		for _, ctx := range []context.Context{hurried, Operating(hurried)} {
			if err := send(ctx); hadNoEffect(err) {
				t.Errorf("watching used up another share: %v", err)
			}
		}
		if err := send(hurried); !hadNoEffect(err) || apperr.CodeOf(err) != apperr.TooMany || len(sent) != 202 {
			t.Errorf("past its share, a request gave %v, and %d were sent", err, len(sent))
		}
	})
}
