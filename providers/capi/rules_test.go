package capi

import (
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers/kube"
	"example.com/watchbill/providers/kube/gitops"
	"example.com/watchbill/providers/kube/schema"
)

func fromYAML[T any](t testing.TB, text string) *T {
	t.Helper()
	value := new(T)
	if err := yaml.Unmarshal([]byte(text), value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestClusterHealthInPlainWords(t *testing.T) {
	const (
		started = `{type: ControlPlaneInitialized, status: "True", lastTransitionTime: "2027-01-01T00:00:00Z"}, `
		later   = `lastTransitionTime: "2027-01-02T00:00:00Z"`
	)
	for conditions, want := range map[string]string{
		``: "changing: Being created.",
		`{type: Ready, status: "True"}, {type: ScalingUp, status: "False"}`:                                                     "healthy: ",
		started + `{type: ControlPlaneAvailable, status: "False"}`:                                                              "failed: The control plane is not available.",
		started + `{type: WorkerMachinesReady, status: "False", message: "* NodeHealthy:\n  * Node.Ready: stopped"}`:            "degraded: A worker is not ready.",
		started + `{type: WorkerMachinesReady, status: Unknown, message: "* NodeHealthy: Waiting for a Node"}`:                  "changing: ",
		started + `{type: WorkersAvailable, status: "False"}, {type: ScalingUp, status: "True"}`:                                "changing: Adding machines.",
		started + `{type: Available, status: "False", message: "* example.com/Gate: Condition not yet reported"}`:               "changing: Not available.",
		started + `{type: TopologyReconciled, status: "False", reason: ReconcileFailed, message: no template}`:                  "degraded: Its settings cannot be applied: no template",
		started + `{type: TopologyReconciled, status: "False", reason: MachineDeploymentsUpgradeDeferred}`:                      "changing: Some groups are held",
		started + `{type: RemoteConnectionProbe, status: "False", ` + later + `}, {type: WorkerMachinesReady, status: Unknown}`: "unknown: Its API server cannot be reached.",
		started + `{type: RemoteConnectionProbe, status: "False", lastTransitionTime: "2026-12-31T23:59:00Z"}`:                  "changing: Being created.",
	} {
		for _, shape := range []string{`status: {conditions: [%]}`, `status: {conditions: [{type: Ready, status: "True"}], v1beta2: {conditions: [%]}}`} {
			status := clusterStatus(fromYAML[cluster](t, strings.Replace(shape, "%", conditions, 1)))
			if got := string(status.Health) + ": " + status.Summary; !strings.HasPrefix(got, want) {
				t.Errorf("%s\ngot  %s\nwant %s", conditions, got, want)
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
		c := fromYAML[cluster](t, `status: {workers: {`+counts+`}, conditions: [{type: WorkerMachinesReady, `+unready+`}]}`)
		if got := clusterStatus(c).Summary; got != want {
			t.Errorf("%s: got %q, want %q", counts, got, want)
		}
	}
	const counts = `replicas: 5, readyReplicas: 3`
	c := fromYAML[cluster](t, `status: {controlPlane: {`+counts+`}, conditions: [{type: ControlPlaneMachinesReady, `+unready+`}]}`)
	if got := controlPlaneStatus(c).Summary; got != "2 of 5 control plane machines are not ready." {
		t.Errorf("the control plane says %q", got)
	}
	g := fromYAML[machineGroup](t, `status: {`+counts+`, conditions: [{type: MachinesReady, `+unready+`}]}`)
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
		if got := machineStatus(fromYAML[machine](t, `status: {nodeRef: {name: a}, conditions: [`+conditions+`]}`)).Health; got != want {
			t.Errorf("%s: got %s, want %s", conditions, got, want)
		}
	}
}

func TestGitOwner(t *testing.T) {
	for metadata, want := range map[string]string{
		`annotations: {argocd.argoproj.io/tracking-id: "fleet:cluster.x-k8s.io/Cluster:ns/tug"}`:                          "Argo CD application fleet",
		`annotations: {argocd.argoproj.io/tracking-id: "fleet:cluster.x-k8s.io/Cluster:ns/copied-from"}`:                  "",
		`labels: {app.kubernetes.io/instance: fleet}, annotations: {kubectl.kubernetes.io/last-applied-configuration: x}`: "Argo CD application fleet",
		`labels: {app.kubernetes.io/instance: chart}, annotations: {meta.helm.sh/release-name: chart}`:                    "",
		`labels: {kustomize.toolkit.fluxcd.io/name: fleet, kustomize.toolkit.fluxcd.io/namespace: flux}`:                  "Flux Kustomization flux/fleet",
		`labels: {helm.toolkit.fluxcd.io/name: fleet, helm.toolkit.fluxcd.io/namespace: flux}`:                            "Flux HelmRelease flux/fleet",
		`labels: {helm.toolkit.fluxcd.io/name: fleet}, annotations: {watchbill.example.com/git-owner: None}`:              "",
		`annotations: {watchbill.example.com/git-owner: Terraform}`:                                                       "Terraform",
	} {
		if got := gitops.Owner(apiGroup, "Cluster", *fromYAML[kube.Metadata](t, "{name: tug, namespace: ns, "+metadata+"}")); got != want {
			t.Errorf("%s: got %q, want %q", metadata, got, want)
		}
	}
}

func TestWhichVariablesReplaceMachines(t *testing.T) {
	class := fromYAML[clusterClass](t, harbourClass)
	deck := groupSpec{groupID{kind: machineDeployment}, document{"class": "deck"}}
	for _, test := range []struct {
		variable string
		group    groupSpec
		want     certainty
	}{
		{"hull.size", deck, certain},
		{"hull", deck, certain},
		{"hull.sizeLimit", deck, unaffected},
		{"hull.size", groupSpec{groupID: groupID{kind: controlPlane}}, unaffected},
		{"hull.size", groupSpec{deck.groupID, document{"class": "galley"}}, unaffected},
		{"motd", deck, cannotTell},
	} {
		if got := class.rolloutBy(test.variable, test.group); got != test.want {
			t.Errorf("%s on %v: got %d, want %d", test.variable, test.group, got, test.want)
		}
	}
	class.Spec.Patches = append(class.Spec.Patches, classPatch{External: document{}})
	if got := class.rolloutBy("contact", deck); got != cannotTell {
		t.Errorf("with an external patch: %d", got)
	}
}

func TestVersionThatCannotExist(t *testing.T) {
	now := time.Date(2027, time.January, 2, 0, 0, 0, 0, time.UTC)
	for text, want := range map[string]bool{"v1.37.1": true, "v1.30.14+rke2r1": true, "v1.43.0": false, "v1.34.99": false, "v2.1.0": false} {
		if got := couldExist(parseVersion(text), now); got != want {
			t.Errorf("%s: got %t", text, got)
		}
	}
}

func TestNamesBecomeLabels(t *testing.T) {
	for name, want := range map[string]string{
		"apiServerPort": "API server port", "podCIDRs": "Pod CIDRs", "minDiskGiB": "Min disk GiB", "AWSRegion": "AWS region", "ssh_key": "SSH key", "": "",
	} {
		if got := schema.Humanize(name); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
