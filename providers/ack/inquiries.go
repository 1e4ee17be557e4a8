package ack

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers"
)

// inquiry is ACK's question about one Node. It is a fault's private part, and an approval's goal.
type inquiry struct {
	Node, UID string
	Question  question
}

func (i inquiry) key() string { return i.UID + "/" + i.Question.Inquiring.Key }

// episode follows an inquiry from poll to poll. Labels alone do not say who answered
// once ACK has removed them, nor that it is asking a second time.
type episode struct {
	inquiry
	round             int
	answered, outside bool
	firstSeen         time.Time
}

// approvals holds when Watchbill last answered each open inquiry.
type approvals struct {
	mu   sync.Mutex
	sent map[string]time.Time
}

// note records an answer; the zero time forgets it.
func (a *approvals) note(i inquiry, at time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.sent == nil {
		a.sent = map[string]time.Time{}
	}
	a.sent[i.key()] = at
	if at.IsZero() {
		delete(a.sent, i.key())
	}
}

func (a *approvals) at(i inquiry) time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.sent[i.key()]
}

// trackFaults gives a fault for each node that ACK has asked about, until its repair is over.
func (p *provider) trackFaults(ctx context.Context, w *clusterState, seen *snapshot, started time.Time) (faults []fleet.Fault) {
	pools := map[string]pool{}
	for _, each := range seen.pools {
		pools[each.id()] = each
	}
	episodes := map[string]*episode{}
	for _, n := range seen.nodes {
		live := seen.kubeNodes[n.Name]
		if live == nil {
			continue
		}
		bound, _ := pools[n.Pool].boundPolicy(seen.policies)
		last := w.episodes[live.Metadata.UID]
		e := w.asking(last, live, live.questions(bound), started)
		if e == nil {
			e = p.answered(ctx, w, last, live, live.questions(bound))
		}
		if e != nil {
			episodes[e.UID] = e
			faults = append(faults, e.fault(seen.cluster.ID, pools[n.Pool], n, live))
		}
	}
	for uid, e := range w.episodes {
		if episodes[uid] == nil || episodes[uid].key() != e.key() {
			w.approvals.note(e.inquiry, time.Time{})
		}
	}
	w.episodes = episodes
	return faults
}

// asking gives the episode of a node that waits for an answer, or nil.
func (w *clusterState) asking(last *episode, live *kubeNode, questions []question, polled time.Time) *episode {
	i := slices.IndexFunc(questions, live.asks)
	if i < 0 {
		return nil
	}
	fresh := &episode{inquiry: inquiry{live.Metadata.Name, live.Metadata.UID, questions[i]}, firstSeen: polled}
	if last == nil || last.key() != fresh.key() {
		return fresh
	}
	if sent := w.approvals.at(last.inquiry); last.answered || !sent.IsZero() && sent.Before(polled) {
		w.approvals.note(last.inquiry, time.Time{})
		fresh.round = last.round + 1
		return fresh
	}
	return last
}

// answered gives the episode of a node whose repair has been let go ahead and is not over, or nil.
func (p *provider) answered(ctx context.Context, w *clusterState, last *episode, live *kubeNode, questions []question) *episode {
	underRepair := live.tainted() || len(live.faultConditions()) > 0
	if last == nil {
		i := slices.IndexFunc(questions, func(q question) bool { return live.has(q.Approved) })
		if i < 0 || !underRepair {
			return nil
		}
		return &episode{
			inquiry:  inquiry{live.Metadata.Name, live.Metadata.UID, questions[i]},
			answered: true,
			outside:  !live.approvedHere(questions[i]),
		}
	}
	if !last.answered {
		last.answered = true
		if w.approvals.at(last.inquiry).IsZero() && !live.approvedHere(last.Question) {
			// An outside approval is shown once even if the repair ended between two polls.
			last.outside = p.wentAhead(ctx, w, last.inquiry, live)
			if last.outside {
				return last
			}
			return nil
		}
	}
	if !underRepair {
		return nil
	}
	return last
}

