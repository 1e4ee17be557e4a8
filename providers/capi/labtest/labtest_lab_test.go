package labtest_test

import (
	"slices"
	"testing"

	"example.com/watchbill/providers/capi/labtest"
)

func TestLabClustersComeUpAndGoAway(t *testing.T) {
	t.Parallel()
	lab := labtest.New(t)
	workers := []labtest.Group{{Name: "web", Replicas: 1, MaxUnhealthy: "100%", MaxInFlight: "1"}}
	pools := []labtest.Group{{Name: "batch", Replicas: 1}}
	lab.CreateCluster(
		labtest.Cluster{Name: "managed", Workers: workers, Pools: pools},
		labtest.Cluster{Name: "plain", NoTopology: true, Workers: workers, Pools: pools},
	)
	for _, cluster := range []string{"managed", "plain"} {
		machine := lab.Machines(cluster, "web")[0].Name()
		lab.BreakNode(machine)
		lab.WaitExists("RepairRequest", machine)
		lab.HealNode(machine)
		lab.WaitGone("RepairRequest", machine)
		lab.Delete("Cluster", cluster)
	}
	lab.WaitGone("Cluster", "managed")
	lab.WaitGone("Cluster", "plain")
	lab.Wait("the Nodes to go", func() bool {
		return len(lab.List("Node", "lab.watchbill.example.com/namespace="+lab.Namespace)) == 0
	})
}

func TestLabControlPlaneScalesAndUpgrades(t *testing.T) {
	t.Parallel()
	lab := labtest.New(t)
	lab.CreateCluster(labtest.Cluster{Name: "shop", Pools: []labtest.Group{{Name: "batch", Replicas: 1}}})
	lab.Patch("Cluster", "shop", `{"spec": {"topology": {"version": "v1.34.0"}}}`)
	lab.Wait("the upgrade", func() bool {
		machines := lab.List("Machine", "")
		return len(machines) == 2 && !slices.ContainsFunc(machines, func(machine labtest.Object) bool {
			return machine.String("status", "nodeInfo", "kubeletVersion") != "v1.34.0"
		})
	})
	lab.Patch("Cluster", "shop", `{"spec": {"topology": {"controlPlane": {"replicas": 3}}}}`)
	lab.WaitReady("shop", labtest.ControlPlane, 3)
}
