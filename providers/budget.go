package providers

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/time/rate"

	"example.com/watchbill/internal/model/apperr"
)

// Budget is the most requests that one connection sends in any minute. Each purpose has a share
// of its own, so that a large fleet or a hundred operations cannot keep a form waiting.
type Budget struct {
	// Watching is for requests under a context from Watching, Operating for those under
	// one from Operating, and Asking for the rest: forms, plans, panels and checks.
	Watching, Operating, Asking int
}

type purpose int

const (
	asking purpose = iota
	watching
	operating
	refreshing
)

type purposeKey struct{}

// Watching marks the requests that keep the mirror current.
func Watching(ctx context.Context) context.Context {
	return context.WithValue(ctx, purposeKey{}, watching)
}

// Operating marks the requests that carry out or follow an operation.
func Operating(ctx context.Context) context.Context {
	return context.WithValue(ctx, purposeKey{}, operating)
}

// Refreshing marks the requests that keep an open page current. They take only what Asking has to spare.
func Refreshing(ctx context.Context) context.Context {
	return context.WithValue(ctx, purposeKey{}, refreshing)
}

// Within returns options whose Wrap also keeps all its transports, together, within the budget.
// A request waits its turn. One that cannot have it before its deadline fails unsent, as both Blocked and fleet.TooMany.
// With Poll set, which is for simulators, there is no limit.
func (o Options) Within(budget Budget) Options {
	if o.Poll != 0 {
		return o
	}
	wrap := o.Wrap
	shares := map[purpose]*rate.Limiter{asking: perMinute(budget.Asking), watching: perMinute(budget.Watching), operating: perMinute(budget.Operating)}
	o.Wrap = func(next http.RoundTripper) http.RoundTripper { return rationed{wrap(next), shares} }
	return o
}

// perMinute lets a quarter go at once, and spreads the rest over the minute.
func perMinute(requests int) *rate.Limiter {
	atOnce := requests / 4
	return rate.NewLimiter(rate.Limit(requests-atOnce)/60, atOnce)
}

type rationed struct {
	next   http.RoundTripper
	shares map[purpose]*rate.Limiter
}

func (r rationed) RoundTrip(request *http.Request) (*http.Response, error) {
	of, _ := request.Context().Value(purposeKey{}).(purpose)
	if !r.awaitTurn(request.Context(), of) {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, overBudget{apperr.Errorf(apperr.TooMany, "Watchbill is at its limit of calls a minute to this provider. Try again shortly.")}
	}
	return r.next.RoundTrip(request)
}

// awaitTurn reports false if the turn would come too late.
func (r rationed) awaitTurn(ctx context.Context, of purpose) bool {
	if of != refreshing {
		return r.shares[of].Wait(ctx) == nil
	}
	// Half of what may go at once is left for forms and plans, however many pages are open.
	share := r.shares[asking]
	for share.Tokens() < float64(share.Burst()+1)/2 {
		if !Sleep(ctx, time.Second) {
			return false
		}
	}
	return share.Wait(ctx) == nil
}

type overBudget struct{ error }

func (e overBudget) Unwrap() []error { return []error{e.error, &Blocked{e.error}} }

// longestRetryAfter keeps a mistaken header from stopping an operation for days.
const longestRetryAfter = 10 * time.Minute

// RetryAfter reads how long an answer asks the client to wait, in seconds or until a date. It is 0 if it does not say.
func RetryAfter(header http.Header) (wait time.Duration) {
	if seconds, err := strconv.ParseInt(header.Get("Retry-After"), 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		wait = time.Until(date)
	}
	return min(max(wait, 0), longestRetryAfter)
}

// Sleep reports false if ctx ended first.
func Sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
