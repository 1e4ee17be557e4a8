package views_test

import (
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"example.com/watchbill/internal/model/form"
)

func fromJSON(t tester, text string) (value any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return value
}

// filled binds values that have been through storage.
func filled(t tester, values form.Values, fields ...form.Field) *form.Field {
	stored, _ := fromJSON(t, form.Format(values)).(form.Values)
	f := form.New(stored)
	for _, field := range fields {
		f.Add(field)
	}
	f.Validate()
	return f
}

// send posts a page as Review plan does, or as a rebuild does if defaults may follow.
func send(t tester, inputs url.Values, defaultsFollow bool, fields ...form.Field) *form.Field {
	inputs = maps.Clone(inputs)
	form.DropUntouched(inputs, inputs.Get(form.AsCurrent))
	if defaultsFollow {
		form.DropUntouched(inputs, inputs.Get(form.AsDefault))
	}
	return build(t, inputs, fields...)
}

func conflictsOf(f *form.Field) (conflicts []form.Conflict) {
	f.Walk(func(field *form.Field) bool {
		conflicts = append(conflicts, field.Conflicts()...)
		return true
	})
	return conflicts
}

// pool is an item with two fields, and a third that the form does not know.
type pool struct{ size, zone, unknown string }

type pools map[string]pool

// kindOfList holds pools as one kind of list or map does, in the order of their names.
type kindOfList struct {
	field form.Field
	// isFoundByContent means that a changed item is another item.
	isFoundByContent bool
}

func kindsOfList() map[string]kindOfList {
	text := func(name string) *form.Field { return &form.Field{Name: name, Type: form.Text} }
	named := &form.Field{Type: form.Group, Fields: []*form.Field{text("name"), text("size"), text("zone")}}
	return map[string]kindOfList{
		"keyed":   {field: form.Field{Type: form.List, Key: "name", Item: named}},
		"matched": {field: form.Field{Type: form.List, MatchBy: "name", Item: named}},
		"map":     {field: form.Field{Type: form.Map, Item: named}},
		"unkeyed": {field: form.Field{Type: form.List, Item: named}, isFoundByContent: true},
	}
}

func (k kindOfList) value(items pools) any {
	rows, entries := []any{}, form.Values{}
	for _, name := range slices.Sorted(maps.Keys(items)) {
		row := form.Values{"name": name, "size": items[name].size, "zone": items[name].zone}
		if items[name].unknown != "" {
			row["unknown"] = items[name].unknown
		}
		rows, entries[name] = append(rows, row), row
	}
	if k.field.Type == form.Map {
		return entries
	}
	return rows
}

func (k kindOfList) over(items pools) form.Field {
	k.field.Name, k.field.Current = "pools", k.value(items)
	return k.field
}

func (k kindOfList) read(t tester, f *form.Field) pools {
	rows, _ := f.Get("pools").Data().([]any)
	if entries, isMap := f.Get("pools").Data().(form.Values); isMap {
		rows = slices.Collect(maps.Values(entries))
	}
	items := pools{}
	for _, row := range rows {
		part := func(name string) string { return form.Format(row.(form.Values)[name]) }
		items[part("name")] = pool{part("size"), part("zone"), part("unknown")}
	}
	if len(items) != len(rows) {
		t.Fatalf("an item is there twice: %v", rows)
	}
	return items
}

// edit types into a page drawn from base until it holds mine.
func (k kindOfList) edit(inputs url.Values, base, mine pools) {
	names := slices.Sorted(maps.Keys(base))
	for _, name := range slices.Sorted(maps.Keys(mine)) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for i, name := range names {
		row := "v/pools/" + form.Format(i) + "/"
		maps.DeleteFunc(inputs, func(input string, _ []string) bool { return strings.HasPrefix(input, row) && mine[name] == pool{} })
		if mine[name] == (pool{}) {
			continue
		}
		if k.field.Type == form.Map {
			inputs.Set(row+"key", name)
			row += "value/"
		}
		inputs.Set(row+"name", name)
		inputs.Set(row+"size", mine[name].size)
		inputs.Set(row+"zone", mine[name].zone)
	}
}

