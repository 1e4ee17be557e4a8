package objects

import (
	"strings"
	"testing"
	"time"

	"example.com/watchbill/internal/model/fleet"
)

func TestSlowStartIsToldFromAHopelessOne(t *testing.T) {
	since := func(d time.Duration) string { return `"` + time.Now().Add(-d).Format(time.RFC3339) + `"` }
	for _, test := range []struct {
		age, unmetFor time.Duration
		reason        string
		want          fleet.Health
	}{
		{30 * time.Minute, 30 * time.Minute, "NotReady", fleet.Changing},
		{30 * time.Minute, time.Minute, "QuotaError", fleet.Changing},
		{30 * time.Minute, 10 * time.Minute, "QuotaError", fleet.Degraded},
		{2 * time.Hour, time.Minute, "NotReady", fleet.Degraded},
	} {
		object := `{metadata: {creationTimestamp: ` + since(test.age) + `}, status: {phase: Provisioning, conditions: [{type: InfrastructureReady,
			status: "False", reason: ` + test.reason + `, message: no room, lastTransitionTime: ` + since(test.unmetFor) + `}]}}`
		for _, status := range []fleet.Status{ClusterStatus(decode[Cluster](t, object)), MachineStatus(decode[Machine](t, object))} {
			if status.Health != test.want || strings.Contains(status.Summary, "no room") != (test.want == fleet.Degraded) {
				t.Errorf("%+v is %s: %s", test, status.Health, status.Summary)
			}
		}
	}
	pool := decode[MachineGroup](t, `{spec: {replicas: 2}, status: {replicas: 2, readyReplicas: 2, deprecated: {v1beta1: {conditions: [
		{type: ReplicasReady, status: "False", severity: Info, lastTransitionTime: `+since(2*time.Hour)+`}]}}}}`)
	pool.Kind = MachinePool
	if status := groupStatus(pool); status.Health != fleet.Degraded {
		t.Errorf("a pool without a ready node is %s: %s", status.Health, status.Summary)
	}
}

func TestWhatCannotBeToldIsUnknown(t *testing.T) {
	silent := decode[Cluster](t, `status: {conditions: [{type: InfrastructureReady, status: "True"}]}`)
	for name, status := range map[string]fleet.Status{
		"a cluster that is not said to be available": ClusterStatus(silent),
		"its control plane":                          controlPlaneStatus(silent),
		"an old cluster without a status":            ClusterStatus(decode[Cluster](t, `metadata: {creationTimestamp: "2020-01-01T00:00:00Z"}`)),
		"a machine without conditions":               MachineStatus(decode[Machine](t, `status: {nodeRef: {name: a}}`)),
	} {
		if status.Health != fleet.Unknown {
			t.Errorf("%s is %s", name, status.Health)
		}
	}
}
