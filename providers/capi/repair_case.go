package capi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers/capi/manifests"
	"example.com/watchbill/providers/kube"
)

const (
	conditionChecked  = "HealthCheckSucceeded"
	conditionApproval = "OwnerRemediated"
	// conditionOurs is written together with an approval. The Machine's owner rewrites the approval's
	// own message, so only this tells Watchbill's from anyone else's.
	conditionOurs = manifests.Group + "/Approved"

	annotationRemediate       = "cluster.x-k8s.io/remediate-machine"
	annotationSkipRemediation = "cluster.x-k8s.io/skip-remediation"
	// annotationClearing marks a request that upkeep made. It is no evidence of anything.
	annotationClearing = manifests.Group + "/clearing"
)

// pressures are the Node conditions that a Machine's NodeHealthy sums up, beside Ready.
var pressures = []string{"MemoryPressure", "DiskPressure", "PIDPressure"}

// ward is a cluster with all that bears on its repairs, as read at one time.
type ward struct {
	*snapshot
	checks   []healthCheck
	requests []kube.Object
	now      time.Time
	// checked saves matching every Machine again for each of a large group's failures.
	checked map[*healthCheck][]*machine
}

// repairCase weighs the signals about one Machine. None of them alone proves that its node is
// unhealthy now: a request and a failed check both outlive a recovery, and both can be missing.
type repairCase struct {
	*machine
	ward *ward
	// checks are those that select the Machine, and gate the first of them that asks Watchbill.
	checks  []*healthCheck
	gate    *healthCheck
	request *kube.Metadata
}

func (w *ward) caseOf(m *machine) repairCase {
	c := repairCase{machine: m, ward: w}
	for i := range w.checks {
		if check := &w.checks[i]; check.selects(m.Metadata.Labels) {
			c.checks = append(c.checks, check)
			if c.gate == nil && check.mode() == fleet.Gated {
				c.gate = check
			}
		}
	}
	for i := range w.requests {
		// The request of an earlier Machine of this name waits for the garbage collector.
		request := &w.requests[i].Metadata
		if request.Name == m.Metadata.Name && slices.ContainsFunc(request.OwnerReferences, func(o kube.OwnerReference) bool { return o.UID == m.Metadata.UID }) {
			c.request = request
		}
	}
	return c
}

// checkedBy lists the Machines that a check counts.
func (w *ward) checkedBy(check *healthCheck) []*machine {
	if w.checked[check] == nil {
		for i := range w.machines {
			if m := &w.machines[i]; check.selects(m.Metadata.Labels) && !m.exempt() {
				w.checked[check] = append(w.checked[check], m)
			}
		}
	}
	return w.checked[check]
}

// exempt reports whether health checks pass the Machine by, which freezes its request and conditions.
func (m *machine) exempt() bool {
	return m.Metadata.Annotated(annotationSkipRemediation) || m.Metadata.Annotated(annotationPaused)
}

func (m *machine) flagged() bool { return m.conditions().Get(conditionChecked).False() }

func (m *machine) asked() bool { return m.Metadata.Annotated(annotationRemediate) }

func (m *machine) approved() bool { return m.conditions().Get(conditionApproval).False() }

func (m *machine) approvedHere() bool {
	ours := m.conditions().Get(conditionOurs)
	return m.approved() && ours.True() && ours.LastTransitionTime.Equal(m.conditions().Get(conditionApproval).LastTransitionTime)
}

func (m *machine) inPool() bool { return groupOf(m.Metadata.Labels).kind == machinePool }

func (m *machine) inControlPlane() bool { return groupOf(m.Metadata.Labels).kind == controlPlane }

// readiness is the state of the Machine's node. Releases before v1.9 have only its summary.
func (m *machine) readiness() kube.Condition {
	return cmp.Or(m.conditions().Get("NodeReady"), m.conditions().Get("NodeHealthy"))
}

func (m *machine) serving() bool { return !m.Metadata.Deleting() && m.readiness().True() }

// unseen reports that Cluster API could not look at the Machine's node, which says nothing about the node.
func (m *machine) unseen() bool {
	return slices.Contains([]string{"ConnectionDown", "InternalError"}, m.conditions().Get("NodeReady").Reason)
}

// symptom is something wrong with a Machine now.
type symptom struct {
	summary string
	since   time.Time
	// overdue means that it has lasted long enough for the check to fail the Machine.
	overdue bool
}

// symptom finds what the gate would fail the Machine for, without trusting the gate's last verdict.
func (c repairCase) symptom() (symptom, bool) {
	conditions := c.conditions()
	ready, healthy, verdict := conditions.Get("NodeReady"), conditions.Get("NodeHealthy"), conditions.Get(conditionChecked)
	lasted := func(summary string, found kube.Condition, rule healthRule) (symptom, bool) {
		return symptom{summary, found.LastTransitionTime, c.ward.now.Sub(found.LastTransitionTime) > rule.timeout()}, true
	}
	switch {
	case c.Status.NodeRef.Name == "" && !c.asked():
		return symptom{summary: "Its node never joined the cluster.", since: c.Metadata.CreationTimestamp}, true
	case ready.Reason == "NodeDeleted":
		return symptom{"Its node was removed from the cluster.", ready.LastTransitionTime, true}, true
	}
	opaque := ready.Type == "" && !healthy.True()
	for _, rule := range c.gate.nodeRules() {
		switch {
		case rule.Type == "Ready":
			if ready.Status == rule.Status && c.Status.NodeRef.Name != "" {
				return lasted(describeReadiness(ready), ready, rule)
			}
		case slices.Contains(pressures, rule.Type):
			if !healthy.True() && strings.Contains(healthy.Message, "Node."+rule.Type) {
				return symptom{summary: "Its node reports " + rule.Type + ".", since: healthy.LastTransitionTime}, true
			}
		default:
			opaque = true
		}
	}
	for _, rule := range c.gate.machineRules() {
		if found := conditions.Get(rule.Type); found.Status == rule.Status {
			return lasted(fmt.Sprintf("Its condition %s is %s.", rule.Type, rule.Status), found, rule)
		}
	}
	if c.asked() {
		return symptom{"Someone asked for it to be replaced.", verdict.LastTransitionTime, true}, true
	}
	// Other Node conditions do not show on the Machine. The verdict is current while the check is
	// stopped; while it runs, only for as long as it keeps a request of its own.
	if opaque && c.flagged() && (!c.gate.allows() || c.raised()) {
		return symptom{summary: plainMessage(verdict.Message) + ".", since: verdict.LastTransitionTime}, true
	}
	return symptom{}, false
}

