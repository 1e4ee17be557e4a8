package english

import (
	"unicode"
	"unicode/utf8"
)

// UpperFirst gives a text a capital first letter.
func UpperFirst(text string) string { return withFirst(text, unicode.ToUpper) }

// LowerFirst gives a text a small first letter.
func LowerFirst(text string) string { return withFirst(text, unicode.ToLower) }

func withFirst(text string, change func(rune) rune) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return text
	}
	return string(change(first)) + text[size:]
}
