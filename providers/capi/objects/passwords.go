package objects

import (
	"strconv"
	"strings"

	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube"
	"example.com/watchbill/providers/kube/diff"
	"example.com/watchbill/providers/kube/schema"
)

// ConcealPasswords replaces the value of each variable, or part of one, that has
// the format "password" in a Cluster, and returns their JSON pointers. A nil
// replacement removes them.
func (c *ClusterClass) ConcealPasswords(object jsondoc.Object, replacement any) (pointers []string) {
	schemas := map[string]*schema.Schema{}
	for _, v := range c.Variables() {
		schemas[v.Name] = v.Schema.OpenAPI
	}
	found := func(pointer string) { pointers = append(pointers, pointer) }
	concealIn := func(variables []jsondoc.Object, listPointer string) {
		for i, v := range variables {
			pointer := listPointer + "/" + strconv.Itoa(i) + "/value"
			jsondoc.Put(v, schemas[jsondoc.As[string](v, "name")].ConcealPasswords(v["value"], replacement, pointer, found), "value")
		}
	}
	concealIn(jsondoc.Objects(object, "spec.topology.variables"), "/spec/topology/variables")
	concealIn(jsondoc.Objects(object, "spec.topology.controlPlane.variables.overrides"), "/spec/topology/controlPlane/variables/overrides")
	for _, kind := range WorkerKinds {
		for i, group := range jsondoc.Objects(object, strings.Join(kind.ListPath(), ".")) {
			pointer := kube.Pointer(diff.Under(kind.ListPath(), strconv.Itoa(i), "variables", "overrides")...)
			concealIn(jsondoc.Objects(group, "variables.overrides"), pointer)
		}
	}
	return pointers
}

// WithPasswordsAs returns a copy of a Cluster with each password replaced.
func (c *ClusterClass) WithPasswordsAs(object jsondoc.Object, replacement any) jsondoc.Object {
	object = jsondoc.Clone(object)
	c.ConcealPasswords(object, replacement)
	return object
}
