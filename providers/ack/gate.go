package ack

import (
	"cmp"
	"slices"
	"strings"

	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/model/fleet"
)

// The built-in policies. ACK reports one of them for every pool that has none bound, following restart_node.
const (
	policyWithReboots    = "r-repair-sys-comp-failure"
	policyWithoutReboots = "r-repair-sys-comp-failure-without-reboots"
)

// policy says which steps ACK takes for which faults, and before which of them it asks.
type policy struct {
	ID, Name string
	PoolType string `json:"resource_sub_type"`
	Rules    []policyRule
}

type policyRule struct {
	Incidents []struct{ Name string }
	Steps     []struct {
		Name         string
		Intervention struct {
			Enable    bool
			Inquiring label `json:"inquiring_label"`
			Approved  label `json:"approved_label"`
		}
	} `json:"repair_procedure"`
}

type label struct{ Key, Value string }

// question is one of the ways in which ACK asks for approval with a Node's labels.
type question struct {
	Inquiring, Approved label
	// Step is the policy's step that waits; empty for the pool's own approval_required.
	Step string
}

const (
	needsRepair = "alibabacloud.com/node-needrepair"
	poolLabel   = "alibabacloud.com/nodepool-id"
)

// poolQuestion is how approval_required asks. Deleting this label approves too.
var poolQuestion = question{Inquiring: label{needsRepair, "Inquiring"}, Approved: label{needsRepair, "Approved"}}

// stepLabelPrefixes begin the labels with which a policy's steps ask, unless it names others.
var stepLabelPrefixes = []string{"intervention.autorepair.node.k8s.aliyun.com/", "intervention.autorepair.hypernode.k8s.aliyun.com/"}

func isStepLabel(key string) bool {
	return slices.ContainsFunc(stepLabelPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

func defaultQuestion(key, step string) question {
	return question{Inquiring: label{key, "inquiring"}, Approved: label{key, "approved"}, Step: step}
}

func (r policyRule) questions() (questions []question) {
	for _, step := range r.Steps {
		if asks := step.Intervention; asks.Enable {
			q := defaultQuestion(stepLabelPrefixes[0]+strings.ToLower(step.Name), step.Name)
			questions = append(questions, question{cmp.Or(asks.Inquiring, q.Inquiring), cmp.Or(asks.Approved, q.Approved), step.Name})
		}
	}
	return questions
}

func (r policyRule) incidents() (names []string) {
	for _, incident := range r.Incidents {
		names = append(names, incident.Name)
	}
	return names
}

// questions merges steps that ask with the same labels, since a Node does not show which of them waits.
func (p policy) questions() (questions []question) {
	for _, rule := range p.Rules {
		for _, q := range rule.questions() {
			i := slices.IndexFunc(questions, func(other question) bool { return other.Inquiring == q.Inquiring })
			if i < 0 {
				questions = append(questions, q)
			} else if !slices.Contains(strings.Split(questions[i].Step, " or "), q.Step) {
				questions[i].Step += " or " + q.Step
			}
		}
	}
	return questions
}

// customPolicy is the ID of the policy bound to the pool, unless that is a built-in one.
func (p pool) customPolicy() string {
	if id := p.text(pathPolicy); id != policyWithReboots && id != policyWithoutReboots {
		return id
	}
	return ""
}

func (p pool) boundPolicy(policies []policy) (policy, bool) {
	i := slices.IndexFunc(policies, func(candidate policy) bool { return candidate.ID == p.customPolicy() })
	if i < 0 || p.customPolicy() == "" {
		return policy{}, false
	}
	return policies[i], true
}

func (p pool) rebootsUnasked() bool {
	if id := p.text(pathPolicy); id != "" {
		return id == policyWithReboots
	}
	return p.at(pathReboot) != false
}

// gate says who decides on the pool's repairs, and which faults ACK repairs without asking.
func (p pool) gate(policies []policy) fleet.Gate {
	gate := fleet.Gate{Key: p.id(), Group: p.id(), Mode: fleet.Unchecked, Note: "ACK does not repair this pool's nodes."}
	if !p.manages(pathAutoRepair) {
		return gate
	}
	gate.Mode = fleet.Automatic
	gate.MaxInFlight = cmp.Or(p.text(pathParallel), "1")
	gate.MaxUnhealthy = p.text(pathThreshold)
	if p.flag(pathApproval) {
		gate.Mode = fleet.Gated
	}
	bound, known := p.boundPolicy(policies)
	switch {
	case known:
		gate.Note = bound.summary()
		if len(bound.questions()) > 0 {
			gate.Mode = fleet.Gated
		}
	case p.customPolicy() != "":
		gate.Mode = fleet.Gated
		gate.Note = "ACK follows the repair policy " + p.customPolicy() + "."
		gate.Problem = "The pool's repair policy cannot be read, so only requests with ACK's default labels are seen. " +
			"The connection needs cs:ListAutoRepairPolicies."
	default:
		gate.Note = p.builtInSummary()
	}
	return gate
}

func (p pool) builtInSummary() string {
	hardware := "ACK drains and repairs a node with a hardware or GPU fault without asking."
	if p.flag(pathApproval) {
		hardware = "ACK asks before it repairs a hardware or GPU fault."
	}
	components := " For a fault of the kubelet, runtime, systemd, file system or clock, it restarts services without asking"
	if p.rebootsUnasked() {
		return hardware + components + ", and may drain and reboot the node."
	}
	return hardware + components + ", but does not reboot."
}

func (p policy) summary() string {
	var asked, unasked []string
	for _, rule := range p.Rules {
		if len(rule.questions()) > 0 {
			asked = append(asked, rule.incidents()...)
		} else {
			unasked = append(unasked, rule.incidents()...)
		}
	}
	text := "ACK follows the repair policy " + cmp.Or(p.Name, p.ID) + "."
	if len(asked) > 0 {
		var steps []string
		for _, q := range p.questions() {
			steps = append(steps, q.Step)
		}
		slices.Sort(steps)
		text += " For " + english.Some(asked) + " it asks before the step " + strings.Join(slices.Compact(steps), " or ") +
			", and takes the other steps without asking."
	}
	if len(unasked) > 0 {
		text += " It repairs " + english.Some(unasked) + " without asking."
	}
	return text
}
