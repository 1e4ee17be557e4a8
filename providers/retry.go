package providers

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"
)

// RetryRead calls read, which must change nothing, up to three times while its error is one that may pass.
// The pause doubles.
func RetryRead(ctx context.Context, pause time.Duration, mayPass func(error) bool, read func() error) error {
	const tries = 3
	for try := 1; ; try++ {
		if err := read(); err == nil || try == tries || !mayPass(err) || !Sleep(ctx, pause<<(try-1)) {
			return err
		}
	}
}

// IsTransient reports a fault on the way to the server: a gateway's, no answer, or one that was cut short.
func IsTransient(err error) bool {
	if status := StatusOf(err); status >= http.StatusMultipleChoices {
		return status == http.StatusBadGateway || status == http.StatusServiceUnavailable || status == http.StatusGatewayTimeout
	}
	_, blocked := errors.AsType[*Blocked](err)
	_, unanswered := errors.AsType[*url.Error](err)
	return !blocked && (unanswered || errors.Is(err, io.ErrUnexpectedEOF))
}

// Throttle is the time for which a server has asked to be left alone. Its zero value is ready to use.
type Throttle struct{ until atomic.Pointer[time.Time] }

// Keep starts the time that a 429 asks for, or usual if it names none, and returns it.
func (q *Throttle) Keep(header http.Header, usual time.Duration) time.Duration {
	wait := cmp.Or(RetryAfter(header), usual)
	q.until.Store(new(time.Now().Add(wait)))
	return wait
}

// Left is how long no request may be sent yet.
func (q *Throttle) Left() time.Duration {
	if until := q.until.Load(); until != nil {
		return max(time.Until(*until), 0)
	}
	return 0
}