// drawEdit changes, removes and adds some pools. Only one person adds a pool of the given name.
func drawEdit(t *rapid.T, base pools, who string) pools {
	edited := pools{}
	values := rapid.SampledFrom([]string{"1", "2", "3"})
	for _, name := range slices.Sorted(maps.Keys(base)) {
		item := base[name]
		switch rapid.SampledFrom([]string{"keep", "keep", "size", "zone", "remove"}).Draw(t, who+" "+name) {
		case "size":
			item.size = values.Draw(t, "size")
		case "zone":
			item.zone = values.Draw(t, "zone")
		case "remove":
			continue
		}
		edited[name] = item
	}
	if rapid.Bool().Draw(t, who+" adds") {
		edited[who] = pool{size: "1", zone: "1"}
	}
	return edited
}

// mergePool is the rule for one item, in which the zero pool is an absent one.
func (k kindOfList) mergePool(base, mine, theirs pool) (merged pool, isConflict bool) {
	switch {
	case mine == base:
		return theirs, false
	case theirs == base:
		return mine, false
	case mine == pool{} && (theirs == pool{} || k.isFoundByContent):
		return theirs, false
	case mine == pool{} || theirs == pool{} || k.isFoundByContent:
		return theirs, true
	}
	merge := func(base, mine, theirs string) string {
		if mine != base && theirs == base {
			return mine
		}
		isConflict = isConflict || mine != base && mine != theirs
		return theirs
	}
	merged = pool{merge(base.size, mine.size, theirs.size), merge(base.zone, mine.zone, theirs.zone), theirs.unknown}
	return merged, isConflict
}

func TestAMergeNeverChangesWhatWasNotTouched(t *testing.T) {
	for name, kind := range kindsOfList() {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			base := pools{}
			for _, name := range []string{"a", "b", "c", "d"}[:rapid.IntRange(0, 4).Draw(t, "items")] {
				base[name] = pool{"1", "1", "kept"}
			}
			mine, theirs := drawEdit(t, base, "mine"), drawEdit(t, base, "theirs")
			want, conflicts := pools{}, 0
			for _, name := range []string{"a", "b", "c", "d", "mine", "theirs"} {
				merged, isConflict := kind.mergePool(base[name], mine[name], theirs[name])
				if merged != (pool{}) {
					want[name] = merged
				}
				if isConflict {
					conflicts++
				}
			}

			inputs := posted(t, build(t, nil, kind.over(base)))
			kind.edit(inputs, base, mine)
			if rapid.Bool().Draw(t, "rebuilt before their change") {
				inputs = posted(t, send(t, inputs, true, kind.over(base)))
			}
			stored := send(t, inputs, false, kind.over(base)).Edits()
			if rapid.Bool().Draw(t, "rebuilt after their change") {
				inputs = posted(t, send(t, inputs, true, kind.over(theirs)))
			}
			merged := send(t, inputs, false, kind.over(theirs))
			if got := conflictsOf(merged); len(got) != conflicts || (merged.Problems() == nil) != (conflicts == 0) {
				t.Fatalf("got the conflicts %v and the problems %v, want %d conflicts", got, merged.Problems(), conflicts)
			}
			if isNoted, hasMoved := merged.ChangedSinceOpened() != nil, !maps.Equal(base, theirs); isNoted != hasMoved {
				t.Fatalf("the note names %v", merged.ChangedSinceOpened())
			}

			inputs = posted(t, merged)
			for _, conflict := range conflictsOf(merged) {
				inputs.Set(conflict.Input, form.TakeTheirs)
			}
			merged = send(t, inputs, false, kind.over(theirs))
			results := map[string]*form.Field{"the page": merged, "its plan's values": filled(t, merged.Edits(), kind.over(theirs))}
			if conflicts == 0 {
				results["values from before their change"] = filled(t, stored, kind.over(theirs))
			}
			for way, f := range results {
				if got := kind.read(t, f); !maps.Equal(got, want) || f.Problems() != nil {
					t.Fatalf("%s gave %v %v, want %v", way, got, f.Problems(), want)
				}
			}
		}))
	}
}

func TestAPastedListKeepsTheirEntriesAndMyOrder(t *testing.T) {
	list := func(entries ...string) form.Field {
		return form.Field{Name: "allowed", Type: form.List, Multiline: true, Current: entries}
	}
	inputs := posted(t, build(t, nil, list("a", "b", "c", "d")))
	inputs.Set("v/allowed", "c\r\nmine\r\na\r\nd\r\nboth")
	now := list("a", "b", "c", "both", "theirs")
	merged := send(t, inputs, false, now)

	want := []string{"c", "mine", "a", "theirs", "both"}
	for _, f := range []*form.Field{merged, filled(t, merged.Edits(), now)} {
		if diff := cmp.Diff(want, f.Get("allowed").Strings()); diff != "" || f.Problems() != nil {
			t.Error(diff, f.Problems())
		}
	}
	wantChanged := []string{"allowed › both (added)", "allowed › theirs (added)", "allowed › d (removed)"}
	if diff := cmp.Diff(wantChanged, merged.ChangedSinceOpened()); diff != "" {
		t.Error(diff)
	}
}

