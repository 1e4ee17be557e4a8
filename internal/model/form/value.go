package form

import (
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxExactNumber = 1 << 53

// read turns what was given into the field's type, or fails the field and keeps the text.
func (f *Field) read(given any) any {
	text, isText := given.(string)
	if given == nil || isText && trim(text) == "" && !f.Exact {
		if isText && f.parent.isMapRow() && f.Name == "value" && f.Type == Text {
			return "" // labels are often keys alone
		}
		return nil
	}
	if len(text) > MaxText {
		f.Fail("This is longer than %d KiB.", MaxText>>10)
		return nil
	}
	if !isText {
		given = Plain(given)
		if f.Type == JSON {
			return given
		}
		text = Format(given)
	}
	value, err := f.parse(text)
	if _, isList := given.([]any); isList || asObject(given) != nil {
		err = errors.New("give a single value here")
	}
	if err != nil {
		f.typed = text
		message := err.Error()
		f.Fail("%s.", strings.ToUpper(message[:1])+message[1:])
		return nil
	}
	return value
}

func (f *Field) isMapRow() bool { return f.parent != nil && f.parent.Type == Map }

func (f *Field) parse(text string) (any, error) {
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return nil, errors.New("this is not readable text")
	}
	isJSONText := f.Type == JSON && f.MixedType && !f.isTyped
	if f.Exact && (f.Type == Text || isJSONText) {
		return text, nil
	}
	switch f.Type {
	case Number:
		number, err := strconv.ParseFloat(trim(text), 64)
		if err != nil || math.IsNaN(number) || math.Abs(number) > maxExactNumber {
			return nil, errors.New("enter a number in digits, such as 3 or 0.5")
		}
		return number, nil
	case Boolean:
		switch strings.ToLower(trim(text)) {
		case "true", "yes", "on":
			return true, nil
		case "false", "no", "off":
			return false, nil
		}
		return nil, errors.New("choose yes or no")
	case Choice:
		if !f.Exact {
			text = trim(text)
		}
		if option := f.option(text); option != nil {
			return Plain(option.Value), nil
		}
		return nil, errors.New(strconv.Quote(text) + " is not one of the choices")
	case JSON:
		value, err := parseJSON(trim(text))
		if err != nil {
			return nil, errors.New("this is not valid JSON: " + err.Error())
		}
		return value, nil
	case Secret:
		return text, nil
	}
	if f.Multiline {
		return unixLines(strings.TrimPrefix(text, "\ufeff")), nil
	}
	return trim(text), nil
}

// option finds the choice with this value, in any letter case if only one matches.
func (f *Field) option(value any) *Option {
	text := Format(value)
	var alike []*Option
	for i := range f.Choices {
		option := &f.Choices[i]
		if offered := Format(option.Value); offered == text {
			return option
		} else if strings.EqualFold(offered, text) {
			alike = append(alike, option)
		}
	}
	if len(alike) == 1 {
		return alike[0]
	}
	return nil
}

// Input is the text that a page puts in the field's control: its value, or what
// was typed if that could not be read.
func (f *Field) Input() string {
	if f.typed != "" {
		return f.typed
	}
	if f.Type == List {
		lines := make([]string, len(f.Fields))
		for i, row := range f.Fields {
			lines[i] = row.Input()
		}
		return strings.Join(lines, "\n")
	}
	return f.format(f.Value)
}

// InputFor is the Input that the field would have with this value.
func (f *Field) InputFor(value any) string { return f.format(Plain(value)) }

func (f *Field) format(value any) string {
	if f.Type == JSON && value != nil || f.needsQuotes(value) {
		text, _ := json.MarshalIndent(value, "", "  ") // it came from JSON
		return string(text)
	}
	return Format(value)
}

// Format writes a value as text: scalars plainly, nil as nothing, the rest as JSON.
func Format(value any) string {
	switch value := Plain(value).(type) {
	case nil:
		return ""
	case string:
		return value
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	default:
		text, _ := json.Marshal(value) // Plain values always encode
		return string(text)
	}
}

// Plain turns any Go value that encodes as JSON into the types that a form holds.
// Maps and slices of any are taken to hold plain values already.
func Plain(value any) any {
	switch typed := value.(type) {
	case nil, string, bool, float64:
		return value
	case map[string]any:
		if typed == nil {
			return nil
		}
		return value
	case []any:
		if typed == nil {
			return nil
		}
		return value
	case int:
		return float64(typed)
	case json.Number:
		if number, err := typed.Float64(); err == nil && math.Abs(number) < maxExactNumber {
			return number
		}
		return value
	}
	text, err := json.Marshal(value)
	if err != nil {
		return nil
	}
	var plain any
	_ = json.Unmarshal(text, &plain) // just encoded
	return plain
}

// Equal compares two values as JSON. An empty list or object equals an unset one.
func Equal(a, b any) bool { return equal(a, b, false) }

func equal(a, b any, isExact bool) bool {
	a, b = Plain(a), Plain(b)
	if !isExact && (isEmpty(a) || isEmpty(b)) {
		return isEmpty(a) && isEmpty(b)
	}
	equalParts := func(a, b any) bool { return equal(a, b, isExact) }
	switch a := a.(type) {
	case []any:
		other, isList := b.([]any)
		return isList && slices.EqualFunc(a, other, equalParts)
	case map[string]any:
		other, isObject := b.(map[string]any)
		return isObject && maps.EqualFunc(a, other, equalParts)
	}
	return a == b
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case []any:
		return len(value) == 0
	case map[string]any:
		return len(value) == 0
	}
	return value == nil
}

func parseJSON(text string) (value any, err error) {
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber() // large integers keep their digits
	err = decoder.Decode(&value)
	return Plain(value), err
}

func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
}

func unixLines(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }
