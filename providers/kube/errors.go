package kube

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"example.com/watchbill/providers"
)

// StatusError is the API server's refusal of a request.
type StatusError struct {
	Code    int    `json:"code"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
	Details struct {
		Causes []Cause `json:"causes"`
	} `json:"details"`

	retryAfter time.Duration
}

// Cause is one reason for a refusal, with the path of the field at fault.
type Cause struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
	Field   string `json:"field"`
}

func (e *StatusError) Error() string { return e.Message }

const maxErrorBytes = 256 << 10

func readStatus(response *http.Response) *StatusError {
	status := &StatusError{}
	err := json.NewDecoder(io.LimitReader(response.Body, maxErrorBytes)).Decode(status)
	if err != nil || status.Message == "" {
		// A proxy answered, or the path is not served at all.
		status = &StatusError{Message: fmt.Sprintf("the API server answered %s", response.Status)}
	}
	status.Code = response.StatusCode
	status.retryAfter = providers.RetryAfter(response.Header)
	return status
}

// Code is the HTTP status behind err, or 0 if the server did not answer.
func Code(err error) int {
	if status, answered := errors.AsType[*StatusError](err); answered {
		return status.Code
	}
	return 0
}

// RetryAfter is how long the server asked to be left alone before the request is sent again, or 0.
// It does so when it is overloaded, filling its caches after a start, or shutting down.
func RetryAfter(err error) time.Duration {
	switch status, answered := errors.AsType[*StatusError](err); {
	case answered && status.Code == http.StatusTooManyRequests:
		return max(status.retryAfter, time.Second)
	case answered && status.Code >= http.StatusInternalServerError:
		return status.retryAfter
	}
	return 0
}

// IsNotFound reports a missing object, or a kind that is not installed.
func IsNotFound(err error) bool { return Code(err) == http.StatusNotFound }

// IsGone reports that an object does not exist, as told by a server that knows its
// kind. A proxy's 404, or that of a kind not served just now, is not enough.
func IsGone(err error) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && status.Code == http.StatusNotFound && status.Reason == "NotFound" && strings.HasSuffix(status.Message, `" not found`)
}

// IsForbidden reports valid credentials that lack a permission.
func IsForbidden(err error) bool { return Code(err) == http.StatusForbidden }

// IsConflict reports a stale resourceVersion, a failed precondition of a
// deletion, or a name that is taken.
func IsConflict(err error) bool { return Code(err) == http.StatusConflict }

// IsTestFailed reports a JSON patch that did not fit the object. The server
// tells it from an invalid result only by giving no causes.
func IsTestFailed(err error) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && status.Code == http.StatusUnprocessableEntity && len(status.Details.Causes) == 0
}

// NotApplied reports whether a failed write provably changed nothing: it never
// left this process, or the server refused it. After any other error, a 5xx
// included, the write may have happened.
func NotApplied(err error) bool {
	if _, ok := errors.AsType[unsentError](err); ok {
		return true
	}
	return providers.IsRejected(Code(err))
}

// unsentError marks a request of which no byte was sent.
type unsentError struct{ error }

func (e unsentError) Unwrap() error { return e.error }
