package capi

import (
	"cmp"
	"strings"

	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube/diff"
)

// groupKind is the Kubernetes kind behind a group.
type groupKind string

const (
	controlPlane      groupKind = "ControlPlane"
	machineDeployment groupKind = "MachineDeployment"
	machinePool       groupKind = "MachinePool"

	controlPlaneKey = "control-plane"
)

var workerKinds = []groupKind{machineDeployment, machinePool}

func (k groupKind) plural() string { return strings.ToLower(string(k)) + "s" }

// list is the field of a topology's or a class's workers that holds the kind.
func (k groupKind) list() string {
	if k == machinePool {
		return "machinePools"
	}
	return "machineDeployments"
}

func (k groupKind) title() string {
	return map[groupKind]string{controlPlane: "Control plane", machineDeployment: "Worker group", machinePool: "Machine pool"}[k]
}

// groupID names a group within its cluster. A managed group goes by its name in
// the topology, which is known before its object, with a random name, exists.
type groupID struct {
	kind    groupKind
	name    string
	managed bool
}

// groupOf finds the group in a Machine's labels or a health check's selector.
// The zero groupID means none.
func groupOf(labels map[string]string) groupID {
	_, isControlPlane := labels[labelControlPlane]
	switch {
	case isControlPlane:
		return groupID{kind: controlPlane}
	case labels[labelTopologyDeployment] != "":
		return groupID{machineDeployment, labels[labelTopologyDeployment], true}
	case labels[labelTopologyPool] != "":
		return groupID{machinePool, labels[labelTopologyPool], true}
	case labels[labelDeployment] != "":
		return groupID{kind: machineDeployment, name: labels[labelDeployment]}
	case labels[labelPool] != "":
		return groupID{kind: machinePool, name: labels[labelPool]}
	}
	return groupID{}
}

// key is the group's Key in the mirror: "control-plane", "machineDeployments/web"
// for a managed group, or "MachineDeployment/shop-web" for a plain object.
func (id groupID) key() string {
	switch {
	case id.kind == controlPlane:
		return controlPlaneKey
	case id.managed:
		return id.kind.list() + "/" + id.name
	case id.kind == "":
		return ""
	}
	return string(id.kind) + "/" + id.name
}

func parseGroupKey(key string) groupID {
	if key == controlPlaneKey {
		return groupID{kind: controlPlane}
	}
	prefix, name, _ := strings.Cut(key, "/")
	for _, kind := range workerKinds {
		if prefix == kind.list() || prefix == string(kind) {
			return groupID{kind, name, prefix == kind.list()}
		}
	}
	return groupID{}
}

// title names the group in a sentence.
func (id groupID) title() string { return cmp.Or(id.name, "the control plane") }

// path leads to the group in a Cluster's topology.
func (id groupID) path() []string {
	if id.kind == controlPlane {
		return jsondoc.Keys("spec.topology.controlPlane")
	}
	return diff.Under(id.kind.listPath(), "["+id.name+"]")
}

func (k groupKind) listPath() []string { return jsondoc.Keys("spec.topology.workers." + k.list()) }

// groupSpec is one group in a Cluster's topology.
type groupSpec struct {
	groupID
	// fields is part of the Cluster's document, not a copy. It is nil for a control plane without settings.
	fields document
}

// topologyGroups lists a Cluster's groups in the order in which they are upgraded.
func topologyGroups(object document) []groupSpec {
	topology := jsondoc.As[document](object, "spec.topology")
	if topology == nil {
		return nil
	}
	groups := []groupSpec{{groupID{kind: controlPlane}, jsondoc.As[document](topology, "controlPlane")}}
	for _, kind := range workerKinds {
		for _, fields := range jsondoc.Objects(topology, "workers."+kind.list()) {
			groups = append(groups, groupSpec{groupID{kind, jsondoc.As[string](fields, "name"), true}, fields})
		}
	}
	return groups
}

func findGroup(groups []groupSpec, id groupID) (groupSpec, bool) {
	for _, g := range groups {
		if g.groupID == id {
			return g, true
		}
	}
	return groupSpec{}, false
}

// heldGroups finds the groups that an upgrade passes by: those deferred, and
// those from a hold onwards among their kind.
func heldGroups(groups []groupSpec) map[groupID]bool {
	held, holding := map[groupID]bool{}, map[groupKind]bool{}
	for _, g := range groups {
		annotations := jsondoc.As[document](g.fields, "metadata.annotations")
		holding[g.kind] = holding[g.kind] || annotations[annotationHoldUpgrade] != nil
		held[g.groupID] = g.kind != controlPlane && (holding[g.kind] || annotations[annotationDeferUpgrade] != nil)
	}
	return held
}
