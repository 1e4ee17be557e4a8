package capi

import (
	"slices"
	"strconv"
	"strings"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/providers/kube"
)

// concealPasswords replaces the value of each variable, or part of one, that has
// the format "password" in a Cluster, and returns their JSON pointers. A nil
// replacement removes them.
func (c *clusterClass) concealPasswords(object document, replacement any) (pointers []string) {
	schemas := map[string]*schema{}
	for _, v := range c.variables() {
		schemas[v.Name] = v.Schema.OpenAPI
	}
	var conceal func(value any, s *schema, pointer string) any
	conceal = func(value any, s *schema, pointer string) any {
		if s == nil || value == nil {
			return value
		} else if s.Format == "password" {
			pointers = append(pointers, pointer)
			return replacement
		}
		switch value := value.(type) {
		case document:
			for key, part := range value {
				partSchema := s.Properties[key]
				if s.Values != nil {
					partSchema = s.Values.schema
				}
				put(value, conceal(part, partSchema, pointer+kube.Pointer(key)), key)
			}
		case []any:
			for i, part := range value {
				value[i] = conceal(part, s.Items, pointer+"/"+strconv.Itoa(i))
			}
		}
		return value
	}
	concealIn := func(variables []document, pointer string) {
		for i, v := range variables {
			put(v, conceal(v["value"], schemas[digAs[string](v, "name")], pointer+"/"+strconv.Itoa(i)+"/value"), "value")
		}
	}
	concealIn(objectsAt(object, "spec.topology.variables"), "/spec/topology/variables")
	concealIn(objectsAt(object, "spec.topology.controlPlane.variables.overrides"), "/spec/topology/controlPlane/variables/overrides")
	for _, kind := range workerKinds {
		for i, group := range objectsAt(object, strings.Join(kind.listPath(), ".")) {
			concealIn(objectsAt(group, "variables.overrides"), kube.Pointer(under(kind.listPath(), strconv.Itoa(i), "variables", "overrides")...))
		}
	}
	return pointers
}

// withPasswordsAs returns a copy of a Cluster with each password replaced.
func (c *clusterClass) withPasswordsAs(object document, replacement any) document {
	object = clone(object)
	c.concealPasswords(object, replacement)
	return object
}

// withoutPasswords also heeds the class that the cluster is leaving.
func (e *editor) withoutPasswords(object document) document {
	return e.class.withPasswordsAs(e.classBefore().withPasswordsAs(object, nil), nil)
}

// spareConcealed fits a patch that was made without the stored passwords to the
// object that has them: it cannot test them, and must not overwrite them unasked.
func (e *editor) spareConcealed(patch []kube.PatchOp) ([]kube.PatchOp, error) {
	holdsOne := func(pointer string) bool {
		return slices.ContainsFunc(e.concealed, func(concealed string) bool { return strings.HasPrefix(concealed+"/", pointer+"/") })
	}
	patch = slices.DeleteFunc(patch, func(op kube.PatchOp) bool { return op.Op == "test" && holdsOne(op.Path) })
	for _, op := range patch {
		if op.Op != "remove" && holdsOne(op.Path) && !slices.Contains(e.concealed, op.Path) {
			return nil, apperr.Errorf(apperr.Invalid, "This would rewrite %s, and lose the password stored in it. Change that list with kubectl.", op.Path)
		}
	}
	return patch, nil
}

// typedPasswords lists the secrets that were typed into the form.
func (e *editor) typedPasswords() (typed []string) {
	e.form.Walk(func(f *form.Field) bool {
		if f.Type == form.Secret && f.IsSet() {
			typed = append(typed, f.Text())
		}
		return true
	})
	return typed
}

// masked copies a JSON value with each of the secrets replaced.
func masked(value any, secrets []string) any {
	switch value := value.(type) {
	case string:
		if slices.Contains(secrets, value) {
			return form.Mask
		}
	case document:
		copied := document{}
		for key, part := range value {
			copied[key] = masked(part, secrets)
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, part := range value {
			copied[i] = masked(part, secrets)
		}
		return copied
	}
	return value
}