func TestAConflictStandsUntilItIsAnsweredAndReturnsWithALaterChange(t *testing.T) {
	size := func(current int) form.Field { return form.Field{Name: "size", Type: form.Number, Current: current} }
	inputs := posted(t, build(t, nil, size(1)))
	inputs.Set("v/size", "2")
	rebuilt := send(t, posted(t, send(t, inputs, true, size(3))), true, size(3))
	conflicts := conflictsOf(rebuilt)
	if len(conflicts) != 1 || conflicts[0].Theirs != "3" || rebuilt.Get("size").Int() != 2 {
		t.Fatalf("after two rebuilds the size is %v, with the conflicts %v", rebuilt.Data(), conflicts)
	}

	inputs = posted(t, rebuilt)
	inputs.Set(conflicts[0].Input, form.KeepMine)
	if kept := send(t, posted(t, send(t, inputs, true, size(3))), false, size(3)); kept.Problems() != nil || kept.Get("size").Int() != 2 {
		t.Errorf("keeping mine gives %v %v", kept.Data(), kept.Problems())
	}
	if send(t, inputs, false, size(4)).Problems() == nil {
		t.Error("the answer also covered a change that the author has not seen")
	}
}

func TestTwoPeopleWhoAddOneKeyConflict(t *testing.T) {
	labels := func(current form.Values) form.Field {
		return form.Field{Name: "labels", Type: form.Map, Current: current}
	}
	inputs := posted(t, build(t, nil, labels(nil)))
	inputs.Set("v/labels/0/key", "tier")
	inputs.Set("v/labels/0/value", "gold")
	now := labels(form.Values{"tier": "silver"})
	merged := send(t, posted(t, send(t, inputs, true, now)), false, now)
	if problems := merged.Problems(); len(problems) != 1 || problems[0].Path != "/labels/0/value" {
		t.Error(problems)
	}
}

func TestAStoredChangeOfARemovedItemAsksBeforeItAddsIt(t *testing.T) {
	now := kindsOfList()["keyed"].over(pools{"b": {size: "1", zone: "1"}})
	opened := filled(t, fromJSON(t, `{"pools[]": [{"op": "change", "key": "a", "value": {"size": "2"}}]}`).(form.Values), now)
	inputs := posted(t, opened)
	if send(t, inputs, false, now).Problems() == nil {
		t.Fatal("the item came back unasked")
	}
	inputs.Set(conflictsOf(opened)[0].Input, form.KeepMine)
	if got := send(t, inputs, false, now); got.Problems() != nil || got.Get("pools/1").Text() != `{"name":"a","size":"2"}` {
		t.Error(got.Data(), got.Problems())
	}
}

func TestAChoiceThatIsNoLongerOfferedIsNeverSwapped(t *testing.T) {
	backups := func(names ...string) form.Field {
		field := form.Field{Name: "backup", Type: form.Choice, Default: "id-" + names[0]}
		for _, name := range names {
			field.Choices = append(field.Choices, form.Option{Value: "id-" + name, Label: name})
		}
		return field
	}
	for _, picked := range []string{"after", "before"} {
		for _, isRebuild := range []bool{true, false} {
			inputs := posted(t, build(t, nil, backups("after", "before")))
			inputs.Set("v/backup", "id-"+picked)
			inputs = posted(t, send(t, inputs, true, backups("after", "before")))

			if got := send(t, inputs, isRebuild, backups("newest", "after", "before")).Get("backup").Text(); got != "id-"+picked {
				t.Errorf("a new backup turned %s into %s", picked, got)
			}
			gone := send(t, inputs, isRebuild, backups("other")).Get("backup")
			if gone.IsSet() || !strings.Contains(gone.Error, `"`+picked+`" is not one of the choices`) {
				t.Errorf("once %s is gone, the field holds %v with the error %q", picked, gone.Data(), gone.Error)
			}
		}
	}
}

