package capi

import (
	"strings"

	"example.com/watchbill/providers/capi/objects"
	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube/gitops"
	"example.com/watchbill/providers/kube/manifest"
)

var clusterKind = manifest.Kind{Group: objects.APIGroup, Name: "Cluster", Versions: objects.Product.Versions}

// declared returns what a person would keep in Git of an object.
func declared(object document) document {
	clean := gitops.Declared(object, func(key string) bool { return isControllerKey(object, key) })
	if jsondoc.Get(object, "spec.topology") != nil {
		jsondoc.Put(clean, nil, "spec", "controlPlaneRef")
		jsondoc.Put(clean, nil, "spec", "infrastructureRef")
	}
	return clean
}

// isControllerKey tells the labels and annotations that Cluster API keeps on an object for its own use.
func isControllerKey(object document, key string) bool {
	switch key {
	case objects.LabelCluster:
		return object["kind"] == "Cluster"
	case objects.LabelTopologyOwned, "cluster.x-k8s.io/conversion-data", "runtime.cluster.x-k8s.io/pending-hooks":
		return true
	}
	return strings.HasPrefix(key, "topology.internal.cluster.x-k8s.io/") || strings.HasPrefix(key, "machinedeployment.clusters.x-k8s.io/")
}
