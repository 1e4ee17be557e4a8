package rest

import (
	"net/http"
	"sync/atomic"
	"time"
)

// Throttle makes a client send nothing after a 429, for as long as the server asked. Its zero value is off.
type Throttle struct {
	// Default is the wait after a 429 that names none.
	Default time.Duration
	// Describe rewords the error of a request that was not sent. Its RetryAfter is the time that is left.
	Describe func(e *Error)
}

func (t Throttle) errorFor(left time.Duration) *Error {
	e := newError(Answer{Status: http.StatusTooManyRequests})
	e.RetryAfter = left
	if t.Describe != nil {
		t.Describe(e)
	}
	return e
}

// deadline is a time that goroutines share. Its zero value has passed.
type deadline struct{ at atomic.Pointer[time.Time] }

func (d *deadline) set(wait time.Duration) { d.at.Store(new(time.Now().Add(wait))) }

func (d *deadline) left() time.Duration {
	at := d.at.Load()
	if at == nil {
		return 0
	}
	return max(time.Until(*at), 0)
}
