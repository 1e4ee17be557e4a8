package capi

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"example.com/watchbill/providers/capi/objects"
	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube/schema"
)

var awkwardTexts = []string{
	"", " ", "a", " a\t", "\n", "\nfirst\n  second\n\n", "a\r\nb\r\n", "a\nb\n", "\r", `""`, "3", "null", "[]", "\ufeff<b>&'ü", "a, b # c",
}

var awkwardJSON = []any{document{}, document{"a": document{}, "b": []any{}, "c": ""}, document{"a": []any{}}, document{"a": document{}}}

// drawSchema makes the schema of a variable, as a class would hold it.
func drawSchema(t *rapid.T, depth int) document {
	choices := []any{"", " ", "a", "A"}
	shapes := []document{
		{"type": "string"},
		{"type": "string", "default": "shared"},
		{"type": "string", "x-metadata": document{"annotations": document{"multiline": "true"}}},
		{"type": "string", "enum": choices},
		{"type": "string", "allOf": []any{document{"enum": choices}}},
		{"type": "string", "anyOf": []any{document{"maxLength": 100}, document{"pattern": "^a"}}},
		{"type": "integer"},
		{"type": "boolean"},
		{"x-kubernetes-int-or-string": true},
		{"x-kubernetes-preserve-unknown-fields": true},
		{"x-kubernetes-preserve-unknown-fields": true, "type": "object"},
	}
	if depth == 0 || rapid.IntRange(0, 3).Draw(t, "single") == 0 {
		return rapid.SampledFrom(shapes).Draw(t, "shape")
	}
	part := drawSchema(t, depth-1)
	switch rapid.SampledFrom([]string{"list", "map", "object", "required"}).Draw(t, "holder") {
	case "list":
		return document{"type": "array", "items": part}
	case "map":
		return document{"type": "object", "additionalProperties": part}
	case "required":
		return document{"type": "object", "properties": document{"first": part}, "required": []any{"first"}}
	}
	return document{"type": "object", "properties": document{"first": part, "a/b": drawSchema(t, depth-1)}}
}

func drawDefinitions(t *rapid.T) (definitions []any) {
	for _, name := range []string{"one", "two"} {
		definitions = append(definitions, definition(name, rapid.Bool().Draw(t, "required"), drawSchema(t, 3)))
	}
	return definitions
}

func definition(name string, required bool, openAPI any) document {
	return document{"name": name, "required": required, "schema": document{"openAPIV3Schema": openAPI}}
}

// schemaOfAll describes the variables as the properties of one object.
func schemaOfAll(definitions []any) *schema.Schema {
	var variables []objects.ClassVariable
	if err := jsondoc.Convert(definitions, &variables); err != nil {
		panic(err)
	}
	all := &schema.Schema{Type: "object", Properties: map[string]*schema.Schema{}}
	for _, v := range variables {
		all.Properties[v.Name] = v.Schema.OpenAPI
		if v.Required {
			all.Required = append(all.Required, v.Name)
		}
	}
	return all
}

// drawValue makes a value that the schema allows, and prefers empty ones.
func drawValue(t *rapid.T, s *schema.Schema) any {
	switch {
	case len(s.Enum) > 0:
		return rapid.SampledFrom(s.Enum).Draw(t, "choice")
	case len(s.AllOf) > 0 && len(s.AllOf[0].Enum) > 0:
		return drawValue(t, s.AllOf[0])
	case s.IntOrString && rapid.Bool().Draw(t, "is a number"):
		return 3
	case s.IntOrString || s.Type == "string":
		return drawText(t, s)
	case s.Type == "boolean":
		return rapid.Bool().Draw(t, "boolean")
	case s.Type == "integer" || s.Type == "number":
		least, most := limitOr(s.Minimum, 0), limitOr(s.Maximum, math.MaxInt32)
		return rapid.IntRange(least, most).Draw(t, "number")
	case s.Items != nil:
		rows := []any{}
		for range drawCount(t, s.MinItems, s.MaxItems) {
			rows = append(rows, drawValue(t, s.Items))
		}
		return rows
	case s.Values != nil && s.Values.Schema != nil:
		entries := document{}
		keys := rapid.Permutation([]string{"k", " k", "a/b\n", "c\r"}).Draw(t, "keys")
		for _, key := range keys[:drawCount(t, s.MinProperties, s.MaxProperties)] {
			entries[key] = drawValue(t, s.Values.Schema)
		}
		return entries
	case s.Properties != nil:
		return drawObject(t, s)
	case s.Type == "":
		return rapid.SampledFrom(append([]any{"", " ", "3", 3, false, []any{}}, awkwardJSON...)).Draw(t, "anything")
	}
	return rapid.SampledFrom(awkwardJSON).Draw(t, "object")
}

func drawObject(t *rapid.T, s *schema.Schema) document {
	object := document{}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		if slices.Contains(s.Required, name) || rapid.Bool().Draw(t, "has "+name) {
			object[name] = drawValue(t, s.Properties[name])
		}
	}
	return object
}

func drawText(t *rapid.T, s *schema.Schema) string {
	texts := rapid.SampledFrom(awkwardTexts)
	if s.Pattern != "" {
		isPrintable := func(text string) bool { return !strings.ContainsFunc(text, unicode.IsControl) }
		texts = rapid.OneOf(texts, rapid.StringMatching(s.Pattern).Filter(isPrintable))
	}
	pattern := regexp.MustCompile(cmp.Or(s.Pattern, ".*"))
	for range 200 {
		text := texts.Draw(t, "text")
		length := utf8.RuneCountInString(text)
		if pattern.MatchString(text) && length >= limitOr(s.MinLength, 0) && length <= limitOr(s.MaxLength, length) {
			return text
		}
	}
	t.Skip("no text fits")
	return ""
}

func drawCount(t *rapid.T, least, most *float64) int {
	from := limitOr(least, 0)
	return rapid.IntRange(from, min(from+2, limitOr(most, from+2))).Draw(t, "count")
}

func limitOr(limit *float64, otherwise int) int {
	if limit == nil {
		return otherwise
	}
	return int(*limit)
}

// replacing spells out the nulls with which a value replaces another, since a name left out keeps its value.
func replacing(s *schema.Schema, value any) any {
	object, isObject := value.(document)
	if !isObject || s.Open {
		return value
	}
	spelt := maps.Clone(object)
	for name, property := range s.Properties {
		spelt[name] = replacing(property, object[name])
	}
	if s.Values != nil && s.Values.Schema != nil {
		for key, entry := range object {
			spelt[key] = replacing(s.Values.Schema, entry)
		}
	}
	return spelt
}
