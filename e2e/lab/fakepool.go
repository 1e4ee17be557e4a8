package main

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/labels/format"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// runPool keeps a FakeMachinePool at its MachinePool's size, as a cloud's scaling group would. Like
// one, it knows nothing of OwnerRemediated. It upgrades its Nodes in place.
func (f *fakes) runPool(ctx context.Context, o *object) error {
	pool, err := util.GetOwnerMachinePool(ctx, f, metav1.ObjectMeta{Namespace: o.GetNamespace(), OwnerReferences: o.GetOwnerReferences()})
	if pool == nil {
		if o.GetDeletionTimestamp() != nil {
			_, err = f.finalize(ctx, o, nil)
		}
		return err
	}
	labels := client.MatchingLabels{
		clusterv1.ClusterNameLabel:     pool.Spec.ClusterName,
		clusterv1.MachinePoolNameLabel: format.MustFormatValue(pool.Name),
	}
	var machines clusterv1.MachineList
	if err := f.List(ctx, &machines, client.InNamespace(pool.Namespace), labels); err != nil {
		return err
	}
	if deleting, err := f.finalize(ctx, o, machines.Items); deleting || err != nil {
		return err
	}
	var instances unstructured.UnstructuredList
	instances.SetGroupVersionKind(fakeMachine)
	if err := f.List(ctx, &instances, client.InNamespace(pool.Namespace), labels); err != nil {
		return err
	}
	wanted, version := int(ptr.Deref(pool.Spec.Replicas, 1)), pool.Spec.Template.Spec.Version
	for range wanted - len(instances.Items) {
		if err := f.addInstance(ctx, o, labels, version); err != nil {
			return err
		}
	}
	ids := []string{}
	for i := range instances.Items {
		instance := &instances.Items[i]
		if i >= wanted {
			err = f.removeInstance(ctx, instance)
		} else if id := text(instance, "spec", "providerID"); id != "" {
			ids = append(ids, id)
			err = f.upgradeInstance(ctx, instance, version)
		}
		if err != nil {
			return err
		}
	}
	if err := f.Patch(ctx, o, merge(fields{"spec": fields{"providerIDList": ids}})); err != nil {
		return err
	}
	return f.setStatus(ctx, o, fields{
		"ready": true, "initialization": fields{"provisioned": true},
		"replicas": len(ids), "infrastructureMachineKind": fakeMachine.Kind,
		// Cluster API counts a pool's Machines without watching them. Real Nodes report every few minutes, which makes it
		// count again. The lab's never do, so a change of these numbers has to.
		"availableMachines": countWith(machines.Items, clusterv1.MachineAvailableCondition),
		"upToDateMachines":  countWith(machines.Items, clusterv1.MachineUpToDateCondition),
	})
}

func countWith(machines []clusterv1.Machine, condition string) (count int) {
	for _, machine := range machines {
		if meta.IsStatusConditionTrue(machine.Status.Conditions, condition) {
			count++
		}
	}
	return count
}

func (f *fakes) poolOfMachine(ctx context.Context, machine client.Object) []reconcile.Request {
	owned := metav1.ObjectMeta{Namespace: machine.GetNamespace(), OwnerReferences: machine.GetOwnerReferences()}
	pool, _ := util.GetOwnerMachinePool(ctx, f, owned) // most Machines have none
	if pool == nil {
		return nil
	}
	return util.MachinePoolToInfrastructureMapFunc(ctx, fakePool)(ctx, pool)
}

func (f *fakes) addInstance(ctx context.Context, pool *object, labels map[string]string, version string) error {
	instance := newObject(fakeMachine)
	instance.SetNamespace(pool.GetNamespace())
	instance.SetGenerateName(pool.GetName() + "-")
	instance.SetLabels(labels)
	instance.Object["spec"] = fields{"version": version}
	if err := controllerutil.SetOwnerReference(pool, instance, scheme); err != nil {
		return err
	}
	return f.Create(ctx, instance)
}

// removeInstance goes through the Machine, if Cluster API has made one, so that the Node is drained.
func (f *fakes) removeInstance(ctx context.Context, instance *object) error {
	var target client.Object = instance
	if owner := metav1.GetControllerOf(instance); owner != nil {
		target = &clusterv1.Machine{ObjectMeta: metav1.ObjectMeta{Namespace: instance.GetNamespace(), Name: owner.Name}}
	}
	return client.IgnoreNotFound(f.Delete(ctx, target))
}

func (f *fakes) upgradeInstance(ctx context.Context, instance *object, version string) error {
	if text(instance, "spec", "version") == version {
		return nil
	}
	node := nodeOf(client.ObjectKeyFromObject(instance))
	if err := f.Status().Patch(ctx, node, merge(fields{"status": fields{"nodeInfo": fields{"kubeletVersion": version}}})); err != nil {
		return err
	}
	return f.Patch(ctx, instance, merge(fields{"spec": fields{"version": version}}))
}
