package capi

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/kube"
)

// snapshot is one cluster as the server has it now.
type snapshot struct {
	api     api
	cluster *cluster
	// object is the whole Cluster.
	object document
	groups []machineGroup
	// machines are there only after readMachines.
	machines []machine
}

var errClusterGone = apperr.Errorf(apperr.NotFound, "This cluster no longer exists.")

// read fetches the cluster with that Key and UID, and then its groups, so that
// they are at least as new as what the cluster says of them.
func (p *provider) read(ctx context.Context, key, uid string) (*snapshot, error) {
	found, err := p.api(ctx)
	if err != nil {
		return nil, err
	}
	s := &snapshot{api: found, cluster: &cluster{}}
	s.object, err = p.readObject(ctx, found.resource("clusters").Named(splitKey(key)), s.cluster)
	if kube.IsGone(err) || err == nil && s.cluster.Metadata.UID != uid {
		return nil, errClusterGone
	} else if err != nil {
		return nil, explain(err)
	}
	lists := make([][]machineGroup, len(workerKinds))
	var reads errgroup.Group
	for i, kind := range workerKinds {
		reads.Go(func() (err error) {
			lists[i], err = kube.All[machineGroup](ctx, p.client, found.resource(kind.plural()), s.parts())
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

// readObject fetches an object both whole and into a narrow type.
func (p *provider) readObject(ctx context.Context, ref kube.Ref, narrow any) (whole document, err error) {
	var encoded json.RawMessage
	if err := p.client.Get(ctx, ref, &encoded); err != nil {
		return nil, err
	}
	if err := providers.CheckNesting(encoded); err != nil {
		return nil, apperr.Errorf(apperr.Conflict, "%s cannot be read: %v.", ref.Name, err)
	}
	if err := json.Unmarshal(encoded, narrow); err != nil {
		return nil, err
	}
	err = decodeJSON(encoded, &whole)
	return whole, err
}

// parts selects the objects that belong to the cluster.
func (s *snapshot) parts() kube.Query {
	return kube.Query{Namespace: s.cluster.Metadata.Namespace, Labels: labelCluster + "=" + s.cluster.Metadata.Name}
}

func (s *snapshot) ref() kube.Ref {
	return s.api.resource("clusters").Named(s.cluster.Metadata.Namespace, s.cluster.Metadata.Name)
}

func (p *provider) readMachines(ctx context.Context, s *snapshot) (err error) {
	s.machines, err = kube.All[machine](ctx, p.client, s.api.resource("machines"), s.parts())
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

// resolve finds the address of an object of any kind, such as a control plane.
func (p *provider) resolve(ctx context.Context, namespace string, ref objectRef) (kube.Ref, error) {
	group, version, versioned := strings.Cut(ref.APIVersion, "/")
	versions := []string{version}
	if !versioned {
		var err error
		if versions, err = p.client.Versions(ctx, ref.APIGroup); err != nil && !kube.IsNotFound(err) {
			return kube.Ref{}, err
		}
		group = ref.APIGroup
	}
	for _, version := range versions {
		kinds, err := p.client.Kinds(ctx, group, version)
		if resource, ok := kinds[ref.Kind]; ok {
			return resource.Named(namespace, ref.Name), nil
		} else if err != nil && !kube.IsNotFound(err) {
			return kube.Ref{}, err
		}
	}
	return kube.Ref{}, apperr.Errorf(apperr.NotFound, "The management cluster has no kind %s in %s.", ref.Kind, group)
}

// groupRef is the address of a group's own object.
func (p *provider) groupRef(ctx context.Context, s *snapshot, id groupID) (kube.Ref, error) {
	namespace := s.cluster.Metadata.Namespace
	if id.kind == controlPlane && s.cluster.Spec.ControlPlaneRef.Kind != "" {
		return p.resolve(ctx, namespace, s.cluster.Spec.ControlPlaneRef)
	}
	if g := s.group(id); g != nil {
		return s.api.resource(id.kind.plural()).Named(namespace, g.Metadata.Name), nil
	}
	return kube.Ref{}, errGroupGone
}

var errGroupGone = apperr.Errorf(apperr.NotFound, "This group no longer exists.")

func (p *provider) readClass(ctx context.Context, found api, namespace, name string) (*clusterClass, error) {
	class := &clusterClass{}
	_, err := p.readObject(ctx, found.resource("clusterclasses").Named(namespace, name), class)
	if kube.IsNotFound(err) {
		return nil, apperr.Errorf(apperr.Conflict, "The ClusterClass %s does not exist in %s.", name, namespace)
	}
	return class, explain(err)
}
