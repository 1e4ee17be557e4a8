package capi

import (
	"cmp"
	"context"
	_ "embed"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/providers/kube"
)

// schema is the part of OpenAPI that the Cluster CRD and a class's variables use.
type schema struct {
	Type        string             `json:"type"`
	Format      string             `json:"format"`
	Description string             `json:"description"`
	Default     any                `json:"default"`
	Example     any                `json:"example"`
	Enum        []any              `json:"enum"`
	Pattern     string             `json:"pattern"`
	Properties  map[string]*schema `json:"properties"`
	Required    []string           `json:"required"`
	Items       *schema            `json:"items"`
	Values      *valueSchema       `json:"additionalProperties"`

	Minimum          *float64 `json:"minimum"`
	Maximum          *float64 `json:"maximum"`
	ExclusiveMinimum bool     `json:"exclusiveMinimum"`
	ExclusiveMaximum bool     `json:"exclusiveMaximum"`
	MinLength        *float64 `json:"minLength"`
	MaxLength        *float64 `json:"maxLength"`
	MinItems         *float64 `json:"minItems"`
	MaxItems         *float64 `json:"maxItems"`
	MinProperties    *float64 `json:"minProperties"`
	MaxProperties    *float64 `json:"maxProperties"`

	OneOf       []any    `json:"oneOf"`
	AnyOf       []any    `json:"anyOf"`
	AllOf       []any    `json:"allOf"`
	Not         any      `json:"not"`
	IntOrString bool     `json:"x-kubernetes-int-or-string"`
	Open        bool     `json:"x-kubernetes-preserve-unknown-fields"`
	ListKeys    []string `json:"x-kubernetes-list-map-keys"`
	// Hints has no standard keys. Watchbill reads title, unit and multiline.
	Hints objectMeta `json:"x-metadata"`
}

// valueSchema describes a map's values. OpenAPI also allows a boolean there.
type valueSchema struct{ *schema }

func (v *valueSchema) UnmarshalJSON(encoded []byte) error {
	if encoded[0] != '{' {
		return nil
	}
	return decodeJSON(encoded, &v.schema)
}

// commonSchema stands in where a server publishes none.
//
//go:embed common.yaml
var commonSchema []byte

// clusterSchema is the schema of a Cluster in the version in use.
func (p *provider) clusterSchema(ctx context.Context, found api) (*schema, error) {
	return p.published.get(ctx, func(ctx context.Context) (*schema, error) {
		published := &schema{}
		err := p.client.Schema(ctx, found.resource("clusters"), "Cluster", published)
		if kube.IsNotFound(err) || kube.IsForbidden(err) {
			err = yaml.Unmarshal(commonSchema, published)
		}
		return published, explain(err)
	})
}

// at follows a path of properties, and "[...]" into a list's items. It accepts and may return nil.
func (s *schema) at(path ...string) *schema {
	for _, key := range path {
		switch {
		case s == nil:
		case strings.HasPrefix(key, "["):
			s = s.Items
		default:
			s = s.Properties[key]
		}
	}
	return s
}

// names lists an object's properties: those given first, then the required, then the rest.
func (s *schema) names(first ...string) []string {
	if s == nil {
		return nil
	}
	rank := func(name string) int {
		if i := slices.Index(first, name); i >= 0 {
			return i - len(first)
		} else if slices.Contains(s.Required, name) {
			return 0
		}
		return 1
	}
	return slices.SortedFunc(maps.Keys(s.Properties), func(a, b string) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b)) })
}

