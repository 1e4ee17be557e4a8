package capi

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/capi/objects"
	"example.com/watchbill/providers/capi/sim"
	"example.com/watchbill/providers/kube"
	pt "example.com/watchbill/providers/providertest"
)

// The scenarios run against the simulator and against Cluster API's own controllers, with the same expectations.

const scenarioCluster = "ferry"

// scenarioClass is what differs between the simulator's ClusterClass and the lab's.
type scenarioClass struct {
	name     string
	required document
	// sized gives the variables that set the size of the workers.
	sized func(size string) document
}

// scenario is one change, made to the cluster as the scenario before it left it.
type scenario struct {
	action, group string
	values        form.Values
	says          []string
	// want describes the machines of each group that changes. Every other group must keep the machines that it had.
	want map[string]string
	// refusal is why there is no plan.
	refusal string
}

func (class scenarioClass) scenarios() []scenario {
	const (
		plane = "the control plane"
		beta  = "machineDeployments/beta"
	)
	upgrade := func(version, turn string) form.Values {
		return form.Values{"version": version, "machineDeployments": document{"beta": turn}}
	}
	replaced := func(version string, groups ...string) map[string]string {
		want := map[string]string{}
		for _, group := range groups {
			want[group] = "0 kept, 1 new at " + version
		}
		return want
	}
	return []scenario{
		{
			action: "scale", group: beta, values: form.Values{"replicas": 2}, says: []string{"Adds 1 machine to beta"},
			want: map[string]string{"beta": "1 kept, 1 new at v1.31.9"},
		},
		{
			action: "scale", group: beta, values: form.Values{"replicas": 1}, says: []string{"Removes 1 machine from beta"},
			want: map[string]string{"beta": "1 kept, 0 new at v1.31.9"},
		},
		{action: "roll", group: objects.ControlPlaneKey, says: []string{"Replaces 1 machine of " + plane}, want: replaced("v1.31.9", plane)},
		{action: "roll", group: webGroup, says: []string{"Replaces 1 machine of web"}, want: replaced("v1.31.9", "web")},
		{
			action: "variables", values: form.Values{"variables": class.sized("large")},
			says: []string{"Replaces 1 machine of web", "Replaces 1 machine of beta", "Replaces 1 machine of batch"},
			want: replaced("v1.31.9", "web", "beta", "batch"),
		},
		{
			action: "upgrade", values: upgrade("v1.32.5", "upgrade"), says: []string{"Replaces 1 machine of beta"},
			want: replaced("v1.32.5", plane, "web", "beta", "batch"),
		},
		{
			action: "upgrade", values: upgrade("v1.33.2", "defer"), says: []string{"beta stays at v1.32.5"},
			want: replaced("v1.33.2", plane, "web", "batch"),
		},
		{action: "scale", group: beta, values: form.Values{"replicas": 2}, refusal: "held at v1.32.5"},
		{
			action: "variables", values: form.Values{"variables": class.sized("small")}, says: []string{"beta is held at v1.32.5"},
			want: replaced("v1.33.2", "web", "batch"),
		},
		{
			action: "upgrade", values: upgrade("v1.33.2", "upgrade"), says: []string{"Replaces 1 machine of beta"},
			want: replaced("v1.33.2", "beta"),
		},
		{
			action: "upgrade", values: upgrade("v1.34.1", "hold"), says: []string{"beta stays at v1.33.2", "batch stays at v1.33.2"},
			want: replaced("v1.34.1", plane, "web"),
		},
		{
			action: "upgrade", values: upgrade("v1.34.1", "upgrade"), says: []string{"Replaces 1 machine of batch"},
			want: replaced("v1.34.1", "beta", "batch"),
		},
	}
}

// machineVersions reads the version of each machine, by group and UID, without the adapter.
func machineVersions(c *pt.Conn, namespace string) map[string]map[string]string {
	query := kube.Query{Namespace: namespace, Labels: objects.LabelCluster + "=" + scenarioCluster}
	groups := map[string]map[string]string{}
	for _, m := range must(kube.All[objects.Machine](c.T.Context(), outsider(c), currentAPI.Resource("machines"), query)) {
		group := objects.GroupOf(m.Metadata.Labels).Title()
		if groups[group] == nil {
			groups[group] = map[string]string{}
		}
		groups[group][m.Metadata.UID] = m.Spec.Version
	}
	return groups
}

// changedMachines describes each group whose machines differ.
func changedMachines(before, after map[string]map[string]string) map[string]string {
	changed := map[string]string{}
	for group, was := range before {
		now, kept := after[group], 0
		if maps.Equal(was, now) {
			continue
		}
		for uid := range now {
			if was[uid] != "" {
				kept++
			}
		}
		versions := slices.Compact(slices.Sorted(maps.Values(now)))
		changed[group] = fmt.Sprintf("%d kept, %d new at %s", kept, len(now)-kept, strings.Join(versions, " and "))
	}
	return changed
}

