package form_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"example.com/watchbill/internal/model/form"
)

func collections(t testing.TB) []form.Field {
	current := parse(t, `{
		"labels": {"app": "shop", "op": "add"}, "zones": ["a", "b", "a"],
		"taints": [{"key": "gpu", "effect": "hard"}, {"key": "gpu", "effect": "soft"}, {"key": "spot", "effect": "hard"}]
	}`)
	taint := &form.Field{Type: form.Group, Fields: []*form.Field{{Name: "key", Type: form.Text}, {Name: "effect", Type: form.Text}}}
	return []form.Field{
		pools(t),
		{Name: "labels", Type: form.Map, Current: current["labels"]},
		{Name: "zones", Type: form.List, Current: current["zones"]},
		{Name: "taints", Type: form.List, MatchBy: "key", Item: taint, Current: current["taints"]},
		{Name: "unknown", Type: form.List, Unreported: true},
	}
}

func TestItemEdits(t *testing.T) {
	for _, c := range []struct{ field, edits, want string }{
		{"labels", `{"op": "add", "key": "tier", "value": "gold"}`, `{"app":"shop","op":"add","tier":"gold"}`},
		{"labels", `{"op": "add", "key": "app", "value": "till"}, {"op": "remove", "key": "op"}`, `{"app":"till"}`},
		{"labels", `{"op": "add", "key": "labels[]"}, {"op": "remove", "key": "absent"}`, `{"app":"shop","labels[]":"","op":"add"}`},
		{"zones", `{"op": "add", "value": "b"}, {"op": "add", "value": "c", "before": {"key": "b"}}`, `["a","c","b","a"]`},
		{"zones", `{"op": "remove", "key": "a"}`, `["b"]`},
		{"zones", `{"op": "remove", "key": "a", "nth": 2}, {"op": "change", "key": "b", "value": "c"}`, `["a","c"]`},
		{"pools", `{"op": "change", "key": "web", "value": {"size": 5}}`, `[{"name":"web","size":5,"theirs":"kept"},{"name":"batch","size":1}]`},
		{"pools", `{"op": "remove", "key": "web"}, {"op": "add", "value": {"name": "batch", "size": 4}}`, `[{"name":"batch","size":4}]`},
		{
			"taints",
			`{"op": "remove", "key": "gpu"}, {"op": "add", "key": "spot", "value": {"effect": "soft"}}`,
			`[{"effect":"soft","key":"spot"}]`,
		},
	} {
		f := fill(parse(t, `{"`+c.field+`[]": [`+c.edits+`]}`), collections(t)...)
		if got := f.Get(c.field).Text(); got != c.want || f.Problems() != nil {
			t.Errorf("%s gave %s %v, want %s", c.edits, got, f.Problems(), c.want)
		}
	}
}

func TestWrongItemEditsAreRefused(t *testing.T) {
	for values, want := range map[string]string{
		`{"labels[]": {"tier": "gold"}}`:                                              "list of edits",
		`{"labels[]": ["tier"]}`:                                                      "add, change or remove",
		`{"labels[]": [{"op": "remove"}]}`:                                            "give the key",
		`{"labels[]": [{"op": "add"}]}`:                                               "give the entry",
		`{"labels[]": [{"op": "add", "key": "a", "vaule": "b"}]}`:                     `no "vaule"`,
		`{"labels[]": [{"op": "change", "key": "absent", "value": "b"}]}`:             "“absent” is not there",
		`{"labels[]": [{"op": "add", "key": "app"}, {"op": "add", "key": "app"}]}`:    "same entry",
		`{"labels[]": [{"op": "add", "key": "app"}, {"op": "remove", "key": "app"}]}`: "same entry",
		`{"labels[]": [], "labels": {}}`:                                              "not both",
		`{"taints[]": [{"op": "change", "key": "gpu", "value": {"effect": "x"}}]}`:    "there 2 times",
		`{"zones[]": [{"op": "remove", "key": "a", "nth": 0}]}`:                       "counts from 1",
		`{"pools[]": [{"op": "add", "key": "new", "value": {"sise": 1}}]}`:            `no field "sise"`,
		`{"unknown[]": [{"op": "add", "value": "a"}]}`:                                "does not report",
		`{"lables[]": [{"op": "add"}]}`:                                               `no field "lables[]"`,
	} {
		if problems := fill(parse(t, values), collections(t)...).Problems(); len(problems) == 0 || !strings.Contains(problems[0].Message, want) {
			t.Errorf("%s has the problems %v, want %q", values, problems, want)
		}
	}
}

func TestAWholeListIsKeptAsEditsOfItsItems(t *testing.T) {
	f := fill(parse(t, `{"pools": [{"name": "web", "size": 5}], "labels": {"app": "shop", "op": "add", "tier": "gold"}}`), collections(t)...)
	want := parse(t, `{
		"pools[]": [{"op": "remove", "key": "batch"}, {"op": "change", "key": "web", "value": {"size": 5}}],
		"labels[]": [{"op": "add", "key": "tier", "value": "gold"}]
	}`)
	if diff := cmp.Diff(want, f.Edits()); diff != "" {
		t.Error(diff)
	}
}

