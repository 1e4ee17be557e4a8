package remediation

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	"example.com/watchbill/providers"
	"example.com/watchbill/providers/capi/objects"
)

// FuzzServedRepairObject reads one object as every kind. Whatever decodes must give a verdict on repairs.
func FuzzServedRepairObject(f *testing.F) {
	recorded, err := os.ReadFile("../testdata/machine.json")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(recorded)
	f.Add([]byte(`{"spec":{"maxUnhealthy":"40%","unhealthyRange":"[1-2]",
			"unhealthyConditions":[{"type":"Ready","status":"False","timeout":"5m"}],
		"remediationTemplate":{"apiVersion":"watchbill.example.com/v1alpha1","kind":"RepairRequestTemplate"},
		"topology":{"version":"v1.33.0"}},
		"status":{"expectedMachines":3,"nodeRef":{"name":"n"},
		"v1beta2":{"conditions":[{"type":"NodeReady","status":"False","message":"* A:\n  * B: c"}]}}}`))
	f.Fuzz(func(_ *testing.T, served []byte) {
		s := &objects.Snapshot{Cluster: &objects.Cluster{}, Machines: make([]objects.Machine, 1)}
		cs := &clusterState{Snapshot: s, checks: make([]healthCheck, 1), now: time.Now(), checked: map[*healthCheck][]*objects.Machine{}}
		for _, kind := range []any{s.Cluster, &s.Machines[0], &cs.checks[0]} {
			_ = json.Unmarshal(served, kind) // What did decode is still used.
		}
		fault, _ := cs.caseOf(&s.Machines[0]).fault()
		new(gate).update(&cs.checks[0])
		cs.upkeepTasks()
		cs.problemOf(&cs.checks[0])
		providers.JSON(fault)
	})
}