// inMode rebuilds a form whose choices, defaults and fields depend on its mode.
func inMode(t tester, inputs url.Values, mode string) *form.Field {
	fields := []form.Field{{Name: "mode", Type: form.Choice, Default: "replicated", Choices: form.Options("replicated", "single")}}
	if mode == "single" {
		fields = append(fields,
			form.Field{Name: "class", Type: form.Choice, Default: "tiny", Choices: form.Options("tiny")},
			form.Field{Name: "version", Type: form.Choice, Default: "7", Choices: form.Options("7")},
			form.Field{Name: "replicas", Type: form.Number, Default: 1})
	} else {
		fields = append(fields,
			form.Field{Name: "class", Type: form.Choice, Default: "small", Choices: form.Options("small", "large")},
			form.Field{Name: "version", Type: form.Choice, Default: "8", Choices: form.Options("8")},
			form.Field{Name: "replicas", Type: form.Number, Default: 3},
			form.Field{Name: "standby", Type: form.Group, Fields: []*form.Field{
				{Name: "labels", Type: form.Map}, {Name: "script", Type: form.Text, Sensitive: true}, {Name: "password", Type: form.Secret},
			}})
	}
	if inputs != nil {
		inputs.Set("v/mode", mode)
	}
	return send(t, inputs, true, fields...)
}

func TestSwitchingAChoiceAndBackBringsTheTypedValuesBack(t *testing.T) {
	inputs := posted(t, inMode(t, nil, "replicated"))
	for name, value := range map[string]string{
		"class": "large", "replicas": "1", "standby/labels/0/key": "a", "standby/labels/0/value": "b",
		"standby/script": "echo", "standby/password": "planted",
	} {
		inputs.Set("v/"+name, value)
	}
	away := inMode(t, posted(t, inMode(t, inputs, "single")), "single")
	if problems := away.Problems(); len(problems) != 1 || problems[0].Path != "/class" || away.Get("version").Text() != "7" {
		t.Errorf("in the other mode it holds %v, with the problems %v", away.Data(), problems)
	}
	secret, sensitive := away.PrivateInputs()
	if !slices.Equal(secret, []string{"v/standby/password"}) || !slices.Equal(sensitive, []string{"v/standby/script"}) {
		t.Errorf("drafts leave out %v and %v", secret, sensitive)
	}

	want := fromJSON(t, `{"mode": "replicated", "class": "large", "version": "8", "replicas": 1,
		"standby": {"labels": {"a": "b"}, "script": "echo", "password": "planted"}}`)
	if diff := cmp.Diff(want, inMode(t, posted(t, away), "replicated").Data()); diff != "" {
		t.Error(diff)
	}
}

func TestStoredValuesWaitForTheChoiceThatTheyBelongTo(t *testing.T) {
	mode := form.Field{Name: "mode", Type: form.Choice, Choices: form.Options("single")}
	opened := filled(t, form.Values{"mode": "single", "standby": form.Values{"labels": form.Values{"a": "b"}}}, mode)
	if got := inMode(t, posted(t, opened), "replicated").Get("standby").Text(); got != `{"labels":{"a":"b"}}` {
		t.Error(got)
	}
}

func TestChoosingAnotherObjectIsNoChangeBySomeoneElse(t *testing.T) {
	fields := func(size int) []form.Field {
		return []form.Field{
			{Name: "component", Type: form.Choice, Default: "a", Choices: letters, Selects: true},
			{Name: "size", Type: form.Number, Current: size},
		}
	}
	inputs := posted(t, build(t, nil, fields(1)...))
	inputs.Set("v/component", "b")
	if f := send(t, inputs, true, fields(5)...); f.ChangedSinceOpened() != nil || f.Get("size").Int() != 5 {
		t.Error(f.ChangedSinceOpened(), f.Data())
	}
}

func TestWhatAPageSawContainsNoScriptOrSecret(t *testing.T) {
	login := &form.Field{Type: form.Group, Fields: []*form.Field{{Name: "password", Type: form.Secret}}}
	f := build(t, nil,
		form.Field{Name: "env", Type: form.Map, Sensitive: true, Current: form.Values{"planted": "planted"}},
		form.Field{Name: "scripts", Type: form.List, Item: &form.Field{Type: form.Text, Sensitive: true}, Current: []string{"planted"}},
		form.Field{Name: "logins", Type: form.List, Item: login, Current: []any{form.Values{"password": "planted"}}})
	if strings.Contains(f.Seen(), "planted") {
		t.Error(f.Seen())
	}
}
