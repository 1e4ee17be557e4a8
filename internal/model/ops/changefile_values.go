package ops

import (
	"maps"
	"strings"

	"example.com/watchbill/internal/model/form"
)

// ValuesToExport are the plan's values without scripts and env values.
func (p Plan) ValuesToExport() form.Values {
	if p.ValuesWithoutSensitive != nil {
		return p.ValuesWithoutSensitive
	}
	// In a plan from the first release, only its changes tell which values those are.
	values := p.Values
	for _, change := range p.Changes {
		if !change.Sensitive {
			continue
		}
		path := strings.TrimPrefix(change.Path, "/")
		if len(p.Parts) > 0 {
			path = "values/" + path
		}
		values = withoutValueAt(values, path)
	}
	return values
}

// HasSensitiveValues reports whether ValuesToExport leaves anything out.
func (p Plan) HasSensitiveValues() bool { return !form.Equal(p.Values, p.ValuesToExport()) }

var unescapePathName = strings.NewReplacer("~1", "/", "~0", "~")

// withoutValueAt drops a whole list where the path leads into one, because a list given in part would remove the rest.
func withoutValueAt(values form.Values, path string) form.Values {
	if path == "" {
		return nil // nothing says where it is
	}
	name, rest, _ := strings.Cut(path, "/")
	name = unescapePathName.Replace(name)
	values = maps.Clone(values)
	if group, isGroup := values[name].(form.Values); isGroup && rest != "" {
		values[name] = withoutValueAt(group, rest)
	} else {
		delete(values, name)
	}
	return values
}
