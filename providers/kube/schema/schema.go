// Package schema turns the OpenAPI schemas that Kubernetes publishes into form fields.
package schema

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube"
)

// Schema is the part of OpenAPI that custom resources use.
type Schema struct {
	Type        string             `json:"type"`
	Format      string             `json:"format"`
	Description string             `json:"description"`
	Default     any                `json:"default"`
	Example     any                `json:"example"`
	Enum        []any              `json:"enum"`
	Pattern     string             `json:"pattern"`
	Properties  map[string]*Schema `json:"properties"`
	Required    []string           `json:"required"`
	Items       *Schema            `json:"items"`
	Values      *Values            `json:"additionalProperties"`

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

	OneOf       []*Schema `json:"oneOf"`
	AnyOf       []*Schema `json:"anyOf"`
	AllOf       []*Schema `json:"allOf"`
	Not         any       `json:"not"`
	IntOrString bool      `json:"x-kubernetes-int-or-string"`
	Open        bool      `json:"x-kubernetes-preserve-unknown-fields"`
	ListKeys    []string  `json:"x-kubernetes-list-map-keys"`
	// Hints has no standard keys. Watchbill reads title, unit and multiline.
	Hints struct {
		Annotations map[string]string `json:"annotations"`
	} `json:"x-metadata"`
}

// Values describes a map's values. OpenAPI also allows a boolean there.
type Values struct{ *Schema }

func (v *Values) UnmarshalJSON(encoded []byte) error {
	if encoded[0] != '{' {
		return nil
	}
	return jsondoc.Decode(encoded, &v.Schema)
}

// At follows a path of properties, and "[...]" into a list's items. It accepts and may return nil.
func (s *Schema) At(path ...string) *Schema {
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

// Names lists an object's properties: those given first, then the required, then the rest.
func (s *Schema) Names(first ...string) []string {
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
	return slices.SortedFunc(maps.Keys(s.Properties), func(a, b string) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
	})
}

// FillRequired adds the empty objects that the schema requires, for the server to put its defaults in.
func (s *Schema) FillRequired(value any, required bool) any {
	s = cmp.Or(s, &Schema{})
	if value == nil && required && s.Default == nil && s.Type == "object" {
		value = jsondoc.Object{}
	}
	if object, ok := value.(jsondoc.Object); ok {
		for name, property := range s.Properties {
			if part := property.FillRequired(object[name], slices.Contains(s.Required, name)); part != nil {
				object[name] = part
			}
		}
	}
	return value
}

// ConcealPasswords replaces each part of a value that has the format "password", in place, and gives
// found its JSON pointer. A nil replacement removes it. The result stands for the value itself.
func (s *Schema) ConcealPasswords(value, replacement any, pointer string, found func(pointer string)) any {
	if s == nil || value == nil {
		return value
	}
	if s.Format == "password" {
		found(pointer)
		return replacement
	}
	switch value := value.(type) {
	case jsondoc.Object:
		for key, part := range value {
			partSchema := s.Properties[key]
			if s.Values != nil {
				partSchema = s.Values.Schema
			}
			jsondoc.Put(value, partSchema.ConcealPasswords(part, replacement, pointer+kube.Pointer(key), found), key)
		}
	case []any:
		for i, part := range value {
			value[i] = s.Items.ConcealPasswords(part, replacement, pointer+"/"+strconv.Itoa(i), found)
		}
	}
	return value
}
