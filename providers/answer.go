package providers

import (
	"errors"
)

// StatusOf is the HTTP status behind an error that has the method HTTPStatus, or 0 if there was no answer.
func StatusOf(err error) int {
	type answered interface {
		error
		HTTPStatus() int
	}
	if answer, ok := errors.AsType[answered](err); ok {
		return answer.HTTPStatus()
	}
	return 0
}
