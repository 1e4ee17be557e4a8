package capi

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"example.com/watchbill/providers"
	"example.com/watchbill/providers/kube"
)

func FuzzReadManifest(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/generated.yaml")))
	f.Add([]byte(smallest + "spec: {topology: {workers: {machineDeployments: [1, {strategy: 2}]}, variables: [3], controlPlane: []}, controlPlaneRef: {}}"))
	f.Add([]byte(`{"kind": "List", "items": [{"apiVersion": "cluster.x-k8s.io/v1beta1", "kind": "Cluster", "spec": 1}]}`))
	f.Fuzz(func(t *testing.T, file []byte) {
		object, _, err := clusterKind.Read(file)
		if err != nil {
			return
		}
		for _, version := range []string{v1beta1, v1beta2} {
			convertCluster(object, version)
			formValues(declared(object), version, "default")
		}
		if _, _, err := clusterKind.Read([]byte(must(kube.ToYAML(declared(object))))); err != nil && !strings.Contains(err.Error(), "limit") {
			t.Errorf("its export cannot be read: %v", err)
		}
	})
}

// FuzzServedObject reads one object as every kind. Whatever decodes must give records and a verdict on repairs.
func FuzzServedObject(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/machine.json")))
	for plural := range plainObjects {
		f.Add([]byte((&plainFleet{ready: "False"}).object(plural, "tug")))
	}
	f.Add([]byte(`{"spec":{"maxUnhealthy":"40%","unhealthyRange":"[1-2]","unhealthyConditions":[{"type":"Ready","status":"False","timeout":"5m"}],
		"remediationTemplate":{"apiVersion":"watchbill.example.com/v1alpha1","kind":"RepairRequestTemplate"},"topology":{"version":"v1.33.0"}},
		"status":{"expectedMachines":3,"nodeRef":{"name":"n"},"v1beta2":{"conditions":[{"type":"NodeReady","status":"False","message":"* A:\n  * B: c"}]}}}`))
	p := must(cannedAt(f, "http://127.0.0.1").Provider()).(*provider)
	f.Fuzz(func(_ *testing.T, served []byte) {
		s := &snapshot{cluster: &cluster{}, groups: []machineGroup{{Kind: machineDeployment}}, machines: make([]machine, 1)}
		w := &ward{snapshot: s, checks: make([]healthCheck, 1), now: time.Now(), checked: map[*healthCheck][]*machine{}}
		for _, kind := range []any{s.cluster, &s.groups[0], &s.machines[0], &w.checks[0]} {
			_ = json.Unmarshal(served, kind) // What did decode is still used.
		}
		fault, _ := w.caseOf(&s.machines[0]).fault()
		new(gate).update(&w.checks[0])
		w.chores()
		w.problemOf(&w.checks[0])
		providers.JSON([]any{p.clusterRecords(s.cluster), groupRecord(&s.groups[0]), memberRecord(&s.machines[0]), fault, s.tree(), s.causes(clusterStatus(s.cluster))})
	})
}
