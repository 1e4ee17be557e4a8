package kbcloud_test

import (
	"os"
	"testing"
	"time"

	"example.com/watchbill/providers/kbcloud"
	"example.com/watchbill/providers/kbcloud/sim"
	pt "example.com/watchbill/providers/providertest"
)

// FuzzEngineOption swaps a database's engine option for anything that the simulator will serve. Forms may refuse, but not panic.
func FuzzEngineOption(f *testing.F) {
	option, err := os.ReadFile("sim/engines/mysql.json")
	check(f, err)
	f.Add(option)
	declaration := values{"names": []string{"a", "a", ""}, "ops": []string{"hscale"}, "fields": []string{"nodeGroup"}}
	f.Add(engineOption("mysql", map[string]values{"mysql": declaration}))
	f.Add([]byte(`{"engineName":"mysql","modes":[{"name":"replication","components":[{"component":"mysql",` +
		`"instanceTemplate":{"ops":["hscale","vscale"]}}]}],"hscale":[{"component":"mysql"}],"backup":{}}`))
	f.Fuzz(func(t *testing.T, option []byte) {
		s := pt.Simulated(t, kbcloud.Definition, populated(t, sim.Options{}, 1))
		s.Poll = time.Hour
		c := pt.Open(t, s)
		if vendor(c).PutEngine(option) != nil {
			return
		}
		_, _ = c.TryPlan(create("mysql", nil))
		for _, action := range c.Provider.Actions(c.Cluster(mysql)) {
			_, _ = c.TryPlan(pt.Ask{Name: action.Name, Cluster: mysql, Group: action.Group, Member: action.Member})
		}
		if writes := vendor(c).Received(); len(writes) > 0 {
			t.Errorf("planning sent %s", writes[0].URL)
		}
	})
}
