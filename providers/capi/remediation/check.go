package remediation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubelabels "k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers/capi/manifests"
	"example.com/watchbill/providers/kube"
)

const pluralChecks = "machinehealthchecks"

var (
	repairRequests  = kube.Resource{Group: manifests.Group, Version: manifests.Version, Plural: "repairrequests"}
	repairTemplates = kube.Resource{Group: manifests.Group, Version: manifests.Version, Plural: "repairrequesttemplates"}
)

// healthCheck is a MachineHealthCheck of either API version.
type healthCheck struct {
	kube.Object
	Spec struct {
		ClusterName string               `json:"clusterName"`
		Selector    metav1.LabelSelector `json:"selector"`
		Checks      struct {
			Node    []healthRule `json:"unhealthyNodeConditions"`
			Machine []healthRule `json:"unhealthyMachineConditions"`
		} `json:"checks"`
		Remediation struct {
			Template  kube.ObjectRef `json:"templateRef"`
			TriggerIf struct {
				AtMost  *intstr.IntOrString `json:"unhealthyLessThanOrEqualTo"`
				InRange string              `json:"unhealthyInRange"`
			} `json:"triggerIf"`
		} `json:"remediation"`

		// The same, where v1beta1 has them.
		OldNode     []healthRule        `json:"unhealthyConditions"`
		OldMachine  []healthRule        `json:"unhealthyMachineConditions"`
		OldTemplate kube.ObjectRef      `json:"remediationTemplate"`
		OldAtMost   *intstr.IntOrString `json:"maxUnhealthy"`
		OldInRange  string              `json:"unhealthyRange"`
	} `json:"spec"`
	Status struct {
		Expected   int             `json:"expectedMachines"`
		Healthy    int             `json:"currentHealthy"`
		Conditions kube.Conditions `json:"conditions"`
		Deprecated struct {
			V1beta1 struct{ Conditions kube.Conditions } `json:"v1beta1"`
		} `json:"deprecated"`
	} `json:"status"`
}

// healthRule fails a machine whose condition has had a status for a time.
type healthRule struct {
	Type       string          `json:"type"`
	Status     string          `json:"status"`
	Seconds    int             `json:"timeoutSeconds"`
	OldTimeout metav1.Duration `json:"timeout"`
}

func (r healthRule) timeout() time.Duration {
	return cmp.Or(time.Duration(r.Seconds)*time.Second, r.OldTimeout.Duration)
}

func (h *healthCheck) nodeRules() []healthRule {
	return slices.Concat(h.Spec.Checks.Node, h.Spec.OldNode)
}

func (h *healthCheck) machineRules() []healthRule {
	return slices.Concat(h.Spec.Checks.Machine, h.Spec.OldMachine)
}

func (h *healthCheck) template() kube.ObjectRef {
	return cmp.Or(h.Spec.Remediation.Template, h.Spec.OldTemplate)
}

func (h *healthCheck) mode() fleet.GateMode { return gateModeOf(h.template()) }

func gateModeOf(template kube.ObjectRef) fleet.GateMode {
	switch {
	case template.Kind == "":
		return fleet.Automatic
	case template.Kind == manifests.TemplateKind && strings.HasPrefix(template.APIVersion, manifests.Group+"/"):
		return fleet.Gated
	}
	return fleet.External
}

func (h *healthCheck) selects(machineLabels map[string]string) bool {
	selector, err := metav1.LabelSelectorAsSelector(&h.Spec.Selector)
	return err == nil && selector.Matches(kubelabels.Set(machineLabels))
}

// allows reports whether the check, on its last pass, was raising and clearing requests.
func (h *healthCheck) allows() bool { return h.Status.Conditions.Get("RemediationAllowed").True() }

// unhealthy is the check's own count, which includes machines that are starting or deleting.
func (h *healthCheck) unhealthy() int { return h.Status.Expected - h.Status.Healthy }

// cannotRaise gives Cluster API's reason for failing to create requests. Only an old-style condition
// tells, and it is never set back, so it means something only while a request is missing.
func (h *healthCheck) cannotRaise() string {
	return slices.Concat(h.Status.Conditions, h.Status.Deprecated.V1beta1.Conditions).Get("ExternalRemediationRequestAvailable").Message
}

// healthLimit is how many machines may be unhealthy for a check to allow any repair.
type healthLimit struct {
	least int
	// most is nil if there is no upper limit.
	most *intstr.IntOrString
	// setting is the limit as its author wrote it.
	setting string
}

// limit prefers a range to a maximum, as Cluster API does.
func (h *healthCheck) limit() healthLimit {
	var least, most int32
	bounds := cmp.Or(h.Spec.Remediation.TriggerIf.InRange, h.Spec.OldInRange)
	if _, err := fmt.Sscanf(bounds, "[%d-%d]", &least, &most); err == nil {
		return healthLimit{int(least), new(intstr.FromInt32(most)), "unhealthyRange " + bounds}
	}
	if atMost := cmp.Or(h.Spec.Remediation.TriggerIf.AtMost, h.Spec.OldAtMost); atMost != nil {
		return healthLimit{most: atMost, setting: "maxUnhealthy " + atMost.String()}
	}
	return healthLimit{}
}

// mostOf resolves the upper limit for a group's size. A percentage rounds down, and one that cannot be read allows nothing.
func (l healthLimit) mostOf(total int) int {
	if l.most == nil {
		return total
	}
	most, _ := intstr.GetScaledValueFromIntOrPercent(l.most, total, false)
	return most
}

// forbids says why no repair is allowed with that many unhealthy, or is "".
func (l healthLimit) forbids(unhealthy, total int) string {
	count := fmt.Sprintf("%d of %d machines count as unhealthy, and Cluster API's health check", unhealthy, total)
	switch most := l.mostOf(total); {
	case unhealthy > most:
		return fmt.Sprintf("%s stops all repair above %d (%s).", count, most, l.setting)
	case unhealthy < l.least:
		return fmt.Sprintf("%s repairs nothing below %d (%s).", count, l.least, l.setting)
	}
	return ""
}
