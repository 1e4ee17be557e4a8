package sim

import (
	"cmp"
	"net/http"
	"slices"
	"time"
)

// FaultKind says what is wrong with a node, which decides how ACK repairs it.
type FaultKind string

const (
	// InstanceFault is broken hardware. The Node stays Ready, and approval_required holds the repair.
	InstanceFault FaultKind = "NvidiaXID48Error"
	// ComponentFault is a dead runtime. The Node turns NotReady, and only a bound policy holds the repair.
	ComponentFault FaultKind = "RuntimeOffline"
)

const needsRepair = "alibabacloud.com/node-needrepair"

// incident is a node's fault and how far its repair has come.
type incident struct {
	Kind  FaultKind
	Since time.Time
	// Incurable makes the repair fail.
	Incurable bool
	// Steps are those left of the procedure, once the repair has begun.
	Steps                 []repairStep
	Begun, Asked, GivenUp bool
}

type repairStep struct {
	Name               string
	Inquiring, Approve label
}

type label struct{ Key, Value string }

type nodeEvent struct {
	Node, Reason, Message string
	Time                  time.Time
}

func (c *cluster) policy(id string) object {
	for _, p := range c.Policies {
		if p["id"] == id {
			return p
		}
	}
	return nil
}

// procedure gives the steps that the pool takes for a kind of fault.
func procedure(c *cluster, p *pool, kind FaultKind) []repairStep {
	for _, rule := range objects(c.policy(text(p.Config, policyIDPath)), "rules") {
		if slices.ContainsFunc(objects(rule, "incidents"), func(i object) bool { return text(i, "name") == string(kind) }) {
			return policySteps(rule)
		}
	}
	if kind == ComponentFault {
		return []repairStep{{Name: "Repair"}}
	}
	evict := repairStep{Name: "Evict"}
	if flag(p.Config, "management.auto_repair_policy.approval_required") {
		evict.Inquiring = label{needsRepair, "Inquiring"}
		evict.Approve = label{needsRepair, "Approved"}
	}
	return []repairStep{{Name: "QuarantineNode"}, evict, {Name: "Repair"}, {Name: "UnquarantineNode"}}
}

func policySteps(rule object) []repairStep {
	var steps []repairStep
	for _, in := range objects(rule, "repair_procedure") {
		step := repairStep{Name: text(in, "name")}
		if flag(in, "intervention.enable") {
			step.Inquiring = label{text(in, "intervention.inquiring_label.key"), text(in, "intervention.inquiring_label.value")}
			step.Approve = label{text(in, "intervention.approved_label.key"), text(in, "intervention.approved_label.value")}
		}
		steps = append(steps, step)
	}
	return steps
}

// stepRepairs plays ACK's self-healing for one pool, and reports whether anything moved.
func (s *Server) stepRepairs(c *cluster, p *pool) (moved bool) {
	if !repairsItself(p.Config) {
		return false
	}
	var faulty []*node
	active, stopped := 0, false
	for _, n := range p.Nodes {
		if i := n.Incident; i != nil {
			faulty = append(faulty, n)
			stopped = stopped || i.GivenUp
			if i.Begun && !n.awaitsApproval() {
				active++
			}
		}
	}
	parallel, _ := parseLimit(text(p.Config, parallelPath))
	threshold, _ := parseLimit(text(p.Config, thresholdPath))
	for _, n := range faulty {
		switch i := n.Incident; {
		case i.GivenUp:
		case i.Begun:
			moved = stepRepair(c, n) || moved
		case !stopped && len(faulty) <= threshold.nodes(len(p.Nodes)) && active < parallel.nodes(len(p.Nodes)):
			i.Begun = true
			i.Steps = procedure(c, p, i.Kind)
			moved = true
			active++
			c.logNode(n, "NodeRepairStart", "Repair started for "+string(i.Kind))
		}
	}
	return moved
}

// awaitsApproval tells whether the next step has asked and has had no answer.
func (n *node) awaitsApproval() bool {
	if !n.Incident.Asked {
		return false
	}
	step := n.Incident.Steps[0]
	if _, present := n.Labels[step.Inquiring.Key]; !present && step.Inquiring.Key == needsRepair {
		return false // Deleting this label approves too.
	}
	return n.Labels[step.Approve.Key] != step.Approve.Value
}

func stepRepair(c *cluster, n *node) (moved bool) {
	i := n.Incident
	if n.awaitsApproval() {
		return false
	}
	n.Revision++
	if len(i.Steps) == 0 {
		c.logNode(n, "NodeRepairSucceed", "The node was repaired")
		n.heal()
		return true
	}
	step := i.Steps[0]
	if step.Inquiring.Key != "" && !i.Asked {
		n.setLabel(step.Inquiring.Key, step.Inquiring.Value, "ack")
		i.Asked = true
		return true
	}
	i.Steps = i.Steps[1:]
	i.Asked = false
	if step.Inquiring.Key != needsRepair {
		n.setLabel(step.Inquiring.Key, "", "")
		n.setLabel(step.Approve.Key, "", "")
	}
	n.Tainted = n.Tainted || step.Name == "QuarantineNode"
	c.logNode(n, "NodeRepairAction", step.Name)
	if step.Name == "Repair" && i.Incurable {
		i.GivenUp = true
		c.logNode(n, "NodeRepairFailed", "The fault remains after the repair")
	}
	return true
}

func (n *node) heal() {
	if n.Incident != nil {
		for _, step := range n.Incident.Steps {
			n.setLabel(step.Inquiring.Key, "", "")
		}
	}
	n.setLabel(needsRepair, "", "")
	n.Incident = nil
	n.Tainted = false
	n.Revision++
}

func (c *cluster) logNode(n *node, reason, message string) {
	c.NodeEvents = appendBounded(c.NodeEvents, nodeEvent{Node: n.Name, Reason: reason, Message: message, Time: time.Now()})
}

func (s *Server) listPolicies(c *call) (any, *refusal) {
	if c.cluster.Spec == "ack.standard" {
		return nil, serviceError(http.StatusBadRequest, "UnsupportedClusterSpec", "Repair policies need a Pro cluster.")
	}
	return object{"items": append([]object{}, c.cluster.Policies...)}, nil
}

func (s *Server) createPolicy(c *call) (any, *refusal) {
	if text(c.body, "name") == "" || len(list(c.body, "rules")) == 0 {
		return nil, invalid("a policy needs a name and rules")
	}
	return object{"policy_id": s.addPolicy(c.cluster, c.body)}, nil
}

func (s *Server) addPolicy(c *cluster, policy object) string {
	policy["id"], policy["resource_sub_type"] = s.account.newID("r-", 10), cmp.Or(text(policy, "resource_sub_type"), "ess")
	c.Policies = append(c.Policies, policy)
	return text(policy, "id")
}
