package objects

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"example.com/watchbill/providers/jsondoc"
)

// A rename is a field that the two API versions keep in different places.
type rename struct {
	old, current string
	// duration is set where v1beta1 has a text such as "90s" and v1beta2 has seconds.
	duration bool
}

var (
	topologyRenames = []rename{
		{old: "class", current: "classRef.name"},
		{old: "classNamespace", current: "classRef.namespace"},
	}
	// groupRenames apply to the control plane and to each worker group.
	groupRenames = []rename{
		{"nodeDrainTimeout", "deletion.nodeDrainTimeoutSeconds", true},
		{"nodeVolumeDetachTimeout", "deletion.nodeVolumeDetachTimeoutSeconds", true},
		{"nodeDeletionTimeout", "deletion.nodeDeletionTimeoutSeconds", true},
		{"machineHealthCheck.nodeStartupTimeout", "healthCheck.checks.nodeStartupTimeoutSeconds", true},
		{old: "machineHealthCheck.enable", current: "healthCheck.enabled"},
		{old: "machineHealthCheck.unhealthyConditions", current: "healthCheck.checks.unhealthyNodeConditions"},
		{old: "machineHealthCheck.unhealthyMachineConditions", current: "healthCheck.checks.unhealthyMachineConditions"},
		{old: "machineHealthCheck.maxUnhealthy", current: "healthCheck.remediation.triggerIf.unhealthyLessThanOrEqualTo"},
		{old: "machineHealthCheck.unhealthyRange", current: "healthCheck.remediation.triggerIf.unhealthyInRange"},
		{old: "machineHealthCheck.remediationTemplate", current: "healthCheck.remediation.templateRef"},
		{old: "strategy.type", current: "rollout.strategy.type"},
		{old: "strategy.rollingUpdate.maxSurge", current: "rollout.strategy.rollingUpdate.maxSurge"},
		{old: "strategy.rollingUpdate.maxUnavailable", current: "rollout.strategy.rollingUpdate.maxUnavailable"},
		{old: "strategy.rollingUpdate.deletePolicy", current: "deletion.order"},
		{old: "strategy.remediation.maxInFlight", current: "healthCheck.remediation.maxInFlight"},
	}
	conditionTimeout = rename{"timeout", "timeoutSeconds", true}
)

// GroupPath gives the path, in an API version, of a group's field named by its v1beta2 path.
func GroupPath(version, path string) string {
	for _, r := range groupRenames {
		if version == V1beta1 && r.current == path {
			return r.old
		}
	}
	return path
}

// converter rewrites a Cluster from one API version to the other.
type converter struct {
	to string
	// notes say what did not carry over exactly.
	notes []string
}

// ConvertCluster rewrites a Cluster in place for an API version. A field that has
// no place there stays where it is, to be named when it is held against the schema.
func ConvertCluster(object jsondoc.Object, to string) (notes []string) {
	if object["apiVersion"] == APIGroup+"/"+to {
		return nil
	}
	object["apiVersion"] = APIGroup + "/" + to
	c := converter{to: to}
	for _, r := range topologyRenames {
		c.move(jsondoc.As[jsondoc.Object](object, "spec.topology"), r)
	}
	for _, group := range TopologyGroups(object) {
		c.convertGroup(group.Fields)
	}
	for _, name := range []string{"controlPlaneRef", "infrastructureRef"} {
		c.convertRef(jsondoc.As[jsondoc.Object](object, "spec."+name), name)
	}
	return c.notes
}

func (c *converter) convertGroup(group jsondoc.Object) {
	for _, r := range groupRenames {
		c.move(group, r)
	}
	for _, list := range []string{"unhealthyNodeConditions", "unhealthyMachineConditions"} {
		for _, condition := range jsondoc.Objects(group, GroupPath(c.to, "healthCheck.checks."+list)) {
			c.move(condition, conditionTimeout)
		}
	}
	// v1beta1 assumes the strategy that v1beta2 wants named.
	if strategy := jsondoc.As[jsondoc.Object](group, "rollout.strategy"); strategy != nil && strategy["type"] == nil {
		strategy["type"] = "RollingUpdate"
	}
}

func (c *converter) convertRef(ref jsondoc.Object, name string) {
	switch {
	case ref == nil:
	case c.to == V1beta2:
		ref["apiGroup"], _, _ = strings.Cut(jsondoc.As[string](ref, "apiVersion"), "/")
		delete(ref, "apiVersion")
	default:
		c.notes = append(c.notes, fmt.Sprintf("spec.%s needs an apiVersion on this management cluster.", name))
	}
}

func (c *converter) move(object jsondoc.Object, r rename) {
	from, to := r.old, r.current
	if c.to == V1beta1 {
		from, to = to, from
	}
	value := jsondoc.Get(object, from)
	if value == nil {
		return
	}
	if r.duration {
		value = c.convertDuration(value, from)
	}
	jsondoc.Put(object, nil, jsondoc.Keys(from)...)
	jsondoc.Put(object, value, jsondoc.Keys(to)...)
}

// convertDuration leaves a malformed value as it is, for the form to refuse beside its field.
func (c *converter) convertDuration(value any, path string) any {
	if seconds, ok := value.(json.Number); ok && c.to == V1beta1 {
		return seconds.String() + "s"
	}
	text, _ := value.(string)
	duration, err := time.ParseDuration(text)
	if err != nil || c.to == V1beta1 {
		return value
	}
	if whole := duration.Truncate(time.Second); whole != duration {
		c.notes = append(c.notes, fmt.Sprintf("%s: %s became %s, since this management cluster counts whole seconds.", path, text, whole))
	}
	return json.Number(fmt.Sprint(int64(duration / time.Second)))
}
