package ack_test

import (
	"strings"
	"testing"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/ack/sim"
	pt "example.com/watchbill/providers/providertest"
)

const poolSwitchLabel = "alibabacloud.com/node-needrepair"

// flows are ACK's two ways of asking.
var flows = map[string]struct {
	pool                     string
	kind                     sim.FaultKind
	key, inquiring, approved string
}{
	"the pool's switch": {"gpu-inference", sim.InstanceFault, poolSwitchLabel, "Inquiring", "Approved"},
	"a bound policy":    {"services", sim.ComponentFault, sim.PolicyLabel, "inquiring", "approved"},
}

func noFaults(d *fleet.Detail) bool { return len(d.Faults) == 0 }

// polled waits for a poll that begins after the call.
func (w fixture) polled() {
	for _, state := range []string{"updating", "running"} {
		check(w.T, w.sim.SetState(home, state, "active"))
		w.Cluster(home, func(d *fleet.Detail) bool { return d.Phase == state })
	}
}

func TestApprovalLetsTheRepairGoAhead(t *testing.T) {
	t.Parallel()
	for name, flow := range flows {
		t.Run(name, withFakeClock(func(t *testing.T) {
			w := open(t, manual)
			fault := w.raise(flow.pool, flow.kind)
			member := w.member(flow.pool, 0)
			namesItsKind := strings.HasPrefix(fault.Summary, string(flow.kind)+": ")
			if !namesItsKind || fault.MemberUID != member.UID || fault.Zone == "" || fault.Since.IsZero() {
				t.Errorf("the fault lacks evidence: %+v", fault)
			}
			w.Cluster(home, pt.Is(fleet.Degraded))
			if writes := w.sim.Writes(); len(writes) > 0 {
				t.Errorf("waiting wrote %v", writes)
			}

			op := w.Start(w.Plan(approve(fault))).Until(func(ops.Progress) bool { return w.applied("PatchNode") > 0 })
			pointer := "/metadata/labels/" + strings.ReplaceAll(flow.key, "/", "~1")
			want := `{"op":"test","path":"` + pointer + `","value":"` + flow.inquiring + `"},` +
				`{"op":"replace","path":"` + pointer + `","value":"` + flow.approved + `"}]`
			patch := w.sim.Writes()[0].Body
			if !strings.HasPrefix(patch, `[{"op":"test","path":"/metadata/uid"`) || !strings.HasSuffix(patch, want) {
				t.Errorf("sent %s", patch)
			}
			for _, look := range []func(){w.polled, w.Restart} {
				look()
				if during := w.awaitFault(anyFault); during.ApprovedOutside || during.Key != fault.Key {
					t.Errorf("during the repair the fault is %+v", during)
				}
			}
			if op.Advance().State != ops.StateRunning {
				t.Errorf("ended before the node was healthy: %+v", op.Progress)
			}
			w.sim.Settle()
			ended(t, op.Finish(), ops.StateSucceeded, "healthy again")
			w.Cluster(home, noFaults, pt.Is(fleet.Healthy))
		}))
	}
}

func TestAnApprovalFromOutsideIsReported(t *testing.T) {
	t.Parallel()
	outside := func(f fleet.Fault) bool { return f.ApprovedOutside }
	for name, flow := range flows {
		t.Run(name, withFakeClock(func(t *testing.T) {
			w := open(t, manual)
			fault := w.raise(flow.pool, flow.kind)
			check(t, w.sim.LabelNode(home, fault.MemberName, flow.key, flow.approved))
			w.awaitFault(outside)
			w.Restart()
			w.awaitFault(outside)
			if _, err := w.TryPlan(approve(fault)); apperr.CodeOf(err) != apperr.Conflict {
				t.Errorf("approving it again: %v", err)
			}
		}))
	}
	t.Run("by deleting the label", withFakeClock(func(t *testing.T) {
		w := open(t, manual)
		check(t, w.sim.LabelNode(home, w.raise("gpu-inference", sim.InstanceFault).MemberName, poolSwitchLabel, ""))
		w.awaitFault(outside)
	}))
	t.Run("with the repair over before the next poll", withFakeClock(func(t *testing.T) {
		w := open(t, manual)
		fault := w.raise("services", sim.ComponentFault)
		check(t, w.sim.SetPrivate(home, true))
		w.Cluster(home, func(d *fleet.Detail) bool { return d.Unreachable })
		check(t, w.sim.LabelNode(home, fault.MemberName, sim.PolicyLabel, "approved"))
		w.sim.Settle()
		check(t, w.sim.SetPrivate(home, false))
		w.awaitFault(outside)
		w.Cluster(home, noFaults)
	}))
}

func TestANodeThatRecoversIsLeftAlone(t *testing.T) {
	t.Parallel()
	w := open(t, manual)
	fault := w.raise("gpu-inference", sim.InstanceFault)
	plan := w.Plan(approve(fault))
	check(t, w.sim.HealNode(home, fault.MemberName))
	w.Cluster(home, func(d *fleet.Detail) bool {
		if len(d.Faults) > 0 && d.Faults[0].ApprovedOutside {
			t.Fatal("a recovery is taken for an approval")
		}
		return noFaults(d)
	})
	// Even past the check before sending, the patch's own test stops it.
	err := w.Provider.Send(t.Context(), providers.Job{Plan: &plan.Plan, Run: &ops.Run{}}, plan.Steps[0])
	if err == nil || !strings.Contains(err.Error(), "no longer asking") || w.applied("PatchNode") > 0 {
		t.Errorf("a stale approval gave %v after %v", err, w.sim.Writes())
	}
}