// field describes the schema as a form field. A default is shown as inherited and
// left to the server, so that an edit never writes one.
func (s *schema) field(name string, required bool) form.Field {
	s = cmp.Or(s, &schema{}) // a property may be null
	hints := s.Hints.Annotations
	f := form.Field{
		Name: name, Label: cmp.Or(hints["title"], humanize(name)), Help: helpFrom(name, s.Description), Unit: hints["unit"],
		Inherited: s.Default, Required: required && s.Default == nil,
	}
	if unit, counted := strings.CutSuffix(f.Label, " seconds"); counted && s.Type == "integer" {
		f.Label, f.Unit = unit, "seconds"
	}
	switch {
	case s.IntOrString:
		f.Type, f.Check = form.Text, readIntOrString
	case s.Open || s.Not != nil || len(s.OneOf)+len(s.AnyOf)+len(s.AllOf) > 0:
		f.Type, f.Sensitive = form.JSON, true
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

func (s *schema) describeNumber(f *form.Field) {
	f.Type, f.Integer, f.Min, f.Max = form.Number, s.Type == "integer", s.Minimum, s.Maximum
	if s.Format == "int32" && f.Max == nil {
		f.Check = func(f *form.Field) {
			if math.Abs(f.Float()) > math.MaxInt32 {
				f.Fail("This number is too large.")
			}
		}
	}
	if s.ExclusiveMinimum || s.ExclusiveMaximum {
		f.Check = func(f *form.Field) {
			if f.IsSet() && f.Changed() && (s.ExclusiveMinimum && form.Equal(f.Data(), s.Minimum) || s.ExclusiveMaximum && form.Equal(f.Data(), s.Maximum)) {
				f.Fail("The limit %s itself is not allowed.", f.Text())
			}
		}
	}
}

func (s *schema) describeText(f *form.Field) {
	f.Type, f.Min, f.Max, f.Pattern = form.Text, s.MinLength, s.MaxLength, s.Pattern
	example := form.Format(s.Example)
	f.Multiline = s.Hints.Annotations["multiline"] == "true" || strings.Contains(example+form.Format(s.Default), "\n")
	f.Sensitive = f.Multiline
	switch s.Format {
	case "password":
		f.Type, f.Inherited = form.Secret, nil
	case "date-time":
		example, f.Check = "2027-01-31T22:00:00Z", parsedBy("a time in UTC such as 2027-01-31T22:00:00Z", func(text string) error {
			_, err := time.Parse(time.RFC3339, text)
			return err
		})
	}
	if example != "" && !f.Multiline {
		f.Help = strings.TrimSpace(f.Help + " For example: " + example)
	}
}

func (s *schema) describeParts(f *form.Field) {
	switch {
	case s.Type == "array" && s.Items != nil:
		item := s.Items.field("", false)
		item.Optional = false
		f.Type, f.Item, f.Min, f.Max = form.List, &item, s.MinItems, s.MaxItems
		if len(s.ListKeys) == 1 {
			f.Key = s.ListKeys[0]
		} else if len(s.ListKeys) > 1 {
			f.MatchBy = s.ListKeys[0]
		}
	case len(s.Properties) > 0:
		f.Type, f.Optional, f.Inherited = form.Group, !f.Required, nil
		for _, name := range s.names("name", "type", "key", "status") {
			part := s.Properties[name].field(name, slices.Contains(s.Required, name))
			if inherited := valueAt(s.Default, []string{name}); inherited != nil && part.Type != form.Secret {
				part.Inherited = inherited
			}
			f.Fields = append(f.Fields, &part)
		}
	case s.Values != nil && s.Values.schema != nil:
		item := s.Values.field("", false)
		f.Type, f.Item, f.Min, f.Max = form.Map, &item, s.MinProperties, s.MaxProperties
	default:
		f.Type, f.Sensitive = form.JSON, true
	}
}

// readIntOrString keeps "3" from being sent as a text, where only "40%" may be one.
func readIntOrString(f *form.Field) {
	if count, err := strconv.Atoi(f.Text()); err == nil && f.Changed() {
		f.Value = float64(count)
	}
}

func parsedBy(wanted string, parse func(string) error) func(*form.Field) {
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
		help = upperFirst(introduction.ReplaceAllString(rest, ""))
	}
	return help
}

// fillRequired adds the empty objects that the schema requires, for the server to put its defaults in.
func (s *schema) fillRequired(value any, required bool) any {
	s = cmp.Or(s, &schema{})
	if value == nil && required && s.Default == nil && s.Type == "object" {
		value = document{}
	}
	if object, ok := value.(document); ok {
		for name, property := range s.Properties {
			if part := property.fillRequired(object[name], slices.Contains(s.Required, name)); part != nil {
				object[name] = part
			}
		}
	}
	return value
}
