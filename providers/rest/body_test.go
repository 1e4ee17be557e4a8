package rest

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"example.com/watchbill/providers"
)

// endless is a body that never ends, and counts what was read of it.
type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	e.read += len(p)
	return len(p), nil
}

func TestAnOversizedAnswerIsReadNoFurtherThanItsLimit(t *testing.T) {
	const limit = 1 << 20
	for declared, most := range map[int64]int{-1: limit + 1, limit + 1: 0} {
		var body endless
		_, err := readBody(&http.Response{ContentLength: declared, Body: io.NopCloser(&body)}, limit)
		if !errors.Is(err, providers.ErrTooLarge) || body.read > most {
			t.Errorf("with a length of %d: %v, after %d bytes", declared, err, body.read)
		}
	}
}

func TestAnAnswerThatNestsTooDeeplyIsRefused(t *testing.T) {
	_, err := readBody(&http.Response{Body: io.NopCloser(strings.NewReader(strings.Repeat("[", 100)))}, 1<<20)
	if !errors.Is(err, providers.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestAnAnswerWithinTheLimitsIsReadWhole(t *testing.T) {
	const text = "]], <html>"
	body, err := readBody(&http.Response{Body: io.NopCloser(strings.NewReader(text))}, int64(len(text)))
	if err != nil || string(body) != text {
		t.Errorf("got %q and %v", body, err)
	}
}
