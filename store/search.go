package store

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// indexedLetters is how much of each word ending is indexed; the row's own text settles the rest.
const indexedLetters = 8

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func firstLetters(word []rune) string { return string(word[:min(len(word), indexedLetters)]) }

// wordEndings turns "shop" into "shop hop op", for cluster_words.
func wordEndings(text string) string {
	var endings []string
	for _, word := range words(text) {
		for letters := []rune(word); len(letters) > 1; letters = letters[1:] {
			endings = append(endings, firstLetters(letters))
		}
	}
	return strings.Join(endings, " ")
}

// endingsQuery is a MATCH for cluster_words that finds at least the rows holding the
// folded text. It is empty if the text has no word long enough to help.
func endingsQuery(text string) string {
	var terms []string
	for _, word := range words(text) {
		if letters := []rune(word); len(letters) > 1 {
			terms = append(terms, firstLetters(letters)+"*")
		}
	}
	return strings.Join(terms, " ")
}

// wordsQuery is a MATCH for rows with words that start like each of the text's. Folding
// leaves none that FTS would take for an operator.
func wordsQuery(text string) string {
	if terms := words(fold(text)); len(terms) > 0 {
		return strings.Join(terms, "* ") + "*"
	}
	return ""
}

// tag is the word under which an index of history holds a row's value of a column.
// The audit table's own column "tags" writes the same.
func tag(column string, value any) string {
	return fmt.Sprintf("qq%sx%x", strings.ReplaceAll(column, "_", ""), value)
}

// tagsQuery is a MATCH for the rows that meet w's choices. Without it, a common word
// beside a rare choice would have every row that holds the word looked at.
func tagsQuery(w *where) (query string) {
	for _, c := range w.choices {
		tags := []string{"qqnone"}
		for _, value := range c.values {
			tags = append(tags, tag(c.column, value))
		}
		query += " " + anyOf(tags)
	}
	return query
}

func anyOf(terms []string) string { return "(" + strings.Join(terms, " OR ") + ")" }

var digits = regexp.MustCompile(`[0-9]+`)

// sortableVersion pads each number, so that 1.9 sorts before 1.10.
func sortableVersion(version string) string {
	return digits.ReplaceAllStringFunc(strings.TrimPrefix(fold(version), "v"), func(number string) string {
		return strings.Repeat("0", max(0, 6-len(number))) + number
	})
}
