package objects

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"example.com/watchbill/internal/model/fleet"
)

func TestClusterHealthInPlainWords(t *testing.T) {
	const (
		started = `{type: ControlPlaneInitialized, status: "True", lastTransitionTime: "2027-01-01T00:00:00Z"}, `
		later   = `lastTransitionTime: "2027-01-02T00:00:00Z"`
	)
	for _, c := range []struct{ conditions, want string }{
		{``, "changing: Being created."},
		{`{type: Ready, status: "True"}, {type: ScalingUp, status: "False"}`, "healthy: "},
		{started + `{type: ControlPlaneAvailable, status: "False"}`, "failed: The control plane is not available."},
		{
			started + `{type: WorkerMachinesReady, status: "False", message: "* NodeHealthy:\n  * Node.Ready: stopped"}`,
			"degraded: A worker is not ready.",
		},
		{started + `{type: WorkerMachinesReady, status: Unknown, message: "* NodeHealthy: Waiting for a Node"}`, "changing: "},
		{started + `{type: WorkersAvailable, status: "False"}, {type: ScalingUp, status: "True"}`, "changing: Adding machines."},
		{
			started + `{type: Available, status: "False", message: "* example.com/Gate: Condition not yet reported"}`,
			"changing: Not available.",
		},
		{
			started + `{type: TopologyReconciled, status: "False", reason: ReconcileFailed, message: no template}`,
			"degraded: Its settings cannot be applied: no template",
		},
		{
			started + `{type: TopologyReconciled, status: "False", reason: MachineDeploymentsUpgradeDeferred}`,
			"changing: Some groups are held",
		},
		{
			started + `{type: RemoteConnectionProbe, status: "False", ` + later + `}, {type: WorkerMachinesReady, status: Unknown}`,
			"unknown: Its API server cannot be reached.",
		},
		{
			started + `{type: RemoteConnectionProbe, status: "False", lastTransitionTime: "2026-12-31T23:59:00Z"}`,
			"changing: Being created.",
		},
	} {
		for _, shape := range []string{
			`status: {conditions: [%]}`,
			`status: {conditions: [{type: Ready, status: "True"}], v1beta2: {conditions: [%]}}`,
		} {
			status := ClusterStatus(decode[Cluster](t, strings.Replace(shape, "%", c.conditions, 1)))
			if got := string(status.Health) + ": " + status.Summary; !strings.HasPrefix(got, c.want) {
				t.Errorf("%s\ngot  %s\nwant %s", c.conditions, got, c.want)
			}
		}
	}
}

func TestSummariesCountTheMachinesThatAreNotReady(t *testing.T) {
	const unready = `status: "False", message: "* Node.Ready: stopped"`
	for counts, want := range map[string]string{
		`replicas: 7, readyReplicas: 4`: "3 of 7 workers are not ready.",
		`replicas: 7, readyReplicas: 6`: "1 of 7 workers is not ready.",
		`replicas: 1, readyReplicas: 0`: "A worker is not ready.",
		`replicas: 7, readyReplicas: 7`: "A worker is not ready.", // The counters can lag behind the condition.
	} {
		c := decode[Cluster](t, `status: {workers: {`+counts+`}, conditions: [{type: WorkerMachinesReady, `+unready+`}]}`)
		if got := ClusterStatus(c).Summary; got != want {
			t.Errorf("%s: got %q, want %q", counts, got, want)
		}
	}
	const counts = `replicas: 5, readyReplicas: 3`
	c := decode[Cluster](t, `status: {controlPlane: {`+counts+`}, conditions: [{type: ControlPlaneMachinesReady, `+unready+`}]}`)
	if got := controlPlaneStatus(c).Summary; got != "2 of 5 control plane machines are not ready." {
		t.Errorf("the control plane says %q", got)
	}
	g := decode[MachineGroup](t, `status: {`+counts+`, conditions: [{type: MachinesReady, `+unready+`}]}`)
	if got := groupStatus(g).Summary; got != "2 of 5 machines are not ready." {
		t.Errorf("the group says %q", got)
	}
}

func TestMachineThatWasRepairedOnceIsHealthyAndOneOutOfReachIsUnknown(t *testing.T) {
	for conditions, want := range map[string]fleet.Health{
		`{type: Ready, status: "True"}, {type: ExternallyRemediated, status: "False"}, {type: UpToDate, status: "False"}`: fleet.Healthy,
		`{type: NodeReady, status: Unknown, reason: ConnectionDown}, {type: Ready, status: Unknown}`:                      fleet.Unknown,
		`{type: NodeReady, status: "False", message: "* Node.Ready: Waiting for the runtime"}`:                            fleet.Degraded,
	} {
		if got := MachineStatus(decode[Machine](t, `status: {nodeRef: {name: a}, conditions: [`+conditions+`]}`)).Health; got != want {
			t.Errorf("%s: got %s, want %s", conditions, got, want)
		}
	}
}

func decode[T any](t *testing.T, text string) *T {
	t.Helper()
	value := new(T)
	if err := yaml.Unmarshal([]byte(text), value); err != nil {
		t.Fatal(err)
	}
	return value
}
