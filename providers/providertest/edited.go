package providertest

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/watchbill/internal/model/form"
)

var (
	escapeName   = strings.NewReplacer("~", "~0", "/", "~1")
	unescapeName = strings.NewReplacer("~1", "/", "~0", "~")
)

// Edited gives the API's values that fill the form as it stands, but with value at the field's path.
func Edited(f *form.Field, path string, value any) form.Values {
	values, _ := with(f.Edits(), f, strings.Split(path, "/")[1:], value).(form.Values)
	return values
}

// with returns the values of the field f, with value put at the path below it.
func with(values any, f *form.Field, path []string, value any) any {
	if len(path) == 0 {
		return value
	}
	part := f.Get(path[0])
	if f != nil && f.Type == form.List {
		i, _ := strconv.Atoi(path[0])
		rows, given := values.([]any)
		if !given {
			rows, _ = f.Data().([]any)
		}
		rows = append(slices.Clone(rows), make([]any, max(0, i+1-len(rows)))...)
		if part == nil {
			part = f.Item
		}
		rows[i] = with(rows[i], part, path[1:], value)
		return rows
	}
	object := form.Values{}
	name := unescapeName.Replace(path[0])
	if given, ok := values.(form.Values); ok {
		maps.Copy(object, given)
	}
	if _, isByItem := object[name+form.ItemsSuffix]; isByItem {
		delete(object, name+form.ItemsSuffix)
		object[name] = part.Data()
	}
	object[name] = with(object[name], part, path[1:], value)
	return object
}
