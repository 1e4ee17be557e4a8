package providers

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// ReadAnswer reads and closes a body of at most limit bytes that passes CheckNesting.
// One that is declared to be larger is not read at all.
func ReadAnswer(response *http.Response, limit int64) (body []byte, err error) {
	defer response.Body.Close()
	if response.ContentLength <= limit {
		body, err = io.ReadAll(io.LimitReader(response.Body, limit+1))
	}
	if response.ContentLength > limit || int64(len(body)) > limit {
		return nil, fmt.Errorf("%w (%d MiB)", ErrTooLarge, limit>>20)
	}
	if err = cmp.Or(err, CheckNesting(body)); err != nil {
		return nil, err
	}
	return body, nil
}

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
