// Package sample compares a provider's real answers with what its adapter expects, for `watchbill check`.
//
// An adapter lists its calls, and then runs its ordinary reading code under Sampler.Try. The client reports each answer
// with Answered, and the Go type that it is decoded into with DecodedInto. Outside Try, both do nothing.
package sample

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"path"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"time"
)

// stepTimeout keeps one call that hangs from using up the time of all the others.
const stepTimeout = 45 * time.Second

// Sampler collects the answers to one connection's calls.
type Sampler struct {
	mu    sync.Mutex
	calls []*observed
	// unlisted stands for every call that the adapter did not list. Its paths and answers are not kept.
	unlisted *observed
	// hasAnswer is set by the first answer in 2xx.
	hasAnswer bool
	// stopped says why no more calls are made.
	stopped string
}

// observed is what became of one call, which may have been made for several objects.
type observed struct {
	Call
	asked    bool
	expected *field
	bodies   [][]byte
	failures []*failure
}

// failure is a call's error or, if unusable, the adapter's refusal of its answer.
type failure struct {
	status   int
	err      error
	unusable bool
	// tolerated means that the adapter went on in spite of it.
	tolerated bool
}

// New returns a sampler for the calls, whose results come in the same order.
func New(calls []Call) *Sampler {
	s := &Sampler{unlisted: &observed{Call: Call{Title: "Other calls"}, expected: &field{}}}
	for _, call := range calls {
		s.calls = append(s.calls, &observed{Call: call, expected: &field{}})
	}
	return s
}

// step is one run of Try.
type step struct {
	sampler *Sampler
	last    *observed
	// lastFailure is nil if the last call was answered.
	lastFailure *failure
	failures    []*failure
}

type stepKey struct{}

// Try runs some of the adapter's reads. An error that no call returned is put down to the last answer.
// Once the time is up, or if the server cannot be reached or signed in to at all, it runs nothing more.
func (s *Sampler) Try(ctx context.Context, read func(context.Context) error) {
	if s.stopped != "" {
		return
	}
	current := &step{sampler: s, last: s.unlisted}
	limited, cancel := context.WithTimeout(context.WithValue(ctx, stepKey{}, current), stepTimeout)
	defer cancel()
	err := read(limited)

	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range current.failures {
		f.tolerated = err == nil || f != current.lastFailure
	}
	last := current.lastFailure
	if err != nil && last == nil {
		current.last.failures = append(current.last.failures, &failure{err: err, unusable: true})
	}
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		s.stopped = "The time ran out; --timeout allows more."
	case ctx.Err() != nil:
		s.stopped = "The check was interrupted."
	case !s.hasAnswer && last != nil && (last.status == 0 || last.status == http.StatusUnauthorized):
		s.stopped = "The first call failed, so no more were made."
	}
}

// Read is Try for a read that gives a value, which later reads may need.
func Read[T any](ctx context.Context, s *Sampler, read func(context.Context) (T, error)) (value T) {
	s.Try(ctx, func(ctx context.Context) (err error) {
		value, err = read(ctx)
		return err
	})
	return value
}

// Answered notes how a read of the path ended. The status is that of the error, or 0 if there was no answer.
func Answered(ctx context.Context, requestPath string, body []byte, status int, err error) {
	withCall(ctx, requestPath, func(current *step, call *observed) {
		call.asked = true
		current.last = call
		current.lastFailure = nil
		if err != nil {
			current.lastFailure = &failure{status: status, err: err}
			current.failures = append(current.failures, current.lastFailure)
			call.failures = append(call.failures, current.lastFailure)
			return
		}
		current.sampler.hasAnswer = true
		if status != http.StatusNoContent && call != current.sampler.unlisted {
			call.bodies = append(call.bodies, body)
		}
	})
}

// DecodedInto notes that the path's answer is decoded into the value, or that the part of it under the keys is.
func DecodedInto(ctx context.Context, requestPath string, value any, keys ...string) {
	withCall(ctx, requestPath, func(_ *step, call *observed) {
		part := call.expected
		for _, key := range keys {
			part = part.child(key)
		}
		part.expect(reflect.TypeOf(value), nil)
	})
}

func withCall(ctx context.Context, requestPath string, use func(*step, *observed)) {
	current, isSampling := ctx.Value(stepKey{}).(*step)
	if !isSampling {
		return
	}
	current.sampler.mu.Lock()
	defer current.sampler.mu.Unlock()
	use(current, current.sampler.match(requestPath))
}

var placeholder = regexp.MustCompile(`\{[^}]*\}`)

// match prefers the call with the fewest placeholders, so that "/tasks/types" is not taken for "/tasks/{id}".
func (s *Sampler) match(requestPath string) *observed {
	requestPath, _, _ = strings.Cut(requestPath, "?")
	var best *observed
	fewest := math.MaxInt
	for _, call := range s.calls {
		matches, _ := path.Match(placeholder.ReplaceAllString(call.Path, "*"), requestPath) // A malformed pattern matches nothing.
		placeholders := strings.Count(call.Path, "{")
		if matches && placeholders < fewest {
			best = call
			fewest = placeholders
		}
	}
	return cmp.Or(best, s.unlisted)
}
