package schema

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/providers/kube/diff"
)

// Field describes the schema as a form field. A default is shown as inherited and
// left to the server, so that an edit never writes one.
func (s *Schema) Field(name string, required bool) form.Field { return s.field(name, required, false) }

// ExactField is Field for a value in which unset, "", [], {} and white space may each mean something else.
func (s *Schema) ExactField(name string, required bool) form.Field {
	return s.field(name, required, true)
}

func (s *Schema) field(name string, required, exact bool) form.Field {
	s = cmp.Or(s, &Schema{}) // a property may be null
	if exact {
		s = s.flattened()
	}
	hints := s.Hints.Annotations
	f := form.Field{
		Name: name, Label: cmp.Or(hints["title"], Humanize(name)), Help: helpFrom(name, s.Description), Unit: hints["unit"],
		Inherited: s.Default, Required: required && s.Default == nil,
		Exact: exact, MixedType: exact && (s.IntOrString || s.Type == "" && s.Open),
	}
	if unit, counted := strings.CutSuffix(f.Label, " seconds"); counted && s.Type == "integer" {
		f.Label = unit
		f.Unit = "seconds"
	}
	switch {
	case s.IntOrString:
		f.Type = form.Text
		if !exact {
			f.Check = readIntOrString
		}
	case s.Open || s.Not != nil || len(s.OneOf)+len(s.AnyOf)+len(s.AllOf) > 0:
		f.Type = form.JSON
		f.Sensitive = true
	case len(s.Enum) > 0 && s.Type != "object" && s.Type != "array":
		f.Type = form.Choice
		for _, value := range s.Enum {
			f.Choices = append(f.Choices, form.Option{Value: value, Label: cmp.Or(form.Format(value), "(empty)")})
		}
	case s.Type == "boolean":
		f.Type = form.Boolean
	case s.Type == "integer" || s.Type == "number":
		s.describeNumber(&f)
	case s.Type == "string":
		s.describeText(&f)
	default:
		s.describeParts(&f)
	}
	return f
}

func (s *Schema) describeNumber(f *form.Field) {
	f.Type = form.Number
	f.Integer = s.Type == "integer"
	f.Min = s.Minimum
	f.Max = s.Maximum
	if s.Format == "int32" && f.Max == nil {
		f.Check = func(f *form.Field) {
			if math.Abs(f.Float()) > math.MaxInt32 {
				f.Fail("This number is too large.")
			}
		}
	}
	if s.ExclusiveMinimum || s.ExclusiveMaximum {
		f.Check = func(f *form.Field) {
			atMinimum := s.ExclusiveMinimum && form.Equal(f.Data(), s.Minimum)
			atMaximum := s.ExclusiveMaximum && form.Equal(f.Data(), s.Maximum)
			if f.IsSet() && f.Changed() && (atMinimum || atMaximum) {
				f.Fail("The limit %s itself is not allowed.", f.Text())
			}
		}
	}
}

func (s *Schema) describeText(f *form.Field) {
	f.Type = form.Text
	f.Min = s.MinLength
	f.Max = s.MaxLength
	f.Pattern = s.Pattern
	example := form.Format(s.Example)
	f.Multiline = s.Hints.Annotations["multiline"] == "true" || strings.Contains(example+form.Format(s.Default), "\n")
	f.Sensitive = f.Multiline
	switch s.Format {
	case "password":
		f.Type = form.Secret
		f.Inherited = nil
	case "date-time":
		example = "2027-01-31T22:00:00Z"
		f.Check = ParsedBy("a time in UTC such as 2027-01-31T22:00:00Z", func(text string) error {
			_, err := time.Parse(time.RFC3339, text)
			return err
		})
	}
	if example != "" && !f.Multiline {
		f.Help = strings.TrimSpace(f.Help + " For example: " + example)
	}
}

func (s *Schema) describeParts(f *form.Field) {
	switch {
	case s.Type == "array" && s.Items != nil:
		item := s.Items.field("", false, f.Exact)
		item.Optional = false
		f.Type = form.List
		f.Item = &item
		f.Min = s.MinItems
		f.Max = s.MaxItems
		if len(s.ListKeys) == 1 {
			f.Key = s.ListKeys[0]
		} else if len(s.ListKeys) > 1 {
			f.MatchBy = s.ListKeys[0]
		}
	case len(s.Properties) > 0:
		f.Type = form.Group
		f.Optional = !f.Required
		f.Inherited = nil
		for _, name := range s.Names("name", "type", "key", "status") {
			part := s.Properties[name].field(name, slices.Contains(s.Required, name), f.Exact)
			if inherited := diff.ValueAt(s.Default, []string{name}); inherited != nil && part.Type != form.Secret {
				part.Inherited = inherited
			}
			f.Fields = append(f.Fields, &part)
		}
	case s.Values != nil && s.Values.Schema != nil:
		item := s.Values.field("", false, f.Exact)
		f.Type = form.Map
		f.Item = &item
		f.Min = s.MinProperties
		f.Max = s.MaxProperties
	default:
		f.Type = form.JSON
		f.Sensitive = true
	}
}

// readIntOrString keeps "3" from being sent as a text, where only "40%" may be one.
func readIntOrString(f *form.Field) {
	if count, err := strconv.Atoi(f.Text()); err == nil && f.Changed() {
		f.Value = float64(count)
	}
}

// ParsedBy makes a check that refuses a changed text which does not parse.
func ParsedBy(wanted string, parse func(string) error) func(*form.Field) {
	return func(f *form.Field) {
		if f.IsSet() && f.Changed() && parse(f.Text()) != nil {
			f.Fail("Enter %s.", wanted)
		}
	}
}

var introduction = regexp.MustCompile(`^(is|are|defines|specifies|contains|represents|holds|describes) `)

// helpFrom takes a description's first paragraph, without the field's name with which Kubernetes begins it.
func helpFrom(name, description string) string {
	paragraph, _, _ := strings.Cut(description, "\n\n")
	paragraph, _, _ = strings.Cut(paragraph, "NOTE:")
	help := strings.Join(strings.Fields(paragraph), " ")
	if rest, introduced := strings.CutPrefix(help, name+" "); introduced {
		help = english.UpperFirst(introduction.ReplaceAllString(rest, ""))
	}
	return help
}

// DescribeEach visits a description and all its parts, those of its rows included.
func DescribeEach(f *form.Field, visit func(*form.Field)) {
	visit(f)
	if f.Item != nil {
		DescribeEach(f.Item, visit)
	}
	for _, part := range f.Fields {
		DescribeEach(part, visit)
	}
}

// CheckMetadataKeys is the check of a map field named "labels" or "annotations".
func CheckMetadataKeys(f *form.Field) {
	for _, row := range f.Fields {
		key, value := row.Get("key"), row.Get("value")
		if !key.IsSet() || !row.Changed() {
			continue
		}
		if len(validation.IsQualifiedName(key.Text())) > 0 {
			key.Fail("Use a key such as tier or example.com/tier, of up to 63 letters, digits, dots, hyphens and underscores.")
		}
		if f.Name == "labels" && len(validation.IsValidLabelValue(value.Text())) > 0 {
			value.Fail("Use up to 63 letters, digits, dots, hyphens and underscores.")
		}
	}
}

// Part finds the field below another that stands for a property, a key of a map or a named row.
func Part(field *form.Field, name string) *form.Field {
	for _, part := range field.Fields {
		switch {
		case field.Type == form.Map && part.Get("key").Text() == name:
			return part.Get("value")
		case field.Key != "" && part.Get(field.Key).Text() == name, field.Type != form.Map && part.Name == name:
			return part
		}
	}
	return nil
}
