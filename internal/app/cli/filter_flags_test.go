package cli

import (
	"net/url"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

func TestFlagsBecomeTheListsQuery(t *testing.T) {
	t.Setenv("WATCHBILL_VERSION", "v1.2.3")
	for line, want := range map[string]string{
		"clusters": "",
		"clusters shop --team=pay --version 1.33 --sort=-created": "q=shop&sort=-created&team=pay&version=1.33",
		"clusters --provider capi --health attention":             "health=attention&provider=capi",
		"operations --search scale --state open":                  "q=scale&state=open",
		"repairs":                                                 "state=open",
		"repairs --state= --cluster c1":                           "cluster=c1",
	} {
		commands := NewCommands()
		args := strings.Fields(line)
		if _, err := kong.Must(&commands, kong.DefaultEnvars("WATCHBILL")).Parse(args); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		queries := map[string]url.Values{
			"clusters":   commands.Clusters.query(),
			"operations": commands.Operations.query(),
			"repairs":    commands.Repairs.query(),
		}
		if got := queries[args[0]].Encode(); got != want {
			t.Errorf("%s asks for %q, want %q", line, got, want)
		}
	}
}
