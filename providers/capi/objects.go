package capi

import (
	"cmp"
	"strconv"

	"example.com/watchbill/providers/kube"
)

// The types here hold only the fields that Watchbill reads, and decode both API
// versions. Writes go through document, which keeps every field.

const (
	apiGroup = "cluster.x-k8s.io"
	v1beta1  = "v1beta1"
	v1beta2  = "v1beta2"

	labelCluster            = "cluster.x-k8s.io/cluster-name"
	labelControlPlane       = "cluster.x-k8s.io/control-plane"
	labelDeployment         = "cluster.x-k8s.io/deployment-name"
	labelPool               = "cluster.x-k8s.io/pool-name"
	labelTopologyDeployment = "topology.cluster.x-k8s.io/deployment-name"
	labelTopologyPool       = "topology.cluster.x-k8s.io/pool-name"
	labelTopologyOwned      = "topology.cluster.x-k8s.io/owned"

	annotationPaused       = "cluster.x-k8s.io/paused"
	annotationMinSize      = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size"
	annotationMaxSize      = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size"
	annotationManagedBy    = "cluster.x-k8s.io/replicas-managed-by"
	annotationDeferUpgrade = "topology.cluster.x-k8s.io/defer-upgrade"
	annotationHoldUpgrade  = "topology.cluster.x-k8s.io/hold-upgrade-sequence"

	annotationProtected = kube.OwnPrefix + "protected"
)

type objectMeta struct {
	Annotations map[string]string `json:"annotations"`
}

// counters are the replica counts of a group, or of a cluster's side. Older
// releases leave some out.
type counters struct {
	Desired   *int `json:"desiredReplicas"`
	Replicas  int  `json:"replicas"`
	Ready     int  `json:"readyReplicas"`
	Available *int `json:"availableReplicas"`
	UpToDate  *int `json:"upToDateReplicas"`
}

type cluster struct {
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
	// controlPlaneVersion is looked up by the watch, for a cluster without a topology.
	controlPlaneVersion string
}

type clusterHealth struct {
	Conditions   kube.Conditions `json:"conditions"`
	ControlPlane counters        `json:"controlPlane"`
	Workers      counters        `json:"workers"`
}

// health prefers the new conditions, which v1beta1 keeps beside its old ones.
func (c *cluster) health() *clusterHealth {
	return cmp.Or(c.Status.V1beta2, &c.Status.clusterHealth)
}

func (c *cluster) conditions() kube.Conditions { return c.health().Conditions }

func (c *cluster) paused() bool { return c.Spec.Paused || c.Metadata.Annotated(annotationPaused) }

type topology struct {
	Class          string `json:"class"`
	ClassNamespace string `json:"classNamespace"`
	ClassRef       struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"classRef"`
	Version      string        `json:"version"`
	ControlPlane topologyGroup `json:"controlPlane"`
	Workers      struct {
		Deployments []topologyGroup `json:"machineDeployments"`
		Pools       []topologyGroup `json:"machinePools"`
	} `json:"workers"`
}

type topologyGroup struct {
	Name     string     `json:"name"`
	Class    string     `json:"class"`
	Replicas *int       `json:"replicas"`
	Metadata objectMeta `json:"metadata"`
}

// class names the ClusterClass of a cluster that has a topology.
func (c *cluster) class() (namespace, name string) {
	t := c.Spec.Topology
	return cmp.Or(t.ClassRef.Namespace, t.ClassNamespace, c.Metadata.Namespace), cmp.Or(t.ClassRef.Name, t.Class)
}

// machineGroup is a MachineDeployment or a MachinePool.
type machineGroup struct {
	kube.Object
	// Kind is set by the reader, which knows what it asked for.
	Kind groupKind `json:"-"`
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
	counters
	Conditions kube.Conditions `json:"conditions"`
}

func (g *machineGroup) conditions() kube.Conditions {
	return cmp.Or(g.Status.V1beta2, &g.Status.groupHealth).Conditions
}

func (g *machineGroup) counters() counters {
	n := g.Status.counters
	n.Desired, n.UpToDate = &g.Spec.Replicas, cmp.Or(n.UpToDate, g.Status.Updated)
	if newer := g.Status.V1beta2; newer != nil {
		n.Available, n.UpToDate = cmp.Or(newer.Available, n.Available), cmp.Or(newer.UpToDate, n.UpToDate)
	}
	return n
}

func (g *machineGroup) id() groupID {
	if id := groupOf(g.Metadata.Labels); id.managed {
		return id
	}
	return groupID{kind: g.Kind, name: g.Metadata.Name}
}

type machine struct {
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

func (m *machine) conditions() kube.Conditions {
	return cmp.Or(m.Status.V1beta2, &m.Status.machineHealth).Conditions
}

// sizeRange is the bounds within which the cluster autoscaler sizes a group.
type sizeRange struct{ min, max int }

// autoscaling reads the autoscaler's bounds. It needs both to act on a group.
func autoscaling(annotations map[string]string) (sizeRange, bool) {
	low, lowErr := strconv.Atoi(annotations[annotationMinSize])
	high, highErr := strconv.Atoi(annotations[annotationMaxSize])
	return sizeRange{low, high}, lowErr == nil && highErr == nil
}
