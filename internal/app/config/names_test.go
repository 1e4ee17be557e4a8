package config_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/watchbill/internal/service/rename"
)

const renamed = `connections:
  - {name: main, provider: capi, renamed_from: " Management"}
teams:
  - {name: pay, renamed_from: Payments}
  - {name: search}
retired:
  teams: [Analytics]
  connections: [payments]
`

func TestFormerNamesAreTidiedLikePresentOnes(t *testing.T) {
	c, err := load(t, renamed)
	want := rename.Config{
		Teams: rename.Names{
			Present: []string{"pay", "search"}, Renamed: map[string]string{"payments": "pay"}, Retired: []string{"analytics"},
		},
		Connections: rename.Names{
			Present: []string{"main"}, Renamed: map[string]string{"management": "main"}, Retired: []string{"payments"},
		},
	}
	if diff := cmp.Diff(want, c.Names()); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestAFormerNameHasOneFate(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"from: Payments", "from: search", `team "pay": renamed_from "search": a team still has this name`},
		{"from: Payments", "from: pay", "a team still has this name"},
		{"[payments]", "[main]", `retired connection "main": a connection still has this name`},
		{"[Analytics]", "[payments]", `retired team "payments": this name is used twice`},
		{"{name: search}", "{name: search, renamed_from: payments}", "used twice"},
		{"[Analytics]", `["a, b"]`, "name must be"},
		{"[Analytics]", "analytics", "line 7"},
		{"from: Payments", "from: ", "line 4: this value is empty"},
		{`" Management"`, `""`, "line 2: this value is empty"},
		{"  teams: [", "  team: [", `line 7: unknown key "team"`},
	} {
		if _, err := load(t, strings.Replace(renamed, c.old, c.new, 1)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %q: %v, want %q", c.new, err, c.want)
		}
	}
}
