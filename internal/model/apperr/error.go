package apperr

import (
	"errors"
	"fmt"

	"example.com/watchbill/internal/model/form"
)

// Code says what kind of error a person is shown.
type Code string

// The codes. Any other error is internal, and its text is only logged.
const (
	Invalid         Code = "invalid"
	Unauthenticated Code = "unauthenticated"
	Forbidden       Code = "forbidden"
	NotFound        Code = "not_found"
	Conflict        Code = "conflict"
	TooMany         Code = "too_many"
	// Unavailable means that a provider or the disk did not answer as it should; trying later may help.
	Unavailable Code = "unavailable"
	Internal    Code = "internal"
)

// Error carries a sentence that is fit to show.
type Error struct {
	Code     Code
	Message  string
	Problems []form.Problem
}

func (e *Error) Error() string { return e.Message }

// ErrNotFound is the one answer for what does not exist and for what is another team's.
var ErrNotFound = Errorf(NotFound, "There is nothing here, or it belongs to another team.")

// Errorf makes an error that a person may read.
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Invalidf makes an error that belongs beside the input at path.
func Invalidf(path, format string, args ...any) error {
	message := fmt.Sprintf(format, args...)
	return &Error{Invalid, message, []form.Problem{{Path: path, Message: message}}}
}

// CodeOf returns the error's code; empty for nil.
func CodeOf(err error) Code {
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Code
	}
	if err == nil {
		return ""
	}
	return Internal
}
