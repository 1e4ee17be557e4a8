package form

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// A control cannot post every value: a blank one could be unset or empty, and browsers rewrite carriage returns.
// So an Exact field may have marks, which are inputs named below its own.
const (
	// setMark says that the field is set, even if nothing is entered in it.
	setMark = "-set"
	// quotedMark is the name of a text's control while that holds the text as JSON.
	quotedMark = "-json"
)

// The values of the input that MarkName names.
const (
	// MarkSet keeps the field set. What is entered in it still counts.
	MarkSet = "on"
	// MarkCleared makes a text empty, whatever its control holds.
	MarkCleared = "clear"
	// MarkUnset unsets a group, list or map, whatever is entered in it.
	MarkUnset = "off"
)

const linesPrefix = "lines"

// HoldsExact reports whether the field or any below it is Exact.
func (f *Field) HoldsExact() bool { return f.holdsExact }

// equal compares two values of the field.
func (f *Field) equal(a, b any) bool { return equal(a, b, f.holdsExact) }

// isItem reports whether the field is a list's row or a map's value, which is set for as long as it is there.
func (f *Field) isItem() bool {
	return f.parent != nil && (f.parent.Type == List || f.parent.isMapRow() && f.Name == "value")
}

func (f *Field) isMapKey() bool { return f.parent != nil && f.parent.isMapRow() && f.Name == "key" }

func (f *Field) holdsText() bool { return f.Type == Text || f.Type == Secret }

// MarkName is the name of the input that says whether an Exact field is set.
func (f *Field) MarkName() string { return f.InputName() + "/" + setMark }

// Mark is what a page posts under MarkName for the field as it stands. Empty means no such input.
func (f *Field) Mark() string {
	switch {
	case !f.Exact || f.isItem():
		return ""
	case f.isOff:
		return MarkUnset
	case f.HasParts() && f.entered() != nil, f.Type == Text && f.Value == "":
		return MarkSet
	}
	return ""
}

// OffersEmpty reports whether a page lets the author choose the empty text.
func (f *Field) OffersEmpty() bool {
	if !f.Exact || f.Type != Text || f.isItem() || f.isMapKey() || f.IsQuoted() {
		return false
	}
	return f.Value == "" || f.Current == "" || f.mayBeEmpty()
}

func (f *Field) mayBeEmpty() bool {
	isRequired := func(part *Field) bool { return part.Required }
	switch {
	case f.Type == Group:
		return !slices.ContainsFunc(f.Fields, isRequired)
	case f.Min != nil && *f.Min > 0:
		return false
	}
	return f.Pattern == "" || matches(f.Pattern, "")
}

// OffersLines reports whether a page lets the author ask for a box of several lines.
func (f *Field) OffersLines() bool {
	return f.Exact && f.Type == Text && !f.MixedType && !f.isMapKey() && !f.IsQuoted()
}

// LinesName is the name of the input that asks for that box. It is no part of the values.
func (f *Field) LinesName() string { return linesPrefix + f.Path }

// WantsLines reports whether the posting page asked for that box.
func (f *Field) WantsLines() bool {
	return f.page != nil && f.page.inputs.Has(f.LinesName()) && f.OffersLines()
}

// IsQuoted reports whether a page shows the text as JSON, because it would not come back the same otherwise.
func (f *Field) IsQuoted() bool {
	_, wasQuoted := asObject(f.given)[quotedMark]
	return f.holdsText() && (f.needsQuotes(f.Value) || wasQuoted && f.typed != "")
}

// ControlName is the name under which the field's control posts its Input.
func (f *Field) ControlName() string {
	if f.IsQuoted() {
		return f.InputName() + "/" + quotedMark
	}
	return f.InputName()
}

func (f *Field) needsQuotes(value any) bool {
	text, isText := value.(string)
	switch {
	case !f.Exact || !isText:
		return false
	case f.Type == Choice:
		return text == "" // a blank choice is unset
	}
	return strings.ContainsAny(text, "\r\x00") || f.MixedType && isInteger(text)
}

func isInteger(text string) bool {
	number, err := strconv.Atoi(text)
	return err == nil && strconv.Itoa(number) == text
}

func (f *Field) readExact() any {
	if marks, isPosted := f.given.(posted); isPosted {
		return f.readMarks(marks)
	}
	if f.isTyped {
		return f.readTyped(unixLines(Format(f.given)))
	}
	return f.readLiteral(f.given)
}

// readLiteral reads a value that came as JSON.
func (f *Field) readLiteral(given any) any {
	_, isNumber := Plain(given).(float64)
	switch {
	case f.equal(given, f.Current):
		return f.Current
	case given == "" && (f.Type == Secret || f.isMapKey()):
		return nil // a blank secret keeps the stored one
	case f.MixedType && isNumber && isInteger(Format(given)):
		return Plain(given)
	}
	return f.read(given)
}

// readTyped reads what a control posted.
func (f *Field) readTyped(text string) any {
	switch {
	case text == "" && f.Type == Text && f.isItem():
		return ""
	case text == "":
		return nil
	case text == f.format(f.Current) && (f.Type == Choice || !f.needsQuotes(f.Current)):
		return f.Current
	case f.Type == Choice && text == f.format(""):
		return f.read("")
	case f.Type == Text && f.MixedType && isInteger(text):
		return f.readLiteral(json.Number(text))
	case trim(text) == "" && !f.holdsText() && f.Type != Choice:
		return nil
	}
	return f.read(text)
}

func (f *Field) readMarks(marks posted) any {
	value, err := marks.value()
	if err != nil {
		f.typed = Format(marks[quotedMark])
		f.Fail(`Put the text between double quotes, as in JSON: "first\r\nsecond".`)
		return nil
	}
	return f.readLiteral(value)
}

// value is the single value that a text's marks stand for.
func (p posted) value() (any, error) {
	if quoted := trim(Format(p[quotedMark])); quoted != "" {
		return parseJSON(quoted)
	}
	if p[setMark] == MarkSet || p[setMark] == MarkCleared {
		return "", nil
	}
	return nil, nil
}

// describeExact writes a value that would otherwise look like another, and reports whether it is one.
func (f *Field) describeExact(value any) (string, bool) {
	text, isText := value.(string)
	switch {
	case !f.Exact || value == nil:
		return "", false
	case isEmpty(value):
		return Format(value), true
	case f.needsQuotes(value), isText && f.MixedType && json.Valid([]byte(text)):
		return strconv.Quote(text), true
	case text != trim(text):
		return `"` + text + `"`, true
	}
	return "", false
}

// contains is repeats for Exact values: current has all that given has, and perhaps the server's defaults too.
func contains(current, given any) bool {
	switch current := current.(type) {
	case map[string]any:
		object := asObject(given)
		for name, value := range object {
			if !contains(current[name], value) {
				return false
			}
		}
		return object != nil
	case []any:
		rows, isList := given.([]any)
		return isList && slices.EqualFunc(current, rows, contains)
	}
	return equal(current, given, true)
}
