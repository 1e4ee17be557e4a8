package form

import (
	"crypto/sha256"
	"encoding/binary"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// A page posts every control, touched or not. Taken at their word, the untouched ones would undo
// what someone else has changed upstream meanwhile, and would pin the defaults of an earlier
// choice. So the page also carries a fingerprint of each, under these names.
const (
	AsCurrent = "as-current"
	AsDefault = "as-default"
)

// Fingerprints lists the fields that stand as they do upstream, and those that stand at their defaults.
func (f *Field) Fingerprints() (asCurrent, asDefault string) {
	var current, defaults []string
	f.Walk(func(field *Field) bool {
		switch {
		case field.Hidden || field.Type == Group:
			return !field.Hidden
		case field.IsTouched():
		case field.Current == nil && field.Default != nil:
			defaults = append(defaults, field.fingerprint())
		default:
			current = append(current, field.fingerprint())
		}
		return false
	})
	return strings.Join(current, " "), strings.Join(defaults, " ")
}

// IsTouched reports whether the field holds anything but what it would start with, even while it is hidden.
func (f *Field) IsTouched() bool {
	start := f.Current
	if start == nil {
		start = f.Default
	}
	switch {
	case f.isOff || f.isSwitched():
		return true
	case f.Type == Group:
		return slices.ContainsFunc(f.Fields, (*Field).IsTouched)
	case f.HasParts():
		return !f.equal(f.entered(), start) || f.holdsUnfinished()
	}
	return f.typed != "" || !f.equal(f.Value, start) || f.isTypedDefault()
}

// isPostedDefault reports whether the field was posted with the default that the page gave it.
func (f *Field) isPostedDefault() bool {
	fingerprint := strconv.FormatUint(digest(f.InputName())+postedDigest(f.InputName(), f.given), 36)
	return f.page != nil && slices.Contains(strings.Fields(f.page.inputs.Get(AsDefault)), fingerprint)
}

// isTypedDefault reports whether the author entered what is also the default. It must not follow a later choice.
func (f *Field) isTypedDefault() bool {
	isFromPage := f.page != nil && f.page.inputs.Has(AsDefault)
	return isFromPage && f.isGiven && f.Current == nil && f.Default != nil && !f.isInRow() && !f.isPostedDefault()
}

// holdsUnfinished reports whether there is a blank row or unreadable text, which Data leaves out.
func (f *Field) holdsUnfinished() bool {
	return slices.ContainsFunc(f.Fields, func(part *Field) bool {
		isBlankRow := f.Type == List && !part.IsSet() || f.Type == Map && !part.part("key").IsSet()
		return isBlankRow || part.typed != "" || part.holdsUnfinished()
	})
}

// IsPasted reports whether a page shows the list as one box. Not if that would split or cut an entry.
func (f *Field) IsPasted() bool {
	item := f.item()
	return f.Type == List && f.Multiline && !f.Exact && (item.Type == Text || item.Type == Number) &&
		!slices.ContainsFunc(f.Fields, func(row *Field) bool {
			words, _ := asRows(row.Input())
			return row.Input() != "" && (len(words) != 1 || words[0] != row.Input())
		})
}

func (f *Field) fingerprint() string {
	return strconv.FormatUint(digest(f.InputName())+f.inputsDigest(""), 36)
}

// shownDigest stands for the field's inputs wherever in the form it is.
func (f *Field) shownDigest() string { return strconv.FormatUint(f.inputsDigest(f.InputName()), 36) }

// inputsDigest sums the inputs that a page has for the field, with a prefix cut from their names.
func (f *Field) inputsDigest(prefix string) (sum uint64) {
	f.Walk(func(field *Field) bool {
		sum += inputDigest(strings.TrimPrefix(field.MarkName(), prefix), field.Mark())
		if field.HasParts() && !field.IsPasted() {
			return true
		}
		sum += inputDigest(strings.TrimPrefix(field.ControlName(), prefix), field.Input())
		return false
	})
	return sum
}

// postedDigest is inputsDigest for what came back under a name.
func postedDigest(name string, given any) (sum uint64) {
	parts, hasParts := given.(posted)
	if !hasParts {
		return inputDigest(name, Format(given))
	}
	for part, value := range parts {
		sum += postedDigest(name+"/"+escapeName.Replace(part), value)
	}
	return sum
}

func inputDigest(name, value string) uint64 {
	if value == "" || strings.HasSuffix(name, "/"+presence) {
		return 0
	}
	return digest(name + "\x00" + unixLines(value))
}

func digest(text string) uint64 {
	sum := sha256.Sum256([]byte(text))
	return binary.BigEndian.Uint64(sum[:])
}

// DropUntouched removes the inputs that still have one of the fingerprints, so that their fields
// start afresh. A list stays if a button adds or removes one of its rows.
func DropUntouched(inputs url.Values, fingerprints string) {
	if len(inputs) > maxInputs {
		return // Decode refuses it
	}
	sums := map[string]uint64{}
	for name, values := range inputs {
		sum := inputDigest(name, values[len(values)-1])
		for _, holder := range holders(name) {
			sums[holder] += sum
		}
	}
	untouched := map[string]bool{}
	for fingerprint := range strings.FieldsSeq(fingerprints) {
		untouched[fingerprint] = true
	}
	for _, button := range []string{AddRow, RemoveRow} {
		for _, holder := range holders(inputPrefix + inputs.Get(button)) {
			delete(sums, holder)
		}
	}
	for holder, sum := range sums {
		if !untouched[strconv.FormatUint(sum+digest(holder), 36)] {
			delete(sums, holder)
		}
	}
	for name := range inputs {
		if slices.ContainsFunc(holders(name), func(holder string) bool { _, drop := sums[holder]; return drop }) {
			delete(inputs, name)
		}
	}
}

// holders lists an input's name and those of the fields around it.
func holders(name string) (names []string) {
	for strings.HasPrefix(name, inputPrefix+"/") && len(names) <= MaxDepth {
		names = append(names, name)
		name = name[:strings.LastIndexByte(name, '/')]
	}
	return names
}
