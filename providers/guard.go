package providers

import (
	"context"
	"net/http"
)

// Blocked is the error of a write that the guard kept from leaving Watchbill.
type Blocked struct{ Reason error }

func (b *Blocked) Error() string { return b.Reason.Error() }

type withoutEffect struct{}

// WithoutEffect marks requests that use a writing method but change nothing, such as dry runs.
func WithoutEffect(ctx context.Context) context.Context {
	return context.WithValue(ctx, withoutEffect{}, true)
}

// IsWrite reports whether the request could change something upstream.
func IsWrite(request *http.Request) bool {
	return request.Method != http.MethodGet && request.Method != http.MethodHead && request.Context().Value(withoutEffect{}) == nil
}

// Guard returns a value for Options.Wrap that lets a write pass only while mayWrite returns nil.
func Guard(mayWrite func() error) func(http.RoundTripper) http.RoundTripper {
	return func(next http.RoundTripper) http.RoundTripper { return guard{next, mayWrite} }
}

type guard struct {
	next     http.RoundTripper
	mayWrite func() error
}

func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	if IsWrite(request) {
		if err := g.mayWrite(); err != nil {
			if request.Body != nil {
				_ = request.Body.Close()
			}
			return nil, &Blocked{err}
		}
	}
	return g.next.RoundTrip(request)
}
