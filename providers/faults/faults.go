// Package faults makes a simulator's requests fail on demand: late, refused, or without an answer.
// It decides which requests fail and when; each simulator writes its vendor's error bodies.
package faults

import (
	"net/http"
	"path"
	"strings"
	"time"
)

// Fault says which requests go wrong, and how. Conditions that are left empty match every request.
type Fault struct {
	Method string
	// Path is a path.Match pattern for the last segments of the path, such as "/jobs/*/run".
	Path string
	// Query names a parameter that must be present.
	Query string
	// Match is a further condition, such as the value of a header.
	Match func(*http.Request) bool
	// Skip is how many matching requests pass first.
	Skip int
	// Times is how many requests fail. Zero means all of them, until ClearFaults.
	Times int

	// Delay holds the request back before anything else happens.
	Delay time.Duration
	// Drop closes the connection without an answer.
	Drop bool
	// Status is answered with the vendor's error body, in place of the real answer.
	Status int
	// AfterActing lets the request take effect before Drop or Status: the answer is lost, not the request.
	AfterActing bool
	// Rewrite changes the body of the real answer.
	Rewrite func(body []byte) []byte

	// Kind, Message and RetryAfter are for the simulator's ErrorWriter. Kind chooses among the vendor's error bodies.
	Kind       string
	Message    string
	RetryAfter time.Duration
}

func (f Fault) matches(r *http.Request) bool {
	switch {
	case f.Method != "" && f.Method != r.Method:
		return false
	case f.Path != "" && !pathEndsWith(r.URL.Path, f.Path):
		return false
	case f.Query != "" && !r.URL.Query().Has(f.Query):
		return false
	}
	return f.Match == nil || f.Match(r)
}

// pathEndsWith compares whole segments, so "/tasks" does not match "/subtasks".
func pathEndsWith(requestPath, pattern string) bool {
	pattern = strings.TrimPrefix(pattern, "/")
	segments := strings.Split(requestPath, "/")
	first := len(segments) - strings.Count(pattern, "/") - 1
	if first < 0 {
		return false
	}
	matched, _ := path.Match(pattern, strings.Join(segments[first:], "/")) // A malformed pattern matches nothing.
	return matched
}
