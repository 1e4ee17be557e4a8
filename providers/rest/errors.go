package rest

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/providers"
)

// Error is an answer outside 2xx.
type Error struct {
	Status int
	// Code and Detail are the vendor's own code and text, for the adapter to decide by.
	Code, Detail string
	// Message is the error's text. It must hold no secret.
	Message string
	// Kind lets pages show Message. Without one they say that the provider is not answering.
	Kind apperr.Code
	// Rejected says that the server provably did not act on the request.
	Rejected bool
	// Throttled says that the server did not act either, and wants fewer requests.
	Throttled  bool
	RetryAfter time.Duration
}

func newError(answer Answer) *Error {
	return &Error{
		Status:     answer.Status,
		Message:    fmt.Sprintf("The provider answered %d: %s", answer.Status, http.StatusText(answer.Status)),
		Kind:       apperr.Unavailable,
		Rejected:   providers.IsRejected(answer.Status),
		Throttled:  answer.Status == http.StatusTooManyRequests,
		RetryAfter: providers.RetryAfter(answer.Header),
	}
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the error that people are shown, if there is one.
func (e *Error) Unwrap() error {
	if e.Kind == "" {
		return nil
	}
	return apperr.Errorf(e.Kind, "%s", e.Message)
}

// ErrorOf returns a copy of the *Error behind err. It is the zero value if there was no such answer.
func ErrorOf(err error) Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return *e
	}
	return Error{}
}

// StatusOf is the status behind err, or 0.
func StatusOf(err error) int { return ErrorOf(err).Status }

// Redact replaces a secret that the server has quoted in its answer. Any other error passes unchanged.
func Redact(err error, secret, mask string) error {
	e := ErrorOf(err)
	if e.Status == 0 || secret == "" {
		return err
	}
	e.Message = strings.ReplaceAll(e.Message, secret, mask)
	return &e
}

// WriteOutcome turns the error of a write into what Provider.Send returns. A throttled step is sent again, after
// minWait at the soonest, and a rejected one fails. After any other error the write may have happened.
func WriteOutcome(err error, minWait time.Duration) error {
	e := ErrorOf(err)
	switch {
	case e.Throttled:
		return providers.Later(max(e.RetryAfter, minWait), "%s", err)
	case e.Rejected:
		return providers.Refused("%s", err)
	}
	return err
}

// unsent is the error of a request that could not be signed. As a providers.Blocked, it tells the driver that nothing happened.
type unsent struct{ error }

func (e unsent) Unwrap() []error { return []error{e.error, &providers.Blocked{Reason: e.error}} }
