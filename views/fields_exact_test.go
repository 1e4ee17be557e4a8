package views_test

import (
	"net/url"
	"testing"

	"example.com/watchbill/internal/model/form"
)

func exactField(t tester, kind form.Type, current string) form.Field {
	field := form.Field{Name: "x", Type: kind, Exact: true, Optional: kind == form.Group, Current: fromJSON(t, current)}
	switch kind {
	case form.Group:
		field.Fields = []*form.Field{{Name: "a", Type: form.Text, Exact: true}, {Name: "b", Type: form.Text, Exact: true}}
	case form.List, form.Map:
		field.Item = &form.Field{Type: form.Text, Exact: true}
	}
	return field
}

func asJSON(f *form.Field) string { return form.Format([]any{f.Get("x").Data()}) }

// enter sets inputs of a page. Without a value the input is not posted, as with a box that is not ticked.
func enter(inputs, entered url.Values) url.Values {
	for name, values := range entered {
		inputs[name] = values
		if values == nil {
			delete(inputs, name)
		}
	}
	return inputs
}

func TestExactValuesAreChosenOnAPageAndMergedWithOtherPeoples(t *testing.T) {
	const conflict = "a conflict"
	set, unset := url.Values{"v/x/-set": {form.MarkSet}}, url.Values{"v/x/-set": {form.MarkUnset}}
	for name, c := range map[string]struct {
		kind       form.Type
		shown, now string
		entered    url.Values
		want       string
	}{
		"a cleared text":            {form.Text, `"a"`, `"a"`, url.Values{"v/x": {""}}, `null`},
		"an emptied text":           {form.Text, `"a"`, `"a"`, url.Values{"v/x/-set": {form.MarkCleared}}, `""`},
		"an empty text, unticked":   {form.Text, `""`, `""`, url.Values{"v/x/-set": nil}, `null`},
		"an empty text, typed over": {form.Text, `""`, `""`, url.Values{"v/x": {" "}}, `" "`},
		"lines":                     {form.Text, `null`, `null`, url.Values{"v/x": {"\r\na\r\n"}}, `"\na\n"`},
		"I emptied, they changed":   {form.Text, `"a"`, `"b"`, url.Values{"v/x/-set": {form.MarkCleared}}, conflict},
		"I typed, they emptied":     {form.Text, `null`, `""`, url.Values{"v/x": {"a"}}, conflict},
		"I unset, they typed":       {form.Text, `""`, `"b"`, url.Values{"v/x/-set": nil}, conflict},
		"they emptied a text":       {form.Text, `null`, `""`, nil, `""`},
		"they unset a text":         {form.Text, `""`, `null`, nil, `null`},

		"a group switched on":       {form.Group, `null`, `null`, set, `{}`},
		"a group switched off":      {form.Group, `{"a":"1"}`, `{"a":"1"}`, unset, `null`},
		"a group's last part":       {form.Group, `{"a":"1"}`, `{"a":"1"}`, url.Values{"v/x/a": {""}}, `{}`},
		"they switched it on":       {form.Group, `null`, `{}`, nil, `{}`},
		"they switched it off":      {form.Group, `{}`, `null`, nil, `null`},
		"both switched it on":       {form.Group, `null`, `{"b":""}`, set, `{"b":""}`},
		"I unset what they changed": {form.Group, `{}`, `{"b":"2"}`, unset, conflict},

		"a list switched on":        {form.List, `null`, `null`, set, `[]`},
		"a list's last row":         {form.List, `["a"]`, `["a"]`, url.Values{form.RemoveRow: {"/x/0"}}, `[]`},
		"they removed an empty row": {form.List, `["","a\r"]`, `[]`, url.Values{"v/x/2": {"b"}}, `["b"]`},
		"they unset a list":         {form.List, `["a"]`, `null`, nil, `null`},
		"I unset what they grew":    {form.List, `["a"]`, `["a","b"]`, unset, conflict},
		"I emptied what they grew":  {form.Map, `{"a":""}`, `{"a":"","b":""}`, url.Values{form.RemoveRow: {"/x/0"}}, `{"b":""}`},
	} {
		inputs := enter(posted(t, build(t, nil, exactField(t, c.kind, c.shown))), c.entered)
		now := exactField(t, c.kind, c.now)
		// In a row that was edited, the untouched inputs are not dropped.
		for _, f := range []*form.Field{send(t, inputs, false, now), build(t, inputs, now)} {
			rebuilt := send(t, posted(t, f), true, now)
			for _, f := range []*form.Field{f, rebuilt} {
				isConflict := len(conflictsOf(f)) > 0
				if isConflict != (c.want == conflict) || !isConflict && asJSON(f) != "["+c.want+"]" {
					t.Errorf("%s: got %s with %v, want %s", name, asJSON(f), f.Problems(), c.want)
				}
			}
		}
	}
}

