package providers

import (
	"errors"
	"fmt"

	"example.com/watchbill/internal/model/english"
)

// ErrTooLarge is the error of an answer past its limit.
var ErrTooLarge = errors.New("the answer is larger than Watchbill reads")

// The limits on the shape of JSON. Decoding takes far more memory than a short item does in the
// text, and code that walks a tree far more time for each level.
const (
	maxDepth = 64
	maxItems = 500_000
)

// CheckNesting refuses JSON that nests too deeply, or whose lists have too many items between them.
// It leaves all else to the decoder.
func CheckNesting(encoded []byte) error {
	open := make([]byte, 0, maxDepth)
	items := 0
	inText := false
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
			items++
			if items >= maxItems {
				return fmt.Errorf("%w (%s list items)", ErrTooLarge, english.Number(maxItems))
			}
		}
	}
	return nil
}
