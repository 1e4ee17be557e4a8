package capi

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"example.com/watchbill/providers"
	"example.com/watchbill/providers/capi/objects"
	"example.com/watchbill/providers/kube"
)

func FuzzReadManifest(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/generated.yaml")))
	f.Add([]byte(smallest + `spec: {topology: {workers: {machineDeployments: [1, {strategy: 2}]}, variables: [3],
			controlPlane: []}, controlPlaneRef: {}}`))
	f.Add([]byte(`{"kind": "List", "items": [{"apiVersion": "cluster.x-k8s.io/v1beta1", "kind": "Cluster", "spec": 1}]}`))
	f.Fuzz(func(t *testing.T, file []byte) {
		object, _, err := clusterKind.Read(file)
		if err != nil {
			return
		}
		for _, version := range []string{objects.V1beta1, objects.V1beta2} {
			objects.ConvertCluster(object, version)
			formValues(declared(object), version, "default")
		}
		if _, _, err := clusterKind.Read([]byte(must(kube.ToYAML(declared(object))))); err != nil && !strings.Contains(err.Error(), "limit") {
			t.Errorf("its export cannot be read: %v", err)
		}
	})
}

// FuzzServedObject reads one object as every kind. Whatever decodes must give records and a diagnosis.
func FuzzServedObject(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/machine.json")))
	for plural := range plainObjects {
		f.Add([]byte((&plainFleet{ready: "False"}).object(plural, "tug")))
	}
	f.Add([]byte(`{"spec":{"topology":{"version":"v1.33.0"}},"status":{"nodeRef":{"name":"n"},
		"v1beta2":{"conditions":[{"type":"NodeReady","status":"False","message":"* A:\n  * B: c"}]}}}`))
	p := must(cannedAt(f, "http://127.0.0.1").Provider()).(*provider)
	f.Fuzz(func(_ *testing.T, served []byte) {
		s := &objects.Snapshot{
			Cluster:  &objects.Cluster{},
			Groups:   []objects.MachineGroup{{Kind: objects.MachineDeployment}},
			Machines: make([]objects.Machine, 1),
		}
		for _, kind := range []any{s.Cluster, &s.Groups[0], &s.Machines[0]} {
			_ = json.Unmarshal(served, kind) // What did decode is still used.
		}
		providers.JSON([]any{p.clusterRecords(s.Cluster), objects.GroupRecord(&s.Groups[0]), objects.MemberRecord(&s.Machines[0]),
			s.Tree(), causesOf(s, objects.ClusterStatus(s.Cluster))})
	})
}