func TestEditsKeepOrderAndRepeats(t *testing.T) {
	letter := rapid.SampledFrom([]string{"a", "b", "c"})
	taint := rapid.Custom(func(t *rapid.T) any {
		return form.Values{"key": letter.Draw(t, "key"), "effect": letter.Draw(t, "effect")}
	})
	rapid.Check(t, func(t *rapid.T) {
		parts := &form.Field{Type: form.Group, Fields: []*form.Field{{Name: "key", Type: form.Text}, {Name: "effect", Type: form.Text}}}
		field, item := form.Field{Name: "list", Type: form.List}, letter.AsAny()
		if rapid.Bool().Draw(t, "has parts") {
			field.Item, field.MatchBy, item = parts, rapid.SampledFrom([]string{"", "key"}).Draw(t, "match by"), taint
		}
		field.Current = rapid.SliceOfN(item, 0, 5).Draw(t, "current")
		want := rapid.SliceOfN(item, 0, 5).Draw(t, "wanted")
		edits := fill(form.Values{"list": want}, field).Edits()
		if again := fill(edits, field); !form.Equal(again.Get("list").Data(), want) || again.Problems() != nil {
			t.Fatalf("%s gave %v %v", form.Format(edits), again.Data(), again.Problems())
		}
	})
}

func TestRemovingTheLastEntryOfAGroupSparesOneAddedLater(t *testing.T) {
	metadata := func(labels string) form.Field {
		return form.Field{Name: "metadata", Type: form.Group, Current: parse(t, labels), Fields: []*form.Field{{Name: "labels", Type: form.Map}}}
	}
	edits := fill(parse(t, `{"metadata": {"labels": {}}}`), metadata(`{"labels": {"old": "1"}}`)).Edits()
	if got := fill(edits, metadata(`{"labels": {"old": "1", "late": "2"}}`)).Get("metadata").Text(); got != `{"labels":{"late":"2"}}` {
		t.Error(got)
	}
}

func TestItemEditsGiveAwayNoSecretOrScript(t *testing.T) {
	logins := form.Field{
		Name: "logins", Type: form.List, Current: []any{form.Values{"user": "u", "password": "secret"}},
		Item: &form.Field{Type: form.Group, Fields: []*form.Field{{Name: "user", Type: form.Text}, {Name: "password", Type: form.Secret}}},
	}
	scripts := form.Field{Name: "scripts", Type: form.List, Current: []string{"echo old"}, Item: &form.Field{Type: form.Text, Sensitive: true}}
	f := fill(parse(t, `{"logins": [], "scripts": ["echo new"]}`), logins, scripts)

	edits := f.EditsWithoutSecrets()
	if strings.Contains(form.Format(edits), "secret") || !form.Equal(fill(edits, logins, scripts).Data(), f.Data()) {
		t.Error(edits)
	}
	shown := form.Format(f.EditsWithoutSensitive())
	if !f.HasSensitive() || strings.Contains(shown, "echo") || !strings.Contains(shown, "logins") {
		t.Error(shown)
	}
}

func TestABlankFormEditsItemsAndStillTakesWholeLists(t *testing.T) {
	blank := *fill(nil, collections(t)...).Blank()
	blank.Name, blank.Whole = "values", true
	asked := fill(parse(t, `{"values": {
		"labels[]": [{"key": "tier", "value": "gold"}, {"op": "remove", "key": "op", "value": "typed before"}],
		"zones[]": [{"op": "remove", "key": "a"}, {"value": "c"}],
		"taints[]": [{"op": "change", "key": "spot", "value": {"effect": "soft"}}, {"op": "remove", "key": "gpu"}],
		"pools": [{"name": "batch"}]
	}}`), blank)
	asked = fill(asked.Edits(), blank)

	got := fill(asked.Get("values").Data().(form.Values), collections(t)...)
	want := parse(t, `{
		"labels": {"app": "shop", "tier": "gold"}, "zones": ["b", "c"],
		"taints": [{"key": "spot", "effect": "soft"}], "pools": [{"name": "batch", "size": 1}]
	}`)
	if diff := cmp.Diff(any(want), got.Data()); diff != "" || asked.Problems() != nil || got.Problems() != nil {
		t.Error(diff, asked.Problems(), got.Problems())
	}
	if !asked.Get("values/labels").Hidden || asked.Get("values/pools").Hidden {
		t.Error("the field for a whole list must show just when one was given")
	}
}

func FuzzItemEdits(f *testing.F) {
	f.Add(`[{"op": "change", "key": "a", "nth": 2, "before": {"key": "b"}}, {"op": "add", "key": "gpu", "value": {"effect": "x"}}]`)
	f.Add(`[{"op": {}}, {"op": "add", "value[]": [], "key": []}, null]`)
	f.Fuzz(func(t *testing.T, text string) {
		edits := fill(form.Values{"raw": text}, form.Field{Name: "raw", Type: form.JSON}).Get("raw").Data()
		for _, field := range collections(t) {
			first := fill(form.Values{field.Name + form.ItemsSuffix: edits}, field)
			if again := fill(first.Edits(), field); first.Problems() == nil && !form.Equal(first.Data(), again.Data()) {
				t.Errorf("%v, then %v", first.Data(), again.Data())
			}
		}
	})
}
