package ack

import (
	"slices"
	"strings"

	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers/sample"
)

const (
	noCluster = "No cluster was found."
	noPool    = "No node pool was found."
	noUpgrade = "Control planes cannot be upgraded."
	noGate    = "No node pool of the sample asks before repairing."
)

var (
	clusterNeeds  = []string{"cluster_id", "name", "state", "cluster_type", "current_version"}
	clusterUses   = []string{"tags", "resource_group_id"}
	clusterValues = sample.Values{"state": isKnownState, "created": isTime}
	poolNeeds     = []string{"nodepool_info.nodepool_id", pathName, "status.state"}
	poolUses      = []string{"status.total_nodes", pathSize, pathAutoscale, pathManaged}
	poolValues    = sample.Values{"status.state": isKnownState, pathType: sample.KeyOf(poolKinds)}
	taskValues    = sample.Values{"state": isKnownTaskState, "created": isTime}
)

// sampledCalls are all the reads that the adapter makes.
var sampledCalls = []sample.Call{
	{
		Title: "Clusters", Path: "/regions/{region}/clusters", Records: "clusters[]", MayOmit: true,
		Needs: clusterNeeds, Uses: clusterUses, Values: clusterValues,
	},
	{Title: "One cluster", Path: "/clusters/{id}", Needs: clusterNeeds, Uses: clusterUses, Values: clusterValues, Unsampled: noCluster},
	{
		Title: "Add-ons", Path: "/clusters/{id}/addon_instances", Records: "addons[]", MayOmit: true,
		Needs: []string{"name"}, Unsampled: noCluster,
	},
	{
		Title: "Images and runtimes", Path: "/api/v1/metadata/versions", Records: "[]",
		Uses: []string{"images[].image_id", "images[].image_type", "runtimes[].name", "runtimes[].version"}, Unsampled: noCluster,
	},
	{
		Title: "Node pools", Path: "/clusters/{id}/nodepools", Records: "nodepools[]", MayOmit: true,
		Needs: poolNeeds, Uses: poolUses, Values: poolValues, Types: poolTypes(), Unsampled: noCluster,
	},
	{
		Title: "One node pool", Path: "/clusters/{id}/nodepools/{pool}",
		Needs: poolNeeds, Uses: poolUses, Values: poolValues, Types: poolTypes(), Unsampled: noPool,
	},
	{
		Title: "Vulnerabilities", Path: "/clusters/{id}/nodepools/{pool}/vuls", Records: "vul_records[]", MayOmit: true,
		Needs: []string{"vul_list[].name"}, Values: sample.Values{"vul_list[].necessity": sample.KeyOf(severityHealth)},
		Unsampled: "No node pool of ECS instances was found in a Pro cluster.",
	},
	{
		Title: "Nodes", Path: "/clusters/{id}/nodes", Records: "nodes[]", MayOmit: true,
		Needs: []string{"state"}, Uses: []string{"node_name", "instance_id", "nodepool_id"}, Unsampled: noCluster,
		Values: sample.Values{
			"state":       sample.OneOf("initial", "pending", "starting", "running", "stopping", "stopped", "removing", "failed"),
			"node_status": sample.OneOf("Ready", "NotReady", "Offline", "Unknown"),
		},
	},
	{
		Title: "Tasks", Path: "/clusters/{id}/tasks", Records: "tasks[]", MayOmit: true,
		Needs: []string{"task_id", "task_type", "state", "created"}, Values: taskValues, Unsampled: noCluster,
	},
	{
		Title: "One task", Path: "/tasks/{id}", Needs: []string{"task_id", "cluster_id", "state"}, Uses: []string{"target.id"},
		Values: taskValues, Unsampled: "No task was found.",
	},
	{
		Title: "Events", Path: "/clusters/{id}/events", Records: "events[]", MayOmit: true,
		Uses: []string{"type", "data.message"}, Values: sample.Values{"time": isTime}, Unsampled: noCluster,
	},
	{
		Title: "Repair policies", Path: "/clusters/{id}/auto_repair_policies", Records: "items[]", MayOmit: true,
		Needs: []string{"id"}, Uses: []string{"rules"}, Unsampled: noCluster,
		Without: "Node pools with a repair policy of their own cannot be followed.",
	},
	{
		Title: "Pre-checks", Path: "/clusters/{id}/checks", Records: "checks[]", MayOmit: true,
		Needs: []string{"check_id", "type", "created_at"}, Values: sample.Values{"created_at": isTime}, Unsampled: noCluster,
		Without: noUpgrade,
	},
	{
		Title: "One pre-check", Path: "/clusters/{id}/checks/{check}", Needs: []string{"status"},
		Values: sample.Values{"status": isKnownTaskState}, Unsampled: "No pre-check of a control plane was found.", Without: noUpgrade,
	},
	{Title: "A short-lived kubeconfig", Path: "/k8s/{id}/user_config", Needs: []string{"config"}, Unsampled: noGate},
	{
		Title: "Kubernetes nodes", Path: "/api/v1/nodes", Records: "items[]",
		Needs: []string{"metadata.name", "metadata.uid", "metadata.labels"}, Uses: []string{"status.conditions"}, Unsampled: noGate,
	},
	{
		Title: "Kubernetes events", Path: "/api/v1/events", Records: "items[]",
		Uses: []string{"reason", "message"}, Unsampled: noGate,
	},
}

func (timestamp) DecodesLike() any { return sample.Scalar }

func isTime(text string) bool { return !parseTime(text).IsZero() }

func isKnownState(state string) bool { return stateHealth[state] != "" || state == "deleted" }

// isKnownTaskState tells the states of a task that runs from those that only count as running because they are not known.
func isKnownTaskState(state string) bool {
	isUnderWay := strings.EqualFold(state, "running") || strings.HasPrefix(strings.ToLower(state), "cancel")
	return isUnderWay || outcome(state) != ops.StateRunning || task{listedTask: listedTask{State: state}}.paused()
}

var wireTypes = map[form.Type]sample.Type{
	form.Boolean: sample.Boolean, form.Number: sample.Number, form.List: sample.List, form.Map: sample.Object, form.Group: sample.Object,
}

// poolTypes describes a pool by the table of its settings, since it is not decoded into a struct.
func poolTypes() map[string]sample.Type {
	types := map[string]sample.Type{"nodepool_info.nodepool_id": sample.String, "status.total_nodes": sample.Number}
	walk("", poolFields, func(path string, s spec) {
		_, isConverted := codecs[path]
		switch {
		case slices.Contains(writeOnly, path):
		case isConverted:
			types[path] = sample.Any
		default:
			types[path] = wireTypes[s.Type]
		}
	})
	return types
}
