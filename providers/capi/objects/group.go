package objects

import (
	"cmp"
	"strings"

	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube/diff"
)

// GroupKind is the Kubernetes kind behind a group.
type GroupKind string

const (
	ControlPlane      GroupKind = "ControlPlane"
	MachineDeployment GroupKind = "MachineDeployment"
	MachinePool       GroupKind = "MachinePool"

	ControlPlaneKey = "control-plane"
)

var WorkerKinds = []GroupKind{MachineDeployment, MachinePool}

func (k GroupKind) Plural() string { return strings.ToLower(string(k)) + "s" }

// List is the field of a topology's or a class's workers that holds the kind.
func (k GroupKind) List() string {
	if k == MachinePool {
		return "machinePools"
	}
	return "machineDeployments"
}

func (k GroupKind) Title() string {
	switch k {
	case ControlPlane:
		return "Control plane"
	case MachineDeployment:
		return "Worker group"
	case MachinePool:
		return "Machine pool"
	}
	return ""
}

// GroupID names a group within its cluster. A managed group goes by its name in
// the topology, which is known before its object, with a random name, exists.
type GroupID struct {
	Kind    GroupKind
	Name    string
	Managed bool
}

// GroupOf finds the group in a Machine's labels or a health check's selector.
// The zero GroupID means none. A worker group keeps its machines even if they run the control plane.
func GroupOf(labels map[string]string) GroupID {
	_, isControlPlane := labels[LabelControlPlane]
	switch {
	case labels[LabelTopologyDeployment] != "":
		return GroupID{MachineDeployment, labels[LabelTopologyDeployment], true}
	case labels[LabelTopologyPool] != "":
		return GroupID{MachinePool, labels[LabelTopologyPool], true}
	case labels[LabelDeployment] != "":
		return GroupID{Kind: MachineDeployment, Name: labels[LabelDeployment]}
	case labels[LabelPool] != "":
		return GroupID{Kind: MachinePool, Name: labels[LabelPool]}
	case isControlPlane:
		return GroupID{Kind: ControlPlane}
	}
	return GroupID{}
}

// Key is the group's Key in the mirror: "control-plane", "machineDeployments/web"
// for a managed group, or "MachineDeployment/shop-web" for a plain object.
func (id GroupID) Key() string {
	switch {
	case id.Kind == ControlPlane:
		return ControlPlaneKey
	case id.Managed:
		return id.Kind.List() + "/" + id.Name
	case id.Kind == "":
		return ""
	}
	return string(id.Kind) + "/" + id.Name
}

func ParseGroupKey(key string) GroupID {
	if key == ControlPlaneKey {
		return GroupID{Kind: ControlPlane}
	}
	prefix, name, _ := strings.Cut(key, "/")
	for _, kind := range WorkerKinds {
		if prefix == kind.List() || prefix == string(kind) {
			return GroupID{kind, name, prefix == kind.List()}
		}
	}
	return GroupID{}
}

// Title names the group in a sentence.
func (id GroupID) Title() string { return cmp.Or(id.Name, "the control plane") }

// Path leads to the group in a Cluster's topology.
func (id GroupID) Path() []string {
	if id.Kind == ControlPlane {
		return jsondoc.Keys("spec.topology.controlPlane")
	}
	return diff.Under(id.Kind.ListPath(), "["+id.Name+"]")
}

func (k GroupKind) ListPath() []string { return jsondoc.Keys("spec.topology.workers." + k.List()) }

// GroupSpec is one group in a Cluster's topology.
type GroupSpec struct {
	GroupID
	// Fields is part of the Cluster's document, not a copy. It is nil for a control plane without settings.
	Fields jsondoc.Object
}

// TopologyGroups lists a Cluster's groups in the order in which they are upgraded.
func TopologyGroups(object jsondoc.Object) []GroupSpec {
	topology := jsondoc.As[jsondoc.Object](object, "spec.topology")
	if topology == nil {
		return nil
	}
	groups := []GroupSpec{{GroupID{Kind: ControlPlane}, jsondoc.As[jsondoc.Object](topology, "controlPlane")}}
	for _, kind := range WorkerKinds {
		for _, fields := range jsondoc.Objects(topology, "workers."+kind.List()) {
			groups = append(groups, GroupSpec{GroupID{kind, jsondoc.As[string](fields, "name"), true}, fields})
		}
	}
	return groups
}

func FindGroup(groups []GroupSpec, id GroupID) (GroupSpec, bool) {
	for _, g := range groups {
		if g.GroupID == id {
			return g, true
		}
	}
	return GroupSpec{}, false
}

// HeldGroups finds the groups that an upgrade passes by: those deferred, and
// those from a hold onwards among their kind.
func HeldGroups(groups []GroupSpec) map[GroupID]bool {
	held, holding := map[GroupID]bool{}, map[GroupKind]bool{}
	for _, g := range groups {
		annotations := jsondoc.As[jsondoc.Object](g.Fields, "metadata.annotations")
		holding[g.Kind] = holding[g.Kind] || annotations[AnnotationHoldUpgrade] != nil
		held[g.GroupID] = g.Kind != ControlPlane && (holding[g.Kind] || annotations[AnnotationDeferUpgrade] != nil)
	}
	return held
}
