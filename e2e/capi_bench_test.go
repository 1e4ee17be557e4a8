package e2e

import (
	"net/http"
	"testing"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
)

// BenchmarkPageOf2000Machines times the page of a cluster that the real adapter mirrors and offers actions on.
func BenchmarkPageOf2000Machines(b *testing.B) {
	app := Demo(b, "--pace=10ms")
	cluster := app.Cluster(b, "admin", "provider=capi&health=healthy")
	var plan ops.Plan
	app.Call(b, "admin", http.MethodPost, "/api/v1/plans", form.Values{
		"action": fleet.Target{Connection: cluster.Connection, Cluster: cluster.ID, Action: "edit"}.ID(),
		"values": form.Values{"machineDeployments": []form.Values{{"name": "workers", "replicas": 1000}, {"name": "more", "replicas": 1000}}},
	}, &plan)
	submission := form.Values{"plan": plan.ID, "confirm": plan.Deletes}
	status := app.Call(b, "admin", http.MethodPost, "/api/v1/operations", submission, nil)
	if status >= http.StatusBadRequest {
		b.Fatalf("status %d", status)
	}
	eventually(b, "all machines are mirrored", func() bool {
		var detail fleet.Detail
		app.Call(b, "admin", http.MethodGet, "/api/v1/clusters/"+cluster.ID, nil, &detail)
		return len(detail.Members) > 2000 && detail.Health == fleet.Healthy
	})
	for b.Loop() {
		if status := app.Call(b, "admin", http.MethodGet, "/clusters/"+cluster.ID, nil, nil); status != http.StatusOK {
			b.Fatalf("status %d", status)
		}
	}
}
