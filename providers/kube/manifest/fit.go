package manifest

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube/diff"
	"example.com/watchbill/providers/kube/schema"
)

// Fit removes from the values, and names, all that the form has no field for.
func Fit(f *form.Field, values form.Values) (unknown []string) { return fitTo(f, values, nil) }

func fitTo(field *form.Field, value any, path []string) (unknown []string) {
	fit := func(part *form.Field, value any, name string) any {
		if text, isText := value.(string); isText && part.Type == form.JSON && !part.MixedType {
			return string(providers.JSON(text)) // text given to a JSON field is parsed
		}
		unknown = append(unknown, fitTo(part, value, diff.Under(path, name))...)
		return value
	}
	switch value := value.(type) {
	case jsondoc.Object:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			switch part := schema.Part(field, name); {
			case part != nil && !part.Hidden:
				value[name] = fit(part, value[name], name)
			case field.Type == form.Group:
				if !form.Equal(value[name], nil) || value[name] != nil && hasExactParts(field) {
					unknown = append(unknown, diff.ShowPath(diff.Under(path, name)))
				}
				delete(value, name)
			}
		}
	case []any:
		for i := range min(len(value), len(field.Fields)) {
			name := cmp.Or(jsondoc.As[string](value[i], "name"), strconv.Itoa(i))
			value[i] = fit(field.Fields[i], value[i], "["+name+"]")
		}
	}
	return unknown
}

// hasExactParts reports whether an empty list or object means something in the group.
func hasExactParts(group *form.Field) bool {
	return slices.ContainsFunc(group.Fields, func(part *form.Field) bool { return part.Exact })
}