func TestAFailedRepairSaysSo(t *testing.T) {
	t.Parallel()
	w := open(t, automatic)
	check(t, w.sim.BreakNode(home, w.member("gpu-inference", 0).Name, sim.InstanceFault, true))
	ended(t, w.Finish(w.Plan(approve(w.awaitFault(anyFault)))), ops.StateFailed, "starts no other repair")
}

func TestAPolicyWithItsOwnLabelsMayAskTwice(t *testing.T) {
	t.Parallel()
	ask := func(step, inquiring, approved string) string {
		return `{"name": "` + step + `", "intervention": {"enable": true, "type": "label",
			"inquiring_label": {"key": "` + inquiring + `", "value": "may-i"},
			"approved_label": {"key": "` + approved + `", "value": "yes"}}}`
	}
	for name, second := range map[string]string{
		"with the same label": ask("Repair", "example.com/incident", "example.com/incident"),
		"with two others":     ask("Repair", "example.com/question", "example.com/answer"),
	} {
		t.Run(name, withFakeClock(func(t *testing.T) {
			w := open(t, automatic)
			id := must[string](t)(w.sim.AddPolicy(home, `{"name": "twice", "rules": [{"incidents": [{"name": "RuntimeOffline"}],
				"repair_procedure": [`+ask("Evict", "example.com/incident", "example.com/incident")+`, `+second+`]}]}`))
			check(t, w.sim.EditPool(home, "services", object(t, `{"management": {"auto_repair_policy": {"auto_repair_policy_id": "`+id+`"}}}`)))
			first := w.raise("services", sim.ComponentFault)
			ended(t, w.Finish(w.Plan(approve(first))), ops.StateSucceeded, "asks before the next")
			next := w.awaitFault(func(f fleet.Fault) bool { return f.Key != first.Key })
			if !strings.Contains(strings.ToLower(first.Remedies[0].Title), "evict") ||
				!strings.Contains(strings.ToLower(next.Remedies[0].Title), "repair") {
				t.Errorf("asked %q and then %q", first.Remedies[0].Title, next.Remedies[0].Title)
			}
			if _, err := w.TryPlan(approve(first)); apperr.CodeOf(err) != apperr.Conflict {
				t.Errorf("the first approval also answers the second question: %v", err)
			}
			ended(t, w.Finish(w.Plan(approve(next))), ops.StateSucceeded, "healthy again")
		}))
	}
}

func TestAnUnreachableClusterSaysSoInsteadOfLookingEmpty(t *testing.T) {
	t.Parallel()
	for cause, cutOff := range map[string]func(*sim.Server){
		"cannot be reached": func(s *sim.Server) { check(t, s.SetPrivate(home, true)) },
		"lacks cs:DescribeClusterUserKubeconfig": func(s *sim.Server) {
			s.Inject(sim.OnCalls("DescribeClusterUserKubeconfig", sim.Forbidden, 0))
			check(t, s.SetPrivate(home, true))
		},
	} {
		w := open(t, manual)
		fault := w.raise("gpu-inference", sim.InstanceFault)
		cutOff(w.sim)
		cut := w.Cluster(home, noFaults, func(d *fleet.Detail) bool { return strings.Contains(gateOf(d, "gpu-inference").Problem, cause) })
		if !cut.Unreachable || len(cut.Members) != 14 || gateOf(cut, "batch-spot").Problem != "" {
			t.Errorf("cut off: %+v", cut)
		}
		w.sim.ClearFaults()
		check(t, w.sim.SetPrivate(home, false))
		w.awaitFault(func(f fleet.Fault) bool { return f.Key == fault.Key })
	}
}

func TestGatesSayWhatACKRepairsWithoutAsking(t *testing.T) {
	t.Parallel()
	w := open(t, manual)
	cluster := w.Cluster(home)
	for pool, want := range map[string]fleet.Gate{
		"default-nodepool": {Mode: fleet.Unchecked, Note: "does not repair"},
		"gpu-inference": {
			Mode: fleet.Gated, MaxInFlight: "1", MaxUnhealthy: "50%",
			Note: "restarts services without asking, but does not reboot",
		},
		"services":   {Mode: fleet.Gated, MaxInFlight: "1", MaxUnhealthy: "40%", Note: "asks before the step Repair"},
		"batch-spot": {Mode: fleet.Automatic, MaxInFlight: "1", MaxUnhealthy: "100%", Note: "may drain and reboot"},
	} {
		got := gateOf(cluster, pool)
		sameLimits := got.MaxInFlight == want.MaxInFlight && got.MaxUnhealthy == want.MaxUnhealthy
		if got.Mode != want.Mode || !sameLimits || !strings.Contains(got.Note, want.Note) {
			t.Errorf("%s: %+v, want %+v", pool, got, want)
		}
	}
}

func TestDefaultLabelsAreSeenWhenPoliciesCannotBeListed(t *testing.T) {
	t.Parallel()
	w := open(t, automatic)
	w.sim.Inject(sim.OnCalls("ListAutoRepairPolicies", sim.Forbidden, 0))
	w.Cluster(home, func(d *fleet.Detail) bool { return strings.Contains(gateOf(d, "services").Problem, "default labels") })
	w.Apply(approve(w.raise("services", sim.ComponentFault)))
}

func TestAPersonCanAskForOneNodesRepair(t *testing.T) {
	t.Parallel()
	w := open(t, automatic)
	member := w.member("default-nodepool", 1)
	check(t, w.sim.BreakNode(home, member.Name, sim.ComponentFault, false))
	ask := pt.Ask{Name: "repair", Cluster: home, Group: member.Group, Member: member.Key}
	if action, _ := w.Action(ask); !action.Repair {
		t.Errorf("it does not go through the queue: %+v", action)
	}
	plan := w.Plan(ask)
	w.sends(plan, `{"nodes": `+list(member.Name)+`}`)
	ended(t, w.Finish(plan), ops.StateSucceeded, "")
}
