package policies_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/policies"
)

func TestAConfiguredZeroIsZeroAndWhatIsLeftOutIsTheDefault(t *testing.T) {
	var team fleet.Team
	if err := yaml.Unmarshal([]byte("quota: {clusters: 0, cpu: 0, nodes: 7}"), &team); err != nil {
		t.Fatal(err)
	}
	meters := team.Quota.Or(fleet.DefaultQuota).Meters(fleet.Usage{}, fleet.Usage{Clusters: 1, Nodes: 1, CPU: 1, MemoryGiB: 1})
	if fmt.Sprint(meters) != "[Clusters 1 of 0 Nodes 1 of 7 CPU 1 of 0 cores Memory 1 of 1024 GiB]" || !meters[0].IsOver() {
		t.Error(meters)
	}
}

func TestAStoredRuleLimitsOnlyThePartsThatItNames(t *testing.T) {
	const stored = `{"name":"cap","evenHarmless":false,"protect":false,"quota":{"nodes":5},"windowsOnly":false,"holdsRepairs":false}`
	var rule policies.Rule
	if err := json.Unmarshal([]byte(stored), &rule); err != nil {
		t.Fatal(err)
	}
	if again, _ := json.Marshal(rule); string(again) != stored || fmt.Sprint(rule.Quota.Limits()) != "[Nodes 0 of 5]" {
		t.Errorf("it is stored as %s, with the limits %v", again, rule.Quota.Limits())
	}
}

func TestAQuotaThatIsNotLoosenedRefusesAllThatItDid(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		small := rapid.IntRange(0, 3)
		rule := rapid.Custom(func(t *rapid.T) policies.Rule {
			part := rapid.Ptr(small, true)
			return policies.Rule{Quota: fleet.Quota{Clusters: part.Draw(t, "clusters"), Nodes: part.Draw(t, "nodes")}}
		})
		old, next := rule.Draw(t, "old"), rule.Draw(t, "next")
		growth := fleet.Usage{Clusters: small.Draw(t, "clusters"), Nodes: small.Draw(t, "nodes")}
		refuses := func(r policies.Rule) bool {
			return slices.ContainsFunc(r.Quota.Meters(fleet.Usage{}, growth), fleet.Meter.IsOver)
		}
		if refuses(old) && !refuses(next) && len(policies.Loosened([]policies.Rule{old}, []policies.Rule{next}, time.Time{})) == 0 {
			t.Fatal("it lets more through, but does not count as loosened")
		}
	})
}
