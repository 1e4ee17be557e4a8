package providers

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"

	"example.com/watchbill/internal/model/english"
)

// ErrTooLarge is the error of an answer past its limit.
var ErrTooLarge = errors.New("the answer is larger than Watchbill reads")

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

// IsRejected reports whether a status proves that the server did not act on the request:
// any 4xx but a timeout. After a 5xx it may have.
func IsRejected(status int) bool { return status/100 == 4 && status != http.StatusRequestTimeout }

// The limits on the shape of JSON. Decoding takes far more memory than a short item does in the
// text, and code that walks a tree far more time for each level.
const (
	maxDepth = 64
	maxItems = 500_000
)

// CheckNesting refuses JSON that nests too deeply, or whose lists have too many items between them.
// It leaves all else to the decoder.
func CheckNesting(encoded []byte) error {
	open, items, inText := make([]byte, 0, maxDepth), 0, false
	for i := 0; i < len(encoded); i++ {
		switch c := encoded[i]; {
		case c == '"':
			inText = !inText
		case inText:
			if c == '\\' {
				i++
			}
		case c == '[' || c == '{':
			if len(open) == maxDepth {
				return fmt.Errorf("%w (%d levels of nesting)", ErrTooLarge, maxDepth)
			}
			open = append(open, c)
		case len(open) == 0:
		case c == ']' || c == '}':
			open = open[:len(open)-1]
		case c == ',' && open[len(open)-1] == '[':
			if items++; items >= maxItems {
				return fmt.Errorf("%w (%s list items)", ErrTooLarge, english.Number(maxItems))
			}
		}
	}
	return nil
}