func describeReadiness(ready kube.Condition) string {
	summary := "Its node is not ready"
	if !ready.False() {
		summary = "Its node has stopped reporting"
	}
	return sentence(summary, strings.TrimPrefix(plainMessage(ready.Message), "Node.Ready: "))
}

// raised reports whether the health check itself has a request out for the Machine.
func (c repairCase) raised() bool {
	return c.request != nil && !c.request.Annotated(annotationClearing)
}

// confirmed reports whether the health check has done its part, so that an approval would be acted on.
func (c repairCase) confirmed() bool { return c.flagged() && c.raised() }

// ailment returns the symptom of a Machine that needs repair now.
func (c repairCase) ailment() (symptom, bool) {
	if c.gate == nil || c.exempt() || c.unseen() || c.ward.cluster.unreachable() || c.ward.cluster.Metadata.Deleting() {
		return symptom{}, false
	}
	found, has := c.symptom()
	return found, has && (c.flagged() || found.overdue) && (!c.Metadata.Deleting() || c.approved())
}

// hold says why the Machine may not be repaired now, or is "". Cluster API applies none of its limits
// to an approval, so this is the only place where they hold.
func (c repairCase) hold() string {
	switch {
	case c.ward.cluster.unreachable() || c.unseen():
		return "Cluster API cannot reach the cluster, so the health of its nodes is unknown."
	case c.ward.cluster.Metadata.Deleting():
		return "The cluster is being deleted."
	case c.ward.cluster.paused():
		return "The cluster is paused."
	case c.exempt():
		return "The machine is paused, or marked to be left out of repairs."
	case c.inControlPlane() && len(c.peers()) == 0:
		return "A control plane of one machine cannot be repaired: removing it would lose the cluster's state."
	case !c.inPool() && !slices.ContainsFunc(c.Metadata.OwnerReferences, func(o kube.OwnerReference) bool { return o.Controller }):
		return "The machine has no owner that would replace it."
	}
	for _, check := range c.checks {
		if check.Metadata.Annotated(annotationPaused) {
			return "Its health check is paused."
		}
		// The check's own count can be a pass behind, and leaves out a machine that is only now being asked for.
		checked := c.ward.checkedBy(check)
		unwell := slices.DeleteFunc(slices.Clone(checked), func(m *machine) bool { return m != c.machine && m.serving() && !m.asked() })
		if reason := check.limit().forbids(max(check.unhealthy(), len(unwell)), len(checked)); reason != "" {
			return reason
		}
		if !check.allows() {
			return "Cluster API's health check is not allowing repairs at the moment."
		}
	}
	return ""
}

// unconfirmed says why a failing Machine has no request that could be approved.
func (c repairCase) unconfirmed() string {
	if reason := c.gate.cannotRaise(); reason != "" && !c.raised() {
		return "Cluster API's health check could not raise its request: " + reason
	}
	return "Cluster API's health check has yet to confirm the failure."
}

// peers lists the other Machines of the Machine's group.
func (c repairCase) peers() []*machine {
	return slices.DeleteFunc(c.ward.machinesOf(groupOf(c.Metadata.Labels)), func(m *machine) bool { return m == c.machine })
}

func (c repairCase) fault() (fleet.Fault, bool) {
	found, ill := c.ailment()
	if !ill {
		return fleet.Fault{}, false
	}
	member := memberRecord(c.machine)
	fault := fleet.Fault{
		Cluster: member.Cluster, Key: member.UID, Group: member.Group, Zone: member.Zone,
		Member: member.Key, MemberUID: member.UID, MemberName: member.Name,
		Summary: found.summary, Since: found.since, Conditions: member.Conditions,
		Remedies:        []fleet.Remedy{{Action: actionRepair, Title: "Replace the machine", Consequences: c.consequences()}},
		ApprovedOutside: c.approved() && !c.approvedHere(),
	}
	if !c.Metadata.Deleting() {
		if fault.Hold = c.hold(); !c.confirmed() {
			fault.Hold = cmp.Or(fault.Hold, c.unconfirmed())
		}
	}
	return fault, true
}

func (c repairCase) consequences() []fleet.Consequence {
	how := info("Cluster API drains its node, deletes the machine and then creates a new one. Until that is ready, the group is one short.")
	if c.inPool() {
		how = info("The machine is drained and deleted, which cannot be withdrawn. Its pool's provider then starts a new one.")
	} else if c.inControlPlane() {
		how = warning("The control plane replaces the machine itself, and refuses if that could lose quorum. Watchbill never deletes it.")
	}
	return []fleet.Consequence{
		how,
		warning("Whatever is stored only on this machine is lost: local volumes, emptyDir data and its logs."),
		info("Disruption budgets are respected, so one can hold up the drain."),
	}
}
