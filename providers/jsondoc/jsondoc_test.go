package jsondoc

import (
	"strings"
	"testing"
)

func parse(t *testing.T, text string) (value any) {
	t.Helper()
	if err := Decode([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestSetKeepsEmptiedParentsAndPutRemovesThem(t *testing.T) {
	for _, c := range []struct {
		start    string
		value    any
		set, put string
	}{
		{`{}`, 1, `{"a":{"b":{"c":1}}}`, `{"a":{"b":{"c":1}}}`},
		{`{}`, nil, `{}`, `{}`},
		{`{"a":{"b":{"c":1}}}`, nil, `{"a":{"b":{}}}`, `{}`},
		{`{"a":{"b":{"c":1},"d":2}}`, nil, `{"a":{"b":{},"d":2}}`, `{"a":{"d":2}}`},
		{`{"a":{"b":{}}}`, nil, `{"a":{"b":{}}}`, `{"a":{"b":{}}}`},
	} {
		set := parse(t, c.start).(Object)
		put := Clone(set)
		Set(set, c.value, Keys("a.b.c")...)
		Put(put, c.value, Keys("a.b.c")...)
		if !Equal(set, parse(t, c.set)) || !Equal(put, parse(t, c.put)) {
			t.Errorf("%v in %s: Set gave %v, Put gave %v", c.value, c.start, set, put)
		}
	}
}

func TestReadingPaths(t *testing.T) {
	object := parse(t, `{"a":{"text":"x","list":[{"n":1},2],"dotted":{"k.l":1}}}`).(Object)
	if As[string](object, "a.text") != "x" || Get(object, "a.text.deeper") != nil || len(Objects(object, "a.list")) != 1 {
		t.Error("a path was misread")
	}
	if got := Leaves(object); !Equal(got, parse(t, `{"a.text":"x","a.list":[{"n":1},2],"a.dotted":{"k.l":1}}`)) {
		t.Errorf("leaves: %v", got)
	}
}

func TestEachToleranceAcceptsWhatTheStrictComparisonRefuses(t *testing.T) {
	anyCase := func(have, want any) bool { return strings.EqualFold(have.(string), want.(string)) }
	inList := func(have, _ any) any { return []any{have} }
	for name, c := range map[string]struct {
		tolerance               Tolerance
		want, accepted, refused string
	}{
		"by name":   {Tolerance{Lists: InOrderByName}, `[{"name":"a"}]`, `[{"name":"b"},{"name":"a","n":1}]`, `[{"name":"b"}]`},
		"any order": {Tolerance{Lists: AnyOrder}, `[1,1,2]`, `[2,1,1]`, `[1,2,2]`},
		"reusing":   {Tolerance{Lists: AnyOrderReusing}, `[1,1,2]`, `[1,2,2]`, `[1,2]`},
		"missing":   {Tolerance{MissingIsEmpty: true}, `{"a":[],"b":{}}`, `{}`, `{"a":[1]}`},
		"unpacked":  {Tolerance{Unpack: inList}, `[1]`, `1`, `2`},
		"scalars":   {Tolerance{SameScalar: anyCase}, `["a"]`, `["A"]`, `["b"]`},
	} {
		want, accepted := parse(t, c.want), parse(t, c.accepted)
		if (Tolerance{}).Contains(accepted, want) || !c.tolerance.Contains(accepted, want) {
			t.Errorf("%s: only the tolerance should accept %s", name, c.accepted)
		}
		if c.tolerance.Contains(parse(t, c.refused), want) {
			t.Errorf("%s: accepted %s", name, c.refused)
		}
	}
}
