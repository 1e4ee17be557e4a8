package capi

import (
	"testing"

	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers/capi/objects"
	pt "example.com/watchbill/providers/providertest"
)

func TestUpgradeEndsWhenMachinesRunTheVersionWithASuffix(t *testing.T) {
	t.Parallel()
	pool := groupWith("MachinePool", 1, "spec: {version: v1.34.1}", "replicas: 1, readyReplicas: 1")
	s, c := stage(t, objects.V1beta2, stream(runningCluster(""), pool))
	for running, want := range map[string]bool{"v1.33.4-eks-5f0c2ab": false, "v1.34.1-eks-5f0c2ab": true, "v1.34.1+k0s": true} {
		s.put(machineWith("oar", ofPool, running, joined))
		if progress := followed(c, groupGoal{Key: "MachinePool/crew", Version: "v1.34.1"}); (progress.State == ops.StateSucceeded) != want {
			t.Errorf("at %s it is %q: %s", running, progress.State, progress.Message)
		}
	}
}

func TestUpgradeHeedsTheBuildAndTheDistribution(t *testing.T) {
	t.Parallel()
	_, c := stage(t, objects.V1beta2, stream(classOf("MachinePlane", true), runningCluster(topologyAt("v1.34.1+rke2r2", ""))))
	to := func(version string) pt.Ask { return onSkiff("upgrade", "", document{"version": version}) }
	wantRefusal(c, to("v1.34.1+rke2r1"), "/version", "cannot go back")
	if c.Plan(to("v1.34.1+rke2r10")).Says("suffix") {
		t.Error("a later build is taken for another distribution")
	}
	wantSaid(t, c.Plan(to("v1.34.2")), "same kind of suffix")
}

func TestNewClusterStartsAtAVersionThatItsControlPlaneIsKnownToTake(t *testing.T) {
	t.Parallel()
	for kind, want := range map[string]string{"OlderPlane": "v1.35.1+rke2r1", "MachinePlane": ""} {
		_, c := stage(t, objects.V1beta2, stream(
			classOf(kind, true), runningCluster(planeRef("OlderPlane")), planeWith("OlderPlane", "version: v1.35.1+rke2r1", ""),
			machineWith("helm", ofPlane, "v1.35.1+rke2r1", joined), machineWith("oar", ofDeployment, "v1.36.0-gke.100", joined),
		))
		if f, _ := c.Form(pt.Ask{Name: "create"}); f.Get("version").Text() != want {
			t.Errorf("a class of %s starts at %q, of %v", kind, f.Get("version").Text(), f.Get("version").Choices)
		}
	}
}
