package form

import (
	"maps"
	"slices"
)

// Mask stands in for a secret wherever one would be shown.
const Mask = "••••••"

// Data is the field's value as JSON data, nil while unset. A hidden field gives its
// Current, and a group keeps the keys of its Current that it has no field for.
func (f *Field) Data() any { return f.data(false) }

// Masked is Data with each secret replaced by Mask.
func (f *Field) Masked() any { return f.data(true) }

// entered is Data as it would be if the field were not hidden.
func (f *Field) entered() any {
	shown := *f
	shown.Hidden = false
	return shown.Data()
}

func (f *Field) data(mask bool) any {
	switch {
	case f == nil:
		return nil
	case f.Hidden:
		return f.Current
	case f.isOff:
		return nil
	case f.Type == Group:
		return f.groupData(mask)
	case f.Type == List:
		rows := []any{}
		for _, row := range f.Fields {
			if value := row.data(mask); value != nil {
				rows = append(rows, value)
			}
		}
		return f.unlessEmpty(rows)
	case f.Type == Map:
		entries := Values{}
		for _, row := range f.Fields {
			if key, value := row.part("key").Text(), row.part("value").data(mask); key != "" && value != nil {
				entries[key] = value
			}
		}
		return f.unlessEmpty(entries)
	case mask && f.Type == Secret && f.Value != nil:
		return Mask
	}
	return f.Value
}

func (f *Field) groupData(mask bool) any {
	object := Values{}
	if !f.isNull() {
		maps.Copy(object, asObject(f.Current))
	}
	for _, part := range f.Fields {
		if value := part.data(mask); value != nil {
			object[part.Name] = value
		} else if object[part.Name] != nil {
			delete(object, part.Name)
		}
	}
	return f.unlessEmpty(object)
}

// unlessEmpty makes an empty collection unset, but leaves one that was empty upstream as it was.
func (f *Field) unlessEmpty(value any) any {
	if !isEmpty(value) || f.keepsEmpty {
		return value
	}
	if isEmpty(f.Current) && !f.Exact {
		return f.Current
	}
	return nil
}

// IsSet reports whether the field holds a value of its own.
func (f *Field) IsSet() bool { return f.Data() != nil }

// Changed reports whether the field differs from its Current.
func (f *Field) Changed() bool {
	if f == nil || f.isHidden() {
		return false
	}
	if f.Type == Group && !f.Exact && (f.Current == nil || !f.isNull()) {
		return slices.ContainsFunc(f.Fields, (*Field).Changed)
	}
	return !f.equal(f.Data(), f.Current)
}

// isNull reports whether the caller unset the field as a whole.
func (f *Field) isNull() bool { return f.isGiven && f.given == nil }

// Text is the value as text; empty while unset.
func (f *Field) Text() string { return Format(f.Data()) }

// Float is a number's value; 0 while unset, which IsSet tells apart.
func (f *Field) Float() float64 {
	number, _ := f.Data().(float64)
	return number
}

// Int is Float as an integer.
func (f *Field) Int() int { return int(f.Float()) }

// Bool reports whether the field is set to true.
func (f *Field) Bool() bool { return f.Data() == true }

// Strings is a list's rows as text.
func (f *Field) Strings() (texts []string) {
	rows, _ := f.Data().([]any)
	for _, row := range rows {
		texts = append(texts, Format(row))
	}
	return texts
}

// HasSecrets reports whether any secret at or below the field is set.
func (f *Field) HasSecrets() bool {
	return !f.Hidden && (f.Type == Secret && f.Value != nil || slices.ContainsFunc(f.Fields, (*Field).HasSecrets))
}

// IsOrdinary reports whether every setting moved from its Current and its Default is marked Ordinary.
func (f *Field) IsOrdinary() bool {
	if f.Ordinary || !f.Changed() || f.Default != nil && Equal(f.Data(), f.Default) {
		return true
	}
	// An empty object can switch something on, unless it has to be there anyway.
	isRequiredGroup := f.Type == Group && f.Required && f.IsSet()
	if !f.HasParts() || f.Type != Group && f.dropsRows() || f.isSwitched() && !isRequiredGroup {
		return false
	}
	return !slices.ContainsFunc(f.Fields, func(part *Field) bool { return !part.IsOrdinary() })
}

func (f *Field) dropsRows() bool {
	kept := 0
	for _, row := range f.Fields {
		if row.Current != nil && row.IsSet() {
			kept++
		}
	}
	rows, _ := f.Current.([]any)
	return kept < len(rows)+len(asObject(f.Current))
}
