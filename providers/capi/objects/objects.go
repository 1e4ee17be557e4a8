// Package objects reads the objects of Cluster API, in either version, and says what they
// mean: their groups, their health and their records in the mirror. It writes nothing.
package objects

import (
	"cmp"
	"strconv"

	"k8s.io/apimachinery/pkg/util/intstr"

	"example.com/watchbill/providers/kube"
)

// The types here hold only the fields that Watchbill reads, and decode both API
// versions. Writes go through jsondoc, which keeps every field.

const (
	APIGroup = "cluster.x-k8s.io"
	V1beta1  = "v1beta1"
	V1beta2  = "v1beta2"

	LabelCluster            = "cluster.x-k8s.io/cluster-name"
	LabelControlPlane       = "cluster.x-k8s.io/control-plane"
	LabelDeployment         = "cluster.x-k8s.io/deployment-name"
	LabelPool               = "cluster.x-k8s.io/pool-name"
	LabelTopologyDeployment = "topology.cluster.x-k8s.io/deployment-name"
	LabelTopologyPool       = "topology.cluster.x-k8s.io/pool-name"
	LabelTopologyOwned      = "topology.cluster.x-k8s.io/owned"

	AnnotationPaused       = "cluster.x-k8s.io/paused"
	AnnotationMinSize      = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size"
	AnnotationMaxSize      = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size"
	AnnotationManagedBy    = "cluster.x-k8s.io/replicas-managed-by"
	AnnotationDeferUpgrade = "topology.cluster.x-k8s.io/defer-upgrade"
	AnnotationHoldUpgrade  = "topology.cluster.x-k8s.io/hold-upgrade-sequence"

	AnnotationProtected = kube.OwnPrefix + "protected"
)

type objectMeta struct {
	Annotations map[string]string `json:"annotations"`
}

// Counters are the replica counts of a group, or of a cluster's side. Older
// releases leave some out.
type Counters struct {
	Desired   *int `json:"desiredReplicas"`
	Replicas  int  `json:"replicas"`
	Ready     int  `json:"readyReplicas"`
	Available *int `json:"availableReplicas"`
	UpToDate  *int `json:"upToDateReplicas"`
}

type Cluster struct {
	kube.Object
	Spec struct {
		Paused            bool           `json:"paused"`
		ControlPlaneRef   kube.ObjectRef `json:"controlPlaneRef"`
		InfrastructureRef kube.ObjectRef `json:"infrastructureRef"`
		Endpoint          struct {
			Host string `json:"host"`
			Port int    `json:"port"`
		} `json:"controlPlaneEndpoint"`
		Topology *topology `json:"topology"`
	} `json:"spec"`
	Status struct {
		clusterHealth
		Phase              string         `json:"phase"`
		ObservedGeneration int64          `json:"observedGeneration"`
		FailureMessage     string         `json:"failureMessage"`
		V1beta2            *clusterHealth `json:"v1beta2"`
	} `json:"status"`
	// ControlPlaneVersion is looked up by the watch, for a cluster without a topology.
	ControlPlaneVersion string
}

type clusterHealth struct {
	Conditions   kube.Conditions `json:"conditions"`
	ControlPlane Counters        `json:"controlPlane"`
	Workers      Counters        `json:"workers"`
}

// Health prefers the new conditions, which v1beta1 keeps beside its old ones.
func (c *Cluster) Health() *clusterHealth {
	return cmp.Or(c.Status.V1beta2, &c.Status.clusterHealth)
}

func (c *Cluster) Conditions() kube.Conditions { return c.Health().Conditions }

func (c *Cluster) Paused() bool { return c.Spec.Paused || c.Metadata.Annotated(AnnotationPaused) }

