package nubes

import "testing"

func TestAValueThatWasTakenOutAndStaysIsInDoubt(t *testing.T) {
	type object = map[string]any
	both := object{"a": "1", "b": "2"}
	for name, c := range map[string]struct {
		after, state any
		isInDoubt    bool
	}{
		"a removed key is gone":  {object{"a": "1"}, object{"a": "1"}, false},
		"a removed key is reset": {object{"a": "1"}, object{"a": "1", "b": "default"}, false},
		"a removed key stays":    {object{"a": "1"}, `{"a": "1", "b": "2"}`, true},
		"a cleared map is gone":  {nil, nil, false},
		"a cleared map stays":    {nil, both, true},
	} {
		var in instance
		in.State.Params = looseObject{"labels": c.state}
		found := goal{Before: looseObject{"labels": both}, After: looseObject{"labels": c.after}}.missingValue(in)
		if found.isInDoubt != c.isInDoubt || (found.text != "") != c.isInDoubt {
			t.Errorf("%s: %+v", name, found)
		}
	}
}
