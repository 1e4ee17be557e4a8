package capi

import (
	"maps"
	"slices"

	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube"
	"example.com/watchbill/providers/kube/schema"
)

type clusterClass struct {
	kube.Object
	Spec struct {
		ControlPlane       document        `json:"controlPlane"`
		Workers            document        `json:"workers"`
		Variables          []classVariable `json:"variables"`
		Patches            []classPatch    `json:"patches"`
		KubernetesVersions []string        `json:"kubernetesVersions"`
	} `json:"spec"`
	Status struct {
		// Variables also has those that runtime extensions define.
		Variables []struct {
			Name        string          `json:"name"`
			Definitions []classVariable `json:"definitions"`
		} `json:"variables"`
	} `json:"status"`
}

type classVariable struct {
	Name     string `json:"name"`
	Required bool   `json:"required"`
	Schema   struct {
		OpenAPI *schema.Schema `json:"openAPIV3Schema"`
	} `json:"schema"`
}

// variables lists the class's own variables in its author's order, then those of extensions.
func (c *clusterClass) variables() []classVariable {
	all := slices.Clone(c.Spec.Variables)
	own := make(map[string]bool, len(all))
	for _, v := range all {
		own[v.Name] = true
	}
	for _, v := range c.Status.Variables {
		if !own[v.Name] && len(v.Definitions) > 0 {
			definition := v.Definitions[0]
			definition.Name = v.Name
			all = append(all, definition)
		}
	}
	return slices.DeleteFunc(all, func(v classVariable) bool { return v.Schema.OpenAPI == nil })
}

// workerClasses lists the names of the classes for one kind of worker group.
func (c *clusterClass) workerClasses(kind groupKind) []string {
	var names []string
	for _, class := range jsondoc.Objects(c.Spec.Workers, kind.list()) {
		names = append(names, jsondoc.As[string](class, "class"))
	}
	return names
}

// defaultsFor returns the part of the class that a group inherits from, or nil.
func (c *clusterClass) defaultsFor(group groupSpec) document {
	if group.kind == controlPlane {
		return c.Spec.ControlPlane
	}
	for _, class := range jsondoc.Objects(c.Spec.Workers, group.kind.list()) {
		if class["class"] == group.fields["class"] {
			return class
		}
	}
	return nil
}

// annotationsOf merges a group's annotations over its class's, as Cluster API does.
func (c *clusterClass) annotationsOf(group groupSpec) map[string]string {
	merged := map[string]string{}
	defaults := c.defaultsFor(group)
	for _, source := range []any{jsondoc.Get(defaults, "template.metadata"), defaults["metadata"], group.fields["metadata"]} {
		for key, value := range jsondoc.As[document](source, "annotations") {
			merged[key], _ = value.(string)
		}
	}
	return merged
}

// healthCheckKey is the name of a group's health-check block in an API version.
func healthCheckKey(version string) string {
	if version == v1beta1 {
		return "machineHealthCheck"
	}
	return "healthCheck"
}

// overridesHealthCheck reports whether a group has its own health check. Any one
// setting makes Cluster API discard all of the class's, its approval gate included.
func overridesHealthCheck(version string, group groupSpec) bool {
	own := maps.Clone(jsondoc.As[document](group.fields, healthCheckKey(version)))
	delete(own, "enable")
	delete(own, "enabled")
	return len(own) > 0 || jsondoc.Get(group.fields, groupPath(version, "healthCheck.remediation.maxInFlight")) != nil
}

// repairMode says what happens to a group's unhealthy machines.
type repairMode struct {
	checked bool
	// template is the kind of the remediation template; without one, machines are replaced unasked.
	template string
}

func (c *clusterClass) repairModeOf(version string, group groupSpec) repairMode {
	source := c.defaultsFor(group)
	if overridesHealthCheck(version, group) {
		source = group.fields
	} else if source[healthCheckKey(version)] == nil {
		return repairMode{}
	}
	if jsondoc.Get(group.fields, groupPath(version, "healthCheck.enabled")) == false {
		return repairMode{}
	}
	return repairMode{true, jsondoc.As[string](source, groupPath(version, "healthCheck.remediation.templateRef")+".kind")}
}