func TestAnAnswerSettlesWhetherAGroupIsUnset(t *testing.T) {
	inputs := posted(t, build(t, nil, exactField(t, form.Group, `{"a":"1"}`)))
	inputs.Set("v/x/-set", form.MarkUnset)
	now := exactField(t, form.Group, `{"a":"2"}`)
	asked := send(t, inputs, false, now)
	for answer, want := range map[string]string{form.KeepMine: `[null]`, form.TakeTheirs: `[{"a":"2"}]`} {
		answered := posted(t, asked)
		answered.Set(conflictsOf(asked)[0].Input, answer)
		if f := send(t, answered, false, now); asJSON(f) != want || len(f.Problems()) > 0 {
			t.Errorf("%s gives %s, with %v", answer, asJSON(f), f.Problems())
		}
	}
}

func TestWhatWasEnteredIsBackWhenAGroupIsSetAgain(t *testing.T) {
	field := exactField(t, form.Group, `{"a":"1"}`)
	inputs := enter(posted(t, build(t, nil, field)), url.Values{"v/x/b/-set": {form.MarkCleared}, "v/x/-set": {form.MarkUnset}})
	inputs = posted(t, send(t, inputs, true, field))
	inputs.Add("v/x/-set", form.MarkSet)
	if got := asJSON(send(t, inputs, true, field)); got != `[{"a":"1","b":""}]` {
		t.Errorf("got %s", got)
	}
}

func TestAnEmptyTextWaitsForItsField(t *testing.T) {
	inputs := posted(t, filled(t, form.Values{"x": ""}))
	inputs = posted(t, send(t, inputs, true))
	if got := asJSON(send(t, inputs, true, exactField(t, form.Text, `null`))); got != `[""]` {
		t.Errorf("got %s", got)
	}
}

func TestChangingManyKeepsEmptyValues(t *testing.T) {
	for kind, value := range map[form.Type]string{form.Text: `""`, form.Group: `{}`, form.List: `[]`, form.Map: `{}`} {
		var fields []form.Field
		for _, field := range build(t, nil, exactField(t, kind, `null`)).Blank().Fields {
			field.Whole = true
			fields = append(fields, *field)
		}
		if data := send(t, posted(t, filled(t, form.Values{}, fields...)), false, fields...).Data(); data != nil {
			t.Errorf("a blank %s gives %v", kind, data)
		}
		f := send(t, posted(t, filled(t, form.Values{"x": fromJSON(t, value)}, fields...)), false, fields...)
		if got := form.Format(f.Data()); got != `{"x":`+value+`}` {
			t.Errorf("an empty %s gives %s", kind, got)
		}
	}
}

func TestAMapOfSecretsThatAreLeftOutIsNotStoredAsEmpty(t *testing.T) {
	field := form.Field{Name: "x", Type: form.Map, Exact: true, Whole: true, Item: &form.Field{Type: form.Secret, Exact: true}}
	if stored := filled(t, form.Values{"x": form.Values{"a": "hidden"}}, field).EditsWithoutSecrets(); len(stored) > 0 {
		t.Errorf("it is stored as %v", stored)
	}
}
