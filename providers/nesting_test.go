package providers

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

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
		err := CheckNesting([]byte(tc.body))
		if errors.Is(err, ErrTooLarge) != tc.refused || !tc.refused && err != nil {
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
