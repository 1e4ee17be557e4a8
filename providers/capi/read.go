package capi

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/providers/kube"
	"example.com/watchbill/providers/kube/connection"
)

// reader fetches the objects of Cluster API.
type reader struct{ *connection.Conn }

// snapshot is one cluster as the server has it now.
type snapshot struct {
	api     connection.API
	cluster *cluster
	// object is the whole Cluster.
	object document
	groups []machineGroup
	// machines are there only after readMachines.
	machines []machine
}

// read fetches the cluster with that Key and UID, and then its groups, so that
// they are at least as new as what the cluster says of them.
func (r reader) read(ctx context.Context, key, uid string) (*snapshot, error) {
	found, err := r.API(ctx)
	if err != nil {
		return nil, err
	}
	s := &snapshot{api: found, cluster: &cluster{}}
	s.object, err = r.ReadObject(ctx, found.Resource("clusters").Named(kube.SplitKey(key)), s.cluster)
	if kube.IsGone(err) || err == nil && s.cluster.Metadata.UID != uid {
		return nil, connection.ErrClusterGone
	} else if err != nil {
		return nil, explain(err)
	}
	lists := make([][]machineGroup, len(workerKinds))
	var reads errgroup.Group
	for i, kind := range workerKinds {
		reads.Go(func() (err error) {
			lists[i], err = kube.All[machineGroup](ctx, r.Client, found.Resource(kind.plural()), s.parts())
			for j := range lists[i] {
				lists[i][j].Kind = kind
			}
			if kind == machinePool && kube.IsNotFound(err) {
				return nil
			}
			return err
		})
	}
	err = reads.Wait()
	s.groups = slices.Concat(lists...)
	return s, explain(err)
}

// parts selects the objects that belong to the cluster.
func (s *snapshot) parts() kube.Query {
	return kube.Query{Namespace: s.cluster.Metadata.Namespace, Labels: labelCluster + "=" + s.cluster.Metadata.Name}
}

func (s *snapshot) ref() kube.Ref {
	return s.api.Resource("clusters").Named(s.cluster.Metadata.Namespace, s.cluster.Metadata.Name)
}

func (r reader) readMachines(ctx context.Context, s *snapshot) (err error) {
	s.machines, err = kube.All[machine](ctx, r.Client, s.api.Resource("machines"), s.parts())
	return explain(err)
}

// group returns a worker group's object, or nil.
func (s *snapshot) group(id groupID) *machineGroup {
	for i := range s.groups {
		if s.groups[i].id() == id {
			return &s.groups[i]
		}
	}
	return nil
}

func (s *snapshot) machinesOf(id groupID) (members []*machine) {
	for i := range s.machines {
		if groupOf(s.machines[i].Metadata.Labels) == id {
			members = append(members, &s.machines[i])
		}
	}
	return members
}

// size is how many machines a group is meant to have now.
func (s *snapshot) size(id groupID) (count int, known bool) {
	if id.kind == controlPlane {
		desired := s.cluster.health().ControlPlane.Desired
		return orZero(desired), desired != nil
	}
	if g := s.group(id); g != nil {
		return g.Spec.Replicas, true
	}
	return 0, false
}

// groupRef is the address of a group's own object.
func (r reader) groupRef(ctx context.Context, s *snapshot, id groupID) (kube.Ref, error) {
	namespace := s.cluster.Metadata.Namespace
	if id.kind == controlPlane && s.cluster.Spec.ControlPlaneRef.Kind != "" {
		return r.Resolve(ctx, namespace, s.cluster.Spec.ControlPlaneRef)
	}
	if g := s.group(id); g != nil {
		return s.api.Resource(id.kind.plural()).Named(namespace, g.Metadata.Name), nil
	}
	return kube.Ref{}, errGroupGone
}

var errGroupGone = apperr.Errorf(apperr.NotFound, "This group no longer exists.")

func (r reader) readClass(ctx context.Context, found connection.API, namespace, name string) (*clusterClass, error) {
	class := &clusterClass{}
	_, err := r.ReadObject(ctx, found.Resource("clusterclasses").Named(namespace, name), class)
	if kube.IsNotFound(err) {
		return nil, apperr.Errorf(apperr.Conflict, "The ClusterClass %s does not exist in %s.", name, namespace)
	}
	return class, explain(err)
}
