package schema

import (
	"encoding/json"
	"testing"

	"example.com/watchbill/internal/model/form"
)

// FuzzSchema builds a form from any schema and binds any value to it. Neither may panic, and the form must encode.
func FuzzSchema(f *testing.F) {
	f.Add(`{"type":"object","required":["n"],"properties":{
		"n":{"type":"integer","minimum":1,"exclusiveMinimum":true},"t":{"type":"string","format":"cidr"}}}`, `{"n":"2","t":"10.0.0.0/8"}`)
	f.Add(`{"type":"array","x-kubernetes-list-map-keys":["missing"],
		"items":{"type":"object","properties":{"name":{"enum":["a",1,null]}}}}`, `[{"name":"a"},7]`)
	f.Add(`{"type":"object","additionalProperties":{"x-kubernetes-int-or-string":true}}`, `{"a":"50%","b":[]}`)
	f.Add(`{"type":"object","properties":{"a":null}}`, `{"a":1}`)
	f.Add(`{"type":"array"}`, `"a, b"`)
	f.Fuzz(func(t *testing.T, schemaText, valueText string) {
		var s Schema
		var value any
		if json.Unmarshal([]byte(schemaText), &s) != nil || json.Unmarshal([]byte(valueText), &value) != nil {
			return
		}
		root := form.New(form.Values{"variable": value})
		field := root.Add(s.Field("variable", true))
		root.Validate()
		if _, err := json.Marshal([]any{root, root.Changes(), s.FillRequired(field.Data(), true)}); err != nil {
			t.Error(err)
		}
	})
}
