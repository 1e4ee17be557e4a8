package objects

import (
	"maps"
	"slices"

	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube"
	"example.com/watchbill/providers/kube/schema"
)

type ClusterClass struct {
	kube.Object
	Spec struct {
		ControlPlane       jsondoc.Object  `json:"controlPlane"`
		Workers            jsondoc.Object  `json:"workers"`
		Variables          []ClassVariable `json:"variables"`
		Patches            []ClassPatch    `json:"patches"`
		KubernetesVersions []string        `json:"kubernetesVersions"`
	} `json:"spec"`
	Status struct {
		// Variables also has those that runtime extensions define.
		Variables []struct {
			Name        string          `json:"name"`
			Definitions []ClassVariable `json:"definitions"`
		} `json:"variables"`
	} `json:"status"`
}

type ClassVariable struct {
	Name     string `json:"name"`
	Required bool   `json:"required"`
	Schema   struct {
		OpenAPI *schema.Schema `json:"openAPIV3Schema"`
	} `json:"schema"`
}

// Variables lists the class's own variables in its author's order, then those of extensions.
func (c *ClusterClass) Variables() []ClassVariable {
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
	return slices.DeleteFunc(all, func(v ClassVariable) bool { return v.Schema.OpenAPI == nil })
}

// WorkerClasses lists the names of the classes for one kind of worker group.
func (c *ClusterClass) WorkerClasses(kind GroupKind) []string {
	var names []string
	for _, class := range jsondoc.Objects(c.Spec.Workers, kind.List()) {
		names = append(names, jsondoc.As[string](class, "class"))
	}
	return names
}

// DefaultsFor returns the part of the class that a group inherits from, or nil.
func (c *ClusterClass) DefaultsFor(group GroupSpec) jsondoc.Object {
	if group.Kind == ControlPlane {
		return c.Spec.ControlPlane
	}
	for _, class := range jsondoc.Objects(c.Spec.Workers, group.Kind.List()) {
		if class["class"] == group.Fields["class"] {
			return class
		}
	}
	return nil
}

// AnnotationsOf merges a group's annotations over its class's, as Cluster API does.
func (c *ClusterClass) AnnotationsOf(group GroupSpec) map[string]string {
	merged := map[string]string{}
	defaults := c.DefaultsFor(group)
	for _, source := range []any{jsondoc.Get(defaults, "template.metadata"), defaults["metadata"], group.Fields["metadata"]} {
		for key, value := range jsondoc.As[jsondoc.Object](source, "annotations") {
			merged[key], _ = value.(string)
		}
	}
	return merged
}

// HealthCheckKey is the name of a group's health-check block in an API version.
func HealthCheckKey(version string) string {
	if version == V1beta1 {
		return "machineHealthCheck"
	}
	return "healthCheck"
}

// OverridesHealthCheck reports whether a group has its own health check. Any one
// setting makes Cluster API discard all of the class's, its approval gate included.
func OverridesHealthCheck(version string, group GroupSpec) bool {
	own := maps.Clone(jsondoc.As[jsondoc.Object](group.Fields, HealthCheckKey(version)))
	delete(own, "enable")
	delete(own, "enabled")
	return len(own) > 0 || jsondoc.Get(group.Fields, GroupPath(version, "healthCheck.remediation.maxInFlight")) != nil
}

// repairMode says what happens to a group's unhealthy machines.
type repairMode struct {
	Checked bool
	// Template is the kind of the remediation template; without one, machines are replaced unasked.
	Template string
}

func (c *ClusterClass) RepairModeOf(version string, group GroupSpec) repairMode {
	source := c.DefaultsFor(group)
	if OverridesHealthCheck(version, group) {
		source = group.Fields
	} else if source[HealthCheckKey(version)] == nil {
		return repairMode{}
	}
	if jsondoc.Get(group.Fields, GroupPath(version, "healthCheck.enabled")) == false {
		return repairMode{}
	}
	return repairMode{true, jsondoc.As[string](source, GroupPath(version, "healthCheck.remediation.templateRef")+".kind")}
}
