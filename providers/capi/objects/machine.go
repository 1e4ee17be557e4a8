package objects

import (
	"cmp"
	"slices"

	"example.com/watchbill/providers/capi/manifests"
	"example.com/watchbill/providers/kube"
)

// The conditions and annotations through which a Machine is repaired.
const (
	ConditionChecked  = "HealthCheckSucceeded"
	ConditionApproval = "OwnerRemediated"
	// ConditionOurs is written together with an approval. The Machine's owner rewrites the approval's
	// own message, so only this tells Watchbill's from anyone else's.
	ConditionOurs = manifests.Group + "/Approved"

	AnnotationRemediate       = "cluster.x-k8s.io/remediate-machine"
	AnnotationSkipRemediation = "cluster.x-k8s.io/skip-remediation"
)

// Exempt reports whether health checks pass the Machine by, which freezes its request and conditions.
func (m *Machine) Exempt() bool {
	return m.Metadata.Annotated(AnnotationSkipRemediation) || m.Metadata.Annotated(AnnotationPaused)
}

func (m *Machine) Flagged() bool { return m.Conditions().Get(ConditionChecked).False() }

func (m *Machine) Asked() bool { return m.Metadata.Annotated(AnnotationRemediate) }

func (m *Machine) Approved() bool { return m.Conditions().Get(ConditionApproval).False() }

func (m *Machine) ApprovedHere() bool {
	ours := m.Conditions().Get(ConditionOurs)
	return m.Approved() && ours.True() && ours.LastTransitionTime.Equal(m.Conditions().Get(ConditionApproval).LastTransitionTime)
}

func (m *Machine) InPool() bool { return GroupOf(m.Metadata.Labels).Kind == MachinePool }

func (m *Machine) InControlPlane() bool { return GroupOf(m.Metadata.Labels).Kind == ControlPlane }

// RunsControlPlane also holds for the machines of a worker group that has that role.
func (m *Machine) RunsControlPlane() bool {
	_, marked := m.Metadata.Labels[LabelControlPlane]
	return marked
}

// AwaitsNode reports whether a Node is all that the Machine lacks.
func (m *Machine) AwaitsNode() bool {
	return m.Status.NodeRef.Name == "" && m.Conditions().Get("InfrastructureReady").True()
}

// needsNoNode reports whether the Machine is as started as it will ever be, without a Node.
func (m *Machine) needsNoNode() bool {
	return (m.Nodeless || m.Metadata.Labels[labelEtcdCluster] != "") && m.AwaitsNode()
}

func (m *Machine) starting() bool { return m.Status.NodeRef.Name == "" && !m.needsNoNode() }

// Readiness is the state of the Machine's node. Releases before v1.9 have only its summary.
func (m *Machine) Readiness() kube.Condition {
	return cmp.Or(m.Conditions().Get("NodeReady"), m.Conditions().Get("NodeHealthy"))
}

func (m *Machine) Serving() bool { return !m.Metadata.Deleting() && m.Readiness().True() }

// NodeUnreachable reports that Cluster API could not look at the Machine's node, which says nothing about the node.
func (m *Machine) NodeUnreachable() bool {
	return slices.Contains([]string{"ConnectionDown", "InternalError"}, m.Conditions().Get("NodeReady").Reason)
}

// Suspect reports whether the Machine shows any sign of needing repair, stale or not.
func (m *Machine) Suspect() bool {
	return m.Flagged() || m.Approved() || m.Asked() ||
		m.Status.NodeRef.Name != "" && m.Readiness().Type != "" && !m.Readiness().True() && !m.NodeUnreachable() && !m.Metadata.Deleting()
}
