package ops

import (
	"encoding/json"
	"testing"

	"example.com/watchbill/internal/model/form"
)

func TestPlansOfTheFirstReleaseExportNoScripts(t *testing.T) {
	for stored, want := range map[string]string{
		`{"values": {"size": 2}, "changes": [{"path": "/size"}]}`: `{"size":2}`,

		`{"values": {"size": 2, "user_data": "x"}, "changes": [{"path": "/user_data", "sensitive": true}]}`: `{"size":2}`,

		`{"values": {"a/b": {"env": {"K": "x"}, "n": 1}}, "changes": [{"path": "/a~1b/env/K", "sensitive": true}]}`: `{"a/b":{"env":{},"n":1}}`,

		`{"values": {"pools": [{"script": "x"}], "n": 1}, "changes": [{"path": "/pools/0/script", "sensitive": true}]}`: `{"n":1}`,

		`{"values": {"batch": 1, "values": {"s": "x"}}, "parts": [{}],
			"changes": [{"path": "/s", "sensitive": true}]}`: `{"batch":1,"values":{}}`,
	} {
		var plan Plan
		if err := json.Unmarshal([]byte(stored), &plan); err != nil {
			t.Fatal(err)
		}
		before := form.Format(plan.Values)
		if got := form.Format(plan.ValuesToExport()); got != want || form.Format(plan.Values) != before {
			t.Errorf("%s exports %s, want %s; its own values are then %s", stored, got, want, form.Format(plan.Values))
		}
	}
}
