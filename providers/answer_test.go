package providers

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
)

// endless is a body that never ends, and counts what was read of it.
type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) { e.read += len(p); return len(p), nil }

func TestAnOversizedAnswerIsReadNoFurtherThanItsLimit(t *testing.T) {
	const limit = 1 << 20
	for declared, most := range map[int64]int{-1: limit + 1, limit + 1: 0} {
		var body endless
		if _, err := ReadAnswer(&http.Response{ContentLength: declared, Body: io.NopCloser(&body)}, limit); !errors.Is(err, ErrTooLarge) || body.read > most {
			t.Errorf("with a length of %d: %v, after %d bytes", declared, err, body.read)
		}
	}
}

func TestTheShapeOfAnAnswerIsBounded(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for name, tc := range map[string]struct {
		body    string
		refused bool
	}{
		"as deep as allowed": {nested(maxDepth), false},
		"a level deeper":     {nested(maxDepth + 1), true},
		"brackets in a text": {`["\"` + nested(100) + `"]`, false},
		"as many as allowed": {"[" + strings.Repeat("0,", maxItems-1) + "0]", false},
		"an item more":       {"[" + strings.Repeat("0,", maxItems) + "0]", true},
		"not JSON":           {"]], <html>", false},
	} {
		body, err := ReadAnswer(&http.Response{Body: io.NopCloser(strings.NewReader(tc.body))}, 8<<20)
		if errors.Is(err, ErrTooLarge) != tc.refused || !tc.refused && string(body) != tc.body {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// FuzzCheckNesting compares the depth with what the standard decoder sees.
func FuzzCheckNesting(f *testing.F) {
	f.Add([]byte(`{"a":["\\",{"[\"":[]}]}`), uint8(60))
	f.Fuzz(func(t *testing.T, value []byte, around uint8) {
		text := []byte(strings.Repeat("[", int(around)) + string(value) + strings.Repeat("]", int(around)))
		err := CheckNesting(text)
		if !json.Valid(text) {
			return
		}
		tokens, depth, deepest := json.NewDecoder(bytes.NewReader(text)), 0, 0
		tokens.UseNumber()
		for token, end := tokens.Token(); end == nil; token, end = tokens.Token() {
			switch token {
			case json.Delim('['), json.Delim('{'):
				depth++
			case json.Delim(']'), json.Delim('}'):
				depth--
			}
			deepest = max(deepest, depth)
		}
		if (err != nil) != (deepest > maxDepth) {
			t.Errorf("%d levels give %v", deepest, err)
		}
	})
}
