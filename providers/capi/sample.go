package capi

import (
	"context"

	"example.com/watchbill/providers/capi/objects"
	"example.com/watchbill/providers/kube"
	"example.com/watchbill/providers/sample"
)

// sampledNamespaces bounds the sample of a connection that lists its namespaces.
const sampledNamespaces = 5

// sampledKind is a resource whose first objects are compared with the type that they are read into.
type sampledKind struct {
	title, plural string
	read          func(context.Context, *kube.Client, kube.Resource, kube.Query) error
	needs, uses   []string
	// without is set if its CRD need not be installed.
	without string
}

var sampledKinds = []sampledKind{
	{title: "Clusters", plural: "clusters", read: kube.Sample[objects.Cluster], uses: []string{"status.phase", "status.conditions"}},
	{title: "Cluster classes", plural: "clusterclasses", read: kube.Sample[objects.ClusterClass], uses: []string{"spec.controlPlane"}},
	{
		title: "Machine deployments", plural: objects.MachineDeployment.Plural(), read: kube.Sample[objects.MachineGroup],
		needs: []string{"spec.clusterName"}, uses: []string{"spec.replicas", "status.readyReplicas", "status.conditions"},
	},
	{
		title: "Machine pools", plural: objects.MachinePool.Plural(), read: kube.Sample[objects.MachineGroup],
		needs: []string{"spec.clusterName"}, uses: []string{"spec.replicas", "status.readyReplicas"}, without: "No machine pools are shown.",
	},
	{
		title: "Machines", plural: "machines", read: kube.Sample[objects.Machine],
		needs: []string{"spec.clusterName"}, uses: []string{"status.phase", "status.conditions", "status.nodeRef.name"},
	},
}

// Sample reads the first objects of each kind that the mirror shows.
func (p *provider) Sample(ctx context.Context) []sample.Result {
	found, err := p.API(ctx)
	if err != nil {
		problem := sample.Difference{Problem: "No version of Cluster API that Watchbill speaks was found.", Detail: err.Error()}
		return []sample.Result{{Title: "Discovery", Call: "GET /apis/" + objects.APIGroup, Differences: []sample.Difference{problem}}}
	}
	root := "/apis/" + found.Group + "/" + found.Version + "/"
	if found.Namespaces[0] != "" {
		root += "namespaces/{namespace}/"
	}
	var calls []sample.Call
	for _, kind := range sampledKinds {
		calls = append(calls, sample.Call{
			Title: kind.title, Path: root + kind.plural, Records: "items[]", Uses: kind.uses, Without: kind.without,
			Needs: append([]string{"metadata.name", "metadata.namespace", "metadata.uid"}, kind.needs...),
		})
	}
	s := sample.New(calls)
	for _, namespace := range found.Namespaces[:min(len(found.Namespaces), sampledNamespaces)] {
		for _, kind := range sampledKinds {
			s.Try(ctx, func(ctx context.Context) error {
				err := kind.read(ctx, p.Client, found.Resource(kind.plural), kube.Query{Namespace: namespace})
				if kube.IsNotFound(err) && kind.without != "" {
					return nil
				}
				return err
			})
		}
	}
	return s.Results()
}
