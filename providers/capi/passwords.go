package capi

import (
	"strconv"
	"strings"

	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube"
	"example.com/watchbill/providers/kube/diff"
	"example.com/watchbill/providers/kube/schema"
)

// concealPasswords replaces the value of each variable, or part of one, that has
// the format "password" in a Cluster, and returns their JSON pointers. A nil
// replacement removes them.
func (c *clusterClass) concealPasswords(object document, replacement any) (pointers []string) {
	schemas := map[string]*schema.Schema{}
	for _, v := range c.variables() {
		schemas[v.Name] = v.Schema.OpenAPI
	}
	found := func(pointer string) { pointers = append(pointers, pointer) }
	concealIn := func(variables []document, listPointer string) {
		for i, v := range variables {
			pointer := listPointer + "/" + strconv.Itoa(i) + "/value"
			jsondoc.Put(v, schemas[jsondoc.As[string](v, "name")].ConcealPasswords(v["value"], replacement, pointer, found), "value")
		}
	}
	concealIn(jsondoc.Objects(object, "spec.topology.variables"), "/spec/topology/variables")
	concealIn(jsondoc.Objects(object, "spec.topology.controlPlane.variables.overrides"), "/spec/topology/controlPlane/variables/overrides")
	for _, kind := range workerKinds {
		for i, group := range jsondoc.Objects(object, strings.Join(kind.listPath(), ".")) {
			concealIn(jsondoc.Objects(group, "variables.overrides"), kube.Pointer(diff.Under(kind.listPath(), strconv.Itoa(i), "variables", "overrides")...))
		}
	}
	return pointers
}

// withPasswordsAs returns a copy of a Cluster with each password replaced.
func (c *clusterClass) withPasswordsAs(object document, replacement any) document {
	object = jsondoc.Clone(object)
	c.concealPasswords(object, replacement)
	return object
}

// withoutPasswords also heeds the class that the cluster is leaving.
func (e *editor) withoutPasswords(object document) document {
	return e.class.withPasswordsAs(e.classBefore().withPasswordsAs(object, nil), nil)
}
