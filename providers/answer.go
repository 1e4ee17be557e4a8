package providers

import (
	"errors"
	"fmt"
	"io"
	"net/http"
)

// ErrTooLarge is the error of an answer past its limit.
var ErrTooLarge = errors.New("the answer is larger than Watchbill reads")

// ReadAnswer reads and closes a body of at most limit bytes. One that is declared to be larger is not read at all.
func ReadAnswer(response *http.Response, limit int64) (body []byte, err error) {
	defer response.Body.Close()
	if response.ContentLength <= limit {
		body, err = io.ReadAll(io.LimitReader(response.Body, limit+1))
	}
	if response.ContentLength > limit || int64(len(body)) > limit {
		return nil, fmt.Errorf("%w (%d MiB)", ErrTooLarge, limit>>20)
	}
	return body, err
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

// TurnedDown reports whether a status proves that the server did not act on the request:
// any 4xx but a timeout. After a 5xx it may have.
func TurnedDown(status int) bool { return status/100 == 4 && status != http.StatusRequestTimeout }
