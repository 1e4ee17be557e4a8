package providers

import (
	"net/http"
	"sync/atomic"
	"time"
)

// Clock is a server's clock, as the Date of its answers shows it. Until the first answer it is Watchbill's own.
type Clock struct {
	// skew is how far the server is ahead, to the second.
	skew atomic.Int64
}

// Wrap returns a transport that sets the clock from each answer.
func (c *Clock) Wrap(next http.RoundTripper) http.RoundTripper { return clockTransport{next, c} }

// At translates one of Watchbill's own times to the server's clock.
func (c *Clock) At(t time.Time) time.Time { return t.Add(time.Duration(c.skew.Load())) }

// Now is the time on the server.
func (c *Clock) Now() time.Time { return c.At(time.Now()) }

// Earliest is the first time that the server can have put on the effect of a request sent at t.
func (c *Clock) Earliest(t time.Time) time.Time {
	// Both the Date and the server's timestamps are cut to the second.
	const slack = 3 * time.Second
	return c.At(t).Add(-slack)
}

type clockTransport struct {
	next  http.RoundTripper
	clock *Clock
}

func (t clockTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		t.clock.skew.Store(int64(time.Until(date).Truncate(time.Second)))
	}
	return response, nil
}