type topology struct {
	Class          string `json:"class"`
	ClassNamespace string `json:"classNamespace"`
	ClassRef       struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"classRef"`
	Version      string        `json:"version"`
	ControlPlane TopologyGroup `json:"controlPlane"`
	Workers      struct {
		Deployments []TopologyGroup `json:"machineDeployments"`
		Pools       []TopologyGroup `json:"machinePools"`
	} `json:"workers"`
}

type TopologyGroup struct {
	Name     string     `json:"name"`
	Class    string     `json:"class"`
	Replicas *int       `json:"replicas"`
	Metadata objectMeta `json:"metadata"`
}

// Class names the ClusterClass of a cluster that has a topology.
func (c *Cluster) Class() (namespace, name string) {
	t := c.Spec.Topology
	return cmp.Or(t.ClassRef.Namespace, t.ClassNamespace, c.Metadata.Namespace), cmp.Or(t.ClassRef.Name, t.Class)
}

// MachineGroup is a MachineDeployment or a MachinePool.
type MachineGroup struct {
	kube.Object
	// Kind is set by the reader, which knows what it asked for.
	Kind GroupKind `json:"-"`
	Spec struct {
		ClusterName string           `json:"clusterName"`
		Replicas    int              `json:"replicas"`
		Paused      bool             `json:"paused"`
		Remediation remediationLimit `json:"remediation"`
		// Strategy has the limit in v1beta1.
		Strategy struct {
			Remediation remediationLimit `json:"remediation"`
		} `json:"strategy"`
		Template struct {
			Spec struct {
				Version       string `json:"version"`
				FailureDomain string `json:"failureDomain"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
	Status struct {
		groupHealth
		ObservedGeneration int64        `json:"observedGeneration"`
		Updated            *int         `json:"updatedReplicas"`
		V1beta2            *groupHealth `json:"v1beta2"`
	} `json:"status"`
}

type groupHealth struct {
	Counters
	Conditions kube.Conditions `json:"conditions"`
}

func (g *MachineGroup) Conditions() kube.Conditions {
	return cmp.Or(g.Status.V1beta2, &g.Status.groupHealth).Conditions
}

func (g *MachineGroup) Counters() Counters {
	n := g.Status.Counters
	n.Desired = &g.Spec.Replicas
	n.UpToDate = cmp.Or(n.UpToDate, g.Status.Updated)
	if newer := g.Status.V1beta2; newer != nil {
		n.Available = cmp.Or(newer.Available, n.Available)
		n.UpToDate = cmp.Or(newer.UpToDate, n.UpToDate)
	}
	return n
}

func (g *MachineGroup) ID() GroupID {
	if id := GroupOf(g.Metadata.Labels); id.Managed {
		return id
	}
	return GroupID{Kind: g.Kind, Name: g.Metadata.Name}
}

type Machine struct {
	kube.Object
	Spec struct {
		ClusterName   string `json:"clusterName"`
		Version       string `json:"version"`
		FailureDomain string `json:"failureDomain"`
	} `json:"spec"`
	Status struct {
		machineHealth
		Phase          string         `json:"phase"`
		FailureDomain  string         `json:"failureDomain"`
		FailureMessage string         `json:"failureMessage"`
		NodeRef        kube.ObjectRef `json:"nodeRef"`
		V1beta2        *machineHealth `json:"v1beta2"`
	} `json:"status"`
}

type machineHealth struct {
	Conditions kube.Conditions `json:"conditions"`
}

func (m *Machine) Conditions() kube.Conditions {
	return cmp.Or(m.Status.V1beta2, &m.Status.machineHealth).Conditions
}

// SizeRange is the bounds within which the cluster autoscaler sizes a group.
type SizeRange struct{ Min, Max int }

// Autoscaling reads the autoscaler's bounds. It needs both to act on a group.
func Autoscaling(annotations map[string]string) (SizeRange, bool) {
	low, lowErr := strconv.Atoi(annotations[AnnotationMinSize])
	high, highErr := strconv.Atoi(annotations[AnnotationMaxSize])
	return SizeRange{low, high}, lowErr == nil && highErr == nil
}

type remediationLimit struct {
	MaxInFlight *intstr.IntOrString `json:"maxInFlight"`
}
