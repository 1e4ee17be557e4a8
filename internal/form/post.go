package form

import (
	"cmp"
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

// newRow is a row just added on a page, which starts from its defaults.
type newRow struct{}

// InputName is the name of the field's control on a page.
func (f *Field) InputName() string { return inputPrefix + f.Path }

// PresenceName is the name of the empty hidden input that a page adds to each list
// and map, so that one without rows is told from one left out.
func (f *Field) PresenceName() string { return f.InputName() + "/" + presence }

// Decode reads the inputs that a page posted, and applies its AddRow or RemoveRow button.
// Of several inputs with one name the last counts, so a checkbox can follow a hidden "false".
func Decode(inputs url.Values) (Values, error) {
	if len(inputs) > maxInputs {
		return nil, fmt.Errorf("the form has more than %d inputs", maxInputs)
	}
	root := posted{presence: ""}
	for name, values := range inputs {
		path, isField := strings.CutPrefix(name, inputPrefix+"/")
		if !isField || len(values) == 0 {
			continue
		}
		if strings.Count(path, "/") > MaxDepth {
			return nil, fmt.Errorf("the form is nested more than %d levels deep", MaxDepth)
		}
		holder, last := root.holderOf(path)
		if _, hasParts := holder[last].(posted); !hasParts {
			holder[last] = values[len(values)-1]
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
	return root, nil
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
		if name != presence {
			rows = append(rows, p[name])
		}
	}
	return rows
}

// isPosted reports whether the form's values came from a page.
func (f *Field) isPosted() bool {
	if f.parent != nil {
		return f.parent.isPosted()
	}
	_, marked := asObject(f.given)[presence]
	return marked
}