func runScenarios(t *testing.T, c *pt.Conn, namespace string, class scenarioClass) {
	carryOut(c, pt.Ask{Name: "create", Values: form.Values{
		"name": scenarioCluster, "class": class.name, "version": "v1.31.9", "variables": class.required,
		"controlPlane": document{"replicas": 1},
		"machineDeployments": []document{
			{"name": "web", "replicas": 1}, {"name": "beta", "replicas": 1}, {"name": "batch", "replicas": 1},
		},
	}})
	c.Cluster(scenarioCluster, func(d *fleet.Detail) bool { return len(d.Groups) == 4 })
	before := machineVersions(c, namespace)
	for _, s := range class.scenarios() {
		ask := pt.Ask{Name: s.action, Cluster: scenarioCluster, Group: s.group, Values: s.values}
		if s.refusal != "" {
			wantRefusal(c, ask, "", s.refusal)
			continue
		}
		carryOut(c, ask, s.says...)
		// There is no wait: an operation that has succeeded leaves nothing to wait for.
		after := machineVersions(c, namespace)
		got := changedMachines(before, after)
		if !maps.Equal(got, s.want) {
			t.Fatalf("%s with %s:\ngot  %v\nwant %v", ask, providers.JSON(s.values), got, s.want)
		}
		t.Logf("%s with %s: %v", ask, providers.JSON(s.values), got)
		before = after
	}
}

func TestScenariosInTheSimulator(t *testing.T) {
	runScenarios(t, pt.Open(t, simulated(t)), pt.Team, scenarioClass{
		name: "standard", sized: func(size string) document { return document{"machineSize": size} },
	})
}

func TestScaleDoesNotWaitForTheRepairOfAMachineThatItKeeps(t *testing.T) {
	c := pt.Open(t, simulated(t))
	plan := c.Plan(pt.Ask{Name: "scale", Cluster: simCluster, Group: simWorkers, Values: form.Values{"replicas": 9}})
	must(c.Upstream.(providers.Breaker).Break(pt.Team, false))
	progress := c.Finish(plan).Progress
	isCounted := strings.Contains(progress.Message, "1 unhealthy machine from before")
	if progress.State != ops.StateSucceeded || progress.Done != 8 || !isCounted {
		t.Errorf("it is %s with %d machines ready: %s", progress.State, progress.Done, progress.Message)
	}
	c.Cluster(simCluster, func(d *fleet.Detail) bool { return d.Summary == "1 of 9 workers is not ready." })
}

func TestCountIsClearedOnlyForAnAutoscaler(t *testing.T) {
	c := pt.Open(t, simulated(t))
	edit := func(group string, values form.Values) pt.Ask {
		return pt.Ask{Name: "edit-group", Cluster: simCluster, Group: group, Values: values}
	}
	wantRefusal(c, edit(simWorkers, form.Values{"replicas": nil}), "/replicas", "leave workers with a single machine")
	wantRefusal(c, edit(objects.ControlPlaneKey, form.Values{"replicas": nil}), "/replicas", "leave the control plane with a single machine")
	bounds := document{"annotations": document{objects.AnnotationMinSize: "1", objects.AnnotationMaxSize: "2"}}
	wantSaid(t, c.Plan(edit(simWorkers, form.Values{"replicas": nil, "metadata": bounds})), "from workers, leaving 2")
}

func TestUpgradeFailsIfAGroupThatWasToStayIsUpgraded(t *testing.T) {
	const annotations = "/spec/topology/workers/machineDeployments/0/metadata"
	simulator := must(sim.Start(providers.SimOptions{Teams: []string{pt.Team}, Clusters: 1, Pace: time.Millisecond}))
	c := pt.Open(t, pt.Simulated(t, Definition, simulator))
	patchSimCluster(c, kube.Add(annotations, document{"annotations": document{objects.AnnotationDeferUpgrade: ""}}))
	plan := c.Plan(pt.Ask{Name: "upgrade", Cluster: simCluster, Values: form.Values{"version": "v1.34.1"}})
	wantSaid(t, plan, "workers stays at v1.33.2")

	job := c.Start(plan).Job()
	must(0, c.Provider.Send(t.Context(), job, plan.Steps[0]))
	patchSimCluster(c, kube.Add(annotations, document{}))
	c.Cluster(simCluster, func(d *fleet.Detail) bool {
		return !slices.ContainsFunc(d.Groups, func(g fleet.Group) bool { return g.Version != "v1.34.1" })
	})
	job.Run.Learned = map[string]string{}
	progress := must(c.Provider.Follow(t.Context(), job))
	if progress.State != ops.StateFailed || !strings.Contains(progress.Message, "workers was to stay at v1.33.2") {
		t.Errorf("it is %q: %s", progress.State, progress.Message)
	}
}
