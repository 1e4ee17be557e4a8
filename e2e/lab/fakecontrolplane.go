package main

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/external"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/cluster-api/util/collections"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// controlPlane is a FakeControlPlane with its Machines. It changes one Machine at a time.
type controlPlane struct {
	Spec struct {
		Replicas *int32 `json:"replicas"`
		Version  string `json:"version"`
		Rollout  struct {
			After metav1.Time `json:"after"`
		} `json:"rollout"`
		MachineTemplate struct {
			Metadata clusterv1.ObjectMeta `json:"metadata"`
			Spec     struct {
				InfrastructureRef clusterv1.ContractVersionedObjectReference `json:"infrastructureRef"`
			} `json:"spec"`
		} `json:"machineTemplate"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

type runningControlPlane struct {
	controlPlane
	object   *object
	cluster  *clusterv1.Cluster
	machines collections.Machines
}

func (cp *runningControlPlane) wanted() int { return int(ptr.Deref(cp.Spec.Replicas, 1)) }

func (cp *runningControlPlane) isOutdated(m *clusterv1.Machine) bool {
	after, now := cp.Spec.Rollout.After, metav1.Now()
	return m.Spec.Version != cp.Spec.Version || (after.Before(&now) && m.CreationTimestamp.Before(&after))
}

// isChanging reports whether a member is still joining or leaving.
func (cp *runningControlPlane) isChanging() bool {
	return len(cp.machines.Filter(collections.Or(collections.HasDeletionTimestamp, collections.Not(collections.HasNode())))) > 0
}

func isServing(m *clusterv1.Machine) bool {
	return m.DeletionTimestamp.IsZero() && conditions.IsTrue(m, clusterv1.MachineNodeReadyCondition)
}

func quorum(members int) int { return members/2 + 1 }

func (f *fakes) runControlPlane(ctx context.Context, o *object) error {
	var machines clusterv1.MachineList
	labels := client.MatchingLabels{clusterv1.MachineControlPlaneNameLabel: o.GetName()}
	if err := f.List(ctx, &machines, client.InNamespace(o.GetNamespace()), labels); err != nil {
		return err
	}
	if deleting, err := f.finalize(ctx, o, machines.Items); deleting || err != nil {
		return err
	}
	cluster, err := f.clusterOf(ctx, o)
	if err != nil {
		return err
	}
	if annotations.IsPaused(cluster, o) || !ptr.Deref(cluster.Status.Initialization.InfrastructureProvisioned, false) {
		return errNotYet
	}
	cp := &runningControlPlane{object: o, cluster: cluster, machines: collections.FromMachineList(&machines)}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &cp.controlPlane); err != nil {
		return err
	}
	if err := f.reportControlPlane(ctx, cp); err != nil {
		return err
	}
	if removed, err := f.remediate(ctx, cp); removed || err != nil || cp.isChanging() {
		return err
	}
	outdated := cp.machines.Filter(cp.isOutdated)
	switch count := len(cp.machines); {
	case count < cp.wanted(), count == cp.wanted() && len(outdated) > 0:
		return f.addMember(ctx, cp)
	case count > cp.wanted() && len(outdated) > 0:
		return f.Delete(ctx, outdated.Oldest())
	case count > cp.wanted():
		return f.Delete(ctx, cp.machines.Oldest())
	}
	return nil
}

// remediate answers OwnerRemediated as the kubeadm control plane does: it removes one marked member,
// and only if those that stay have quorum.
func (f *fakes) remediate(ctx context.Context, cp *runningControlPlane) (removed bool, err error) {
	for _, m := range cp.machines.SortedByCreationTimestamp() {
		if !m.DeletionTimestamp.IsZero() || !conditions.IsFalse(m, clusterv1.MachineOwnerRemediatedCondition) {
			continue
		}
		answer := func(reason, message string) error {
			return f.editConditions(ctx, m, func(list *[]metav1.Condition) bool {
				return meta.SetStatusCondition(list, metav1.Condition{
					Type:    clusterv1.MachineOwnerRemediatedCondition,
					Status:  metav1.ConditionFalse,
					Reason:  reason,
					Message: message,
				})
			})
		}
		others := cp.machines.Difference(collections.FromMachines(m))
		switch {
		case conditions.IsTrue(m, clusterv1.MachineHealthCheckSucceededCondition):
			err = f.editConditions(ctx, m, func(list *[]metav1.Condition) bool {
				return meta.RemoveStatusCondition(list, clusterv1.MachineOwnerRemediatedCondition)
			})
		case !collections.IsUnhealthyAndOwnerRemediated(m):
		case len(others) == 0:
			err = answer("CannotBeRemediated", "A control plane of one member cannot be remediated")
		case len(others.Filter(isServing)) < quorum(len(others)):
			err = answer("CannotBeRemediated", "Removing this member could lose quorum")
		case cp.isChanging() || len(cp.machines) < cp.wanted():
			err = answer("RemediationDeferred", "Waiting for another member to join or leave")
		default:
			if err := answer("MachineDeleting", "Machine is deleting"); err != nil {
				return false, err
			}
			return true, f.Delete(ctx, m)
		}
		if err != nil {
			return false, err
		}
	}
	return false, nil
}

func (f *fakes) addMember(ctx context.Context, cp *runningControlPlane) error {
	name, namespace := cp.object.GetName()+"-"+rand.String(5), cp.object.GetNamespace()
	labels := map[string]string{
		clusterv1.ClusterNameLabel:             cp.cluster.Name,
		clusterv1.MachineControlPlaneLabel:     "",
		clusterv1.MachineControlPlaneNameLabel: cp.object.GetName(),
	}
	maps.Copy(labels, cp.Spec.MachineTemplate.Metadata.Labels)
	template := cp.Spec.MachineTemplate.Spec.InfrastructureRef
	_, instance, err := external.CreateFromTemplate(ctx, &external.CreateFromTemplateInput{
		Client: f, Namespace: namespace, Name: name, ClusterName: cp.cluster.Name,
		TemplateRef: &corev1.ObjectReference{APIVersion: infrastructure.String(), Kind: template.Kind, Namespace: namespace, Name: template.Name},
	})
	if err != nil {
		return err
	}
	inZone := func(zone string) int { return len(cp.machines.Filter(collections.InFailureDomains(zone))) }
	return f.Create(ctx, &clusterv1.Machine{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: name, Labels: labels,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(cp.object, fakeControlPlane)},
		},
		Spec: clusterv1.MachineSpec{
			ClusterName: cp.cluster.Name, Version: cp.Spec.Version,
			FailureDomain:     slices.MinFunc(zones, func(a, b string) int { return inZone(a) - inZone(b) }),
			Bootstrap:         clusterv1.Bootstrap{DataSecretName: &name},
			InfrastructureRef: instance,
		},
	})
}

func (f *fakes) reportControlPlane(ctx context.Context, cp *runningControlPlane) error {
	for _, m := range cp.machines {
		if err := f.editConditions(ctx, m, func(list *[]metav1.Condition) bool {
			return meta.SetStatusCondition(list, condition(clusterv1.MachineUpToDateCondition, !cp.isOutdated(m)))
		}); err != nil {
			return err
		}
	}
	count, serving, outdated := len(cp.machines), len(cp.machines.Filter(isServing)), len(cp.machines.Filter(cp.isOutdated))
	joined := len(cp.machines.Filter(collections.HasNode(), collections.ActiveMachines))
	for _, c := range []metav1.Condition{
		condition(clusterv1.AvailableCondition, serving >= quorum(joined)),
		condition(clusterv1.RollingOutCondition, outdated > 0),
		condition(clusterv1.ScalingUpCondition, count < cp.wanted()),
		condition(clusterv1.ScalingDownCondition, count > cp.wanted()),
	} {
		c.ObservedGeneration = cp.object.GetGeneration()
		meta.SetStatusCondition(&cp.Status.Conditions, c)
	}
	status := fields{
		"observedGeneration": cp.object.GetGeneration(), "conditions": cp.Status.Conditions,
		"replicas": count, "readyReplicas": serving, "availableReplicas": serving, "upToDateReplicas": count - outdated,
	}
	if count > 0 {
		status["initialization"] = fields{"controlPlaneInitialized": true}
	}
	if joined > 0 {
		status["version"] = cp.machines.LowestVersion()
	}
	return f.setStatus(ctx, cp.object, status)
}

// editConditions writes a Machine's conditions if edit changed them and nobody else has.
func (f *fakes) editConditions(ctx context.Context, m *clusterv1.Machine, edit func(*[]metav1.Condition) bool) error {
	before := client.MergeFromWithOptions(m.DeepCopy(), client.MergeFromWithOptimisticLock{})
	if !edit(&m.Status.Conditions) {
		return nil
	}
	return f.Status().Patch(ctx, m, before)
}

func condition(name string, holds bool) metav1.Condition {
	if holds {
		return metav1.Condition{Type: name, Status: metav1.ConditionTrue, Reason: name}
	}
	return metav1.Condition{Type: name, Status: metav1.ConditionFalse, Reason: "Not" + name}
}
