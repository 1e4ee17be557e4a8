package form

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// The names of the buttons that add a row to a list or map and remove one. The
// button's value is the Path of the list, or of the row.
const (
	AddRow    = "add"
	RemoveRow = "remove"
)

const (
	inputPrefix = "v"
	presence    = "-"
	maxInputs   = 20_000
)

// posted is an object read from a page, where a list is an object with numbered names.
type posted map[string]any

// page is what a page posts beside its fields.
type page struct {
	inputs url.Values
	seen   seen
}

// newRow is a row just added on a page, which starts from its defaults.
type newRow struct{}

// keptText is a text that a page passed on as JSON, and that nobody typed.
type keptText string

// isAboutHolder tells the inputs of a group, list or map itself from those of its parts.
func isAboutHolder(name string) bool { return name == presence || name == setMark }

// InputName is the name of the field's control on a page.
func (f *Field) InputName() string { return InputNameAt(f.Path) }

// InputNameAt is the InputName of the field with this Path.
func InputNameAt(path string) string { return inputPrefix + path }

// PresenceName is the name of the hidden input that a page adds to each list
// and map, so that one without rows is told from one left out.
func (f *Field) PresenceName() string { return f.InputName() + "/" + presence }

// Presence is that input's value. In a row it names the item, which may have no key to be found by.
func (f *Field) Presence() string { return f.id }

// Decode reads the inputs that a page posted, and applies its AddRow or RemoveRow button.
// Of several inputs with one name the last counts, so a checkbox can follow a hidden "false".
func Decode(inputs url.Values) (Values, error) {
	if len(inputs) > maxInputs {
		return nil, fmt.Errorf("the form has more than %d inputs", maxInputs)
	}
	from := &page{inputs: inputs}
	if text := inputs.Get(SeenInput); text != "" && json.Unmarshal([]byte(text), &from.seen) != nil {
		return nil, errors.New("the form does not say what it was made from")
	}
	root := posted{}
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		values := inputs[name]
		prefix, path, hasPath := strings.Cut(name, "/")
		if !hasPath || prefix != inputPrefix && prefix != keptPrefix || len(values) == 0 {
			continue
		}
		if strings.Count(path, "/") > MaxDepth {
			return nil, fmt.Errorf("the form is nested more than %d levels deep", MaxDepth)
		}
		text := values[len(values)-1]
		control, isMark := strings.CutSuffix(name, "/"+setMark)
		if isMark && text == MarkSet && inputs.Get(control) != "" {
			continue // the text was typed over an empty one
		}
		holder, last := root.holderOf(path)
		var value any = text
		if prefix == keptPrefix {
			value = readKept(text)
		}
		if _, hasParts := holder[last].(posted); !hasParts {
			holder[last] = value
		}
	}
	if path := strings.TrimPrefix(inputs.Get(RemoveRow), "/"); path != "" && strings.Count(path, "/") <= MaxDepth {
		holder, last := root.holderOf(path)
		delete(holder, last)
	}
	if path := strings.TrimPrefix(inputs.Get(AddRow), "/"); path != "" && strings.Count(path, "/") <= MaxDepth {
		list, last := root.holderOf(path + "/" + strconv.Itoa(maxInputs))
		list[last] = newRow{}
	}
	root[presence] = from
	return root, nil
}

func readKept(encoded string) any {
	value, _ := parseJSON(encoded) // what cannot be read is unset
	if text, isText := value.(string); isText {
		return keptText(text)
	}
	return value
}

func (p posted) holderOf(path string) (holder posted, last string) {
	names := strings.Split(path, "/")
	for _, name := range names[:len(names)-1] {
		name = unescapeName.Replace(name)
		next, exists := p[name].(posted)
		if !exists {
			next = posted{presence: ""}
			p[name] = next
		}
		p = next
	}
	return p, unescapeName.Replace(names[len(names)-1])
}

func (p posted) rows() (rows []any) {
	numerically := func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(p), numerically) {
		if !isAboutHolder(name) {
			rows = append(rows, p[name])
		}
	}
	return rows
}

// IsFromPage reports whether a page posted the form's values.
func (f *Field) IsFromPage() bool { return f.page != nil }

// isPosted reports whether a group's values are a page's inputs.
func (f *Field) isPosted() bool {
	_, isPosted := f.given.(posted)
	return isPosted || f.parent == nil && f.page != nil
}