// wentAhead tells an inquiry that someone approved from one that ACK withdrew.
func (p *provider) wentAhead(ctx context.Context, w *clusterState, i inquiry, live *kubeNode) bool {
	if live.has(i.Question.Approved) || i.Question == poolQuestion && live.tainted() {
		return true
	}
	events, _ := p.repairEvents(ctx, w.listed.ID, i.Node, w.polled) // Without events there is no sign of a repair.
	return slices.ContainsFunc(events, func(e repairEvent) bool { return e.Reason == "NodeRepairSucceed" || e.Reason == "NodeRepairFailed" })
}

func (e *episode) fault(clusterID string, p pool, n node, live *kubeNode) fleet.Fault {
	fault := fleet.Fault{
		Cluster: clusterID, Key: fmt.Sprintf("%s/%d", e.key(), e.round),
		Group: n.Pool, Member: n.key(), MemberUID: n.key(), MemberName: n.title(),
		Zone: live.zone(), Summary: "ACK has found a fault that the Node's conditions do not name.", Since: e.firstSeen.UTC(),
		Conditions: live.conditions(), ApprovedOutside: e.outside, Private: providers.JSON(e.inquiry),
		Remedies: []fleet.Remedy{{Action: actionApprove, Title: e.Question.title(), Consequences: e.Question.consequences(p)}},
	}
	if faultConditions := live.faultConditions(); len(faultConditions) > 0 {
		// A named fault says more than Ready, which only follows from it.
		cause := faultConditions[max(0, slices.IndexFunc(fault.Conditions, func(c fleet.Condition) bool { return c.Name != "Ready" }))]
		fault.Since = cmp.Or(faultConditions[0].LastTransitionTime, fault.Since)
		fault.Summary = strings.TrimSuffix(strings.TrimSuffix(conditionTitle(cause.Type)+": "+cause.Message, ": "), ".") + "."
	}
	return fault
}

func conditionTitle(name string) string {
	if slices.Contains(goodWhenTrue, name) {
		return "Not " + name
	}
	return name
}

func (n *kubeNode) conditions() (conditions []fleet.Condition) {
	for _, c := range n.faultConditions() {
		conditions = append(conditions, fleet.Condition{
			Name: c.Type, Health: fleet.Failed, Title: conditionTitle(c.Type), Message: c.Message, Since: c.LastTransitionTime,
		})
	}
	return conditions
}

// policySteps puts a policy's steps into words: what approving one lets ACK do, and what that costs.
var policySteps = map[string]struct {
	title, effect string
	severity      fleet.Severity
}{
	"": {
		"Let ACK drain and repair it",
		"ACK drains the node, then reboots it or has its hardware repaired. " +
			"It honours disruption budgets for 30 minutes, and then goes on regardless.",
		fleet.Warning,
	},
	"quarantinenode": {"Let ACK quarantine it", "ACK keeps new pods off the node, and goes on to the policy's next step.", fleet.Info},
	"evict":          {"Let ACK evict its pods", "ACK evicts the node's pods, and goes on to the policy's next step.", fleet.Warning},
	"repair": {
		"Let ACK repair it",
		"ACK restarts the failed services and, where the policy allows, reboots the node or has its hardware repaired.",
		fleet.Warning,
	},
	"unquarantinenode": {"Let ACK return it to service", "ACK lets pods onto the node again.", fleet.Info},
}

func (q question) title() string {
	return cmp.Or(policySteps[strings.ToLower(q.Step)].title, "Let ACK take the step "+q.Step)
}

func (q question) consequences(p pool) []fleet.Consequence {
	step := policySteps[strings.ToLower(q.Step)]
	list := []fleet.Consequence{{
		Severity: cmp.Or(step.severity, fleet.Warning), Text: cmp.Or(step.effect, "ACK takes the step "+q.Step+" of the pool's repair policy."),
	}}
	if p.kind() == "lingjun" {
		list = append(list, danger("A Lingjun hardware repair wipes the local disks, and the node has to be removed and added again afterwards."))
	} else if step.severity != fleet.Info {
		list = append(list, warning("Data on the node's local disks is lost if its hardware is replaced."))
	}
	return append(list, info("An approval cannot be taken back. Rejecting leaves the node as it is, "+
		"though ECS carries out maintenance that is due within 24 to 48 hours either way."))
}
