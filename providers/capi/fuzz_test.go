package capi

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/providers"
)

// FuzzVariableSchema builds a form from any schema and binds any value to it. Neither may panic, and the form must encode.
func FuzzVariableSchema(f *testing.F) {
	f.Add(`{"type":"object","required":["n"],"properties":{"n":{"type":"integer","minimum":1,"exclusiveMinimum":true},"t":{"type":"string","format":"cidr"}}}`, `{"n":"2","t":"10.0.0.0/8"}`)
	f.Add(`{"type":"array","x-kubernetes-list-map-keys":["missing"],"items":{"type":"object","properties":{"name":{"enum":["a",1,null]}}}}`, `[{"name":"a"},7]`)
	f.Add(`{"type":"object","additionalProperties":{"x-kubernetes-int-or-string":true}}`, `{"a":"50%","b":[]}`)
	f.Add(`{"type":"object","properties":{"a":null}}`, `{"a":1}`)
	f.Add(`{"type":"array"}`, `"a, b"`)
	f.Fuzz(func(t *testing.T, schemaText, valueText string) {
		var s schema
		var value any
		if json.Unmarshal([]byte(schemaText), &s) != nil || json.Unmarshal([]byte(valueText), &value) != nil {
			return
		}
		root := form.New(form.Values{"variable": value})
		field := root.Add(s.field("variable", true))
		root.Validate()
		if _, err := json.Marshal([]any{root, root.Changes(), s.fillRequired(field.Data(), true)}); err != nil {
			t.Error(err)
		}
	})
}

func FuzzReadManifest(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/generated.yaml")))
	f.Add([]byte(smallest + "spec: {topology: {workers: {machineDeployments: [1, {strategy: 2}]}, variables: [3], controlPlane: []}, controlPlaneRef: {}}"))
	f.Add([]byte(`{"kind": "List", "items": [{"apiVersion": "cluster.x-k8s.io/v1beta1", "kind": "Cluster", "spec": 1}]}`))
	f.Fuzz(func(t *testing.T, file []byte) {
		object, _, err := readManifest(file)
		if err != nil {
			return
		}
		for _, version := range []string{v1beta1, v1beta2} {
			convertCluster(object, version)
			formValues(declared(object), version, "default")
		}
		if _, _, err := readManifest([]byte(must(toYAML(declared(object))))); err != nil && !strings.Contains(err.Error(), "limit") {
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
