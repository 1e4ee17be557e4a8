package rest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"time"

	"example.com/watchbill/internal/platform/reconcile"
	"example.com/watchbill/providers"
)

const (
	defaultAttempts = 3
	defaultBackoff  = time.Second
)

// Retry says how a failed read is repeated.
type Retry struct {
	// Attempts counts the first one too. The default is 3.
	Attempts int
	// Backoff is the wait before the second attempt, and doubles after that. The default is a second.
	Backoff time.Duration
	// MaxWait, if set, makes a wait last for at least the error's RetryAfter, and adds jitter.
	// A read that would have to wait longer than MaxWait fails instead.
	MaxWait time.Duration
	// When picks the errors to retry. The default is IsTransient.
	When func(error) bool
}

// await waits until the next attempt is due, and reports false if there is to be none.
func (r Retry) await(ctx context.Context, attempt int, err error) bool {
	isRetryable := r.When
	if isRetryable == nil {
		isRetryable = IsTransient
	}
	if attempt >= cmp.Or(r.Attempts, defaultAttempts) || !isRetryable(err) {
		return false
	}
	wait := cmp.Or(r.Backoff, defaultBackoff) << (attempt - 1)
	if r.MaxWait > 0 {
		wait = max(wait, ErrorOf(err).RetryAfter)
		if wait > r.MaxWait {
			return false
		}
		wait += rand.N(wait/2 + 1)
	}
	return reconcile.Sleep(ctx, wait, nil)
}

// IsTransient reports a fault on the way to the server: a gateway's, no answer, or one that was cut short.
func IsTransient(err error) bool {
	if status := StatusOf(err); status != 0 {
		return status == http.StatusBadGateway || status == http.StatusServiceUnavailable || status == http.StatusGatewayTimeout
	}
	_, blocked := errors.AsType[*providers.Blocked](err)
	_, unanswered := errors.AsType[*url.Error](err)
	return !blocked && (unanswered || errors.Is(err, io.ErrUnexpectedEOF))
}
