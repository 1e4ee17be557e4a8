package faults

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/internal/form"
)

// request is what the harness itself knows of an operation that it asked for.
type request struct {
	vendor  vendor
	cluster fleet.Cluster
	group   string
	// allowed is when the harness did what lets it be sent: submitting a harmless plan, or approving any other.
	allowed time.Time
	// submitted and decided mean that Watchbill said so.
	submitted, decided bool
	// size is what the provider should count once it has succeeded; 0 if other changes make that uncertain.
	size int
}

// ask has the member plan and submit a change: a group grows or shrinks by one, or a database restarts.
func (r *run) ask() {
	v := pick(r.choice, vendors)
	cluster := pick(r.choice, slices.DeleteFunc(slices.Clone(r.clusters), func(c fleet.Cluster) bool { return c.Provider != v.Name || c.Team == "" }))
	quiet := time.Since(r.busy[cluster.ID]) > 10*pace
	if !quiet && r.choice.chance(0.9) {
		return
	}
	var offered fleet.Page[fleet.Action]
	r.refusals[v.Name] = r.app.call(r.member, http.MethodGet, "/clusters/"+cluster.ID+"/actions", nil, &offered)
	actions := slices.DeleteFunc(offered.Items, func(a fleet.Action) bool { return a.Unavailable != "" || !slices.Contains(v.actions, a.Name) })
	if len(actions) == 0 {
		return
	}
	action := pick(r.choice, actions)
	values, growth := r.resize(action, v.counter)
	req := &request{vendor: v, cluster: cluster, group: action.Group}
	if quiet && growth != 0 {
		before := v.size(r.simulators[v.Name], cluster, action.Group)
		if req.size = before + growth; before == 0 {
			r.t.Fatalf("the harness cannot count the members of %s %s", v.Name, cluster.Name)
		}
	}
	var plan fleet.Plan
	if err := r.post(r.member, "/plans", map[string]any{"action": action.ID, "values": values}, &plan); err != nil || len(plan.Steps) == 0 {
		r.refusals[v.Name] = err
		return
	}
	if drift := time.Until(plan.Created) - r.shift; r.shift.Abs() > time.Hour && drift.Abs() < time.Hour {
		r.count("plan under a shifted clock")
	}
	r.requests[plan.ID], r.followed[plan.ID] = req, true
	// Whatever the plan claims, only growth may go ahead without a second person.
	if growth > 0 && plan.Approvals == 0 {
		r.allow(req)
	}
	for range 1 + r.choice.below(2) {
		req.submitted = r.post(r.member, "/operations", map[string]any{"plan": plan.ID}, nil) == nil || req.submitted
	}
}

// resize fills in the form with one counter moved by one, if it has any.
func (r *run) resize(action fleet.Action, counter string) (values form.Values, growth int) {
	var root form.Field
	var counters []*form.Field
	_ = r.post(r.member, "/forms", map[string]any{"action": action.ID}, &root) // Without a form there is nothing to fill in.
	root.Walk(func(f *form.Field) bool {
		if _, isNumber := f.Current.(float64); isNumber && f.Name == counter && !f.Hidden {
			counters = append(counters, f)
		}
		return true
	})
	if len(counters) == 0 {
		return nil, 0
	}
	field := pick(r.choice, counters)
	size := int(field.Current.(float64))
	if growth = 1; size > 4 || (size > 2 && r.choice.chance(0.5)) {
		growth = -1
	}
	var value any = size + growth
	for _, name := range slices.Backward(strings.Split(field.Path, "/")[1:]) {
		value = form.Values{name: value}
	}
	return value.(form.Values), growth
}

// disturb notes that a cluster is changing, so that the size which another request should reach is no longer known.
func (r *run) disturb(clusterID string, but *request) {
	r.busy[clusterID] = time.Now()
	for _, req := range r.requests {
		if req != but && req.cluster.ID == clusterID {
			req.size = 0
		}
	}
}

func (r *run) allow(req *request) {
	if req.allowed.IsZero() {
		req.allowed = time.Now()
	}
	r.disturb(req.cluster.ID, req)
}

// observe looks at Watchbill as an admin would, decides on some of what waits, and checks what must hold at every moment.
// It gives the number of operations still open, if Watchbill answered.
func (r *run) observe() (open int, ok bool) {
	if clusters, err := list[fleet.Cluster](r, "/clusters?"); err == nil {
		for _, was := range r.clusters {
			if !slices.ContainsFunc(clusters, func(c fleet.Cluster) bool { return c.ID == was.ID }) {
				r.find(noClusterDropped, "%s %s", was.Provider, was.Name)
			}
		}
	}
	r.observeRepairs()
	unsettled, err := list[fleet.Operation](r, "/operations?state=open&")
	if err != nil {
		return 0, false
	}
	unknown, _ := list[fleet.Operation](r, "/operations?state=unknown&")
	seen := map[string]bool{}
	for _, op := range slices.Concat(unsettled, unknown) {
		if (op.Origin == fleet.FromRequest || op.Origin == fleet.FromRepair) && !seen[op.ID] {
			seen[op.ID], r.followed[op.ID] = true, true
			if r.attend(op); op.State.IsOpen() {
				open++
			}
		}
	}
	// Each is asked for by its id, because what was made under a shifted clock stays on top of the history.
	for id := range r.followed {
		if seen[id] {
			continue
		}
		var op fleet.Operation
		switch err := r.app.call(r.operator, http.MethodGet, "/operations/"+id, nil, &op); {
		case errors.Is(err, errNotFound):
			delete(r.followed, id)
		case err != nil:
			return 0, false
		default:
			if r.attend(op); op.State.IsOpen() {
				open++
			} else {
				delete(r.followed, id)
			}
		}
	}
	return open, true
}

func (r *run) attend(op fleet.Operation) {
	req, path, reason := r.requests[op.ID], "/operations/"+op.ID, map[string]any{"reason": "The harness says so."}
	if _, wasClosed := r.closed[op.ID]; !wasClosed && op.State != fleet.StatePendingApproval {
		r.busy[op.ClusterID] = time.Now()
		if !op.State.IsOpen() {
			r.closed[op.ID] = time.Now()
			r.checkReached(op, req)
		}
	}
	switch {
	case op.State == fleet.StatePendingApproval && req != nil && r.choice.chance(0.5):
		verb := "/reject"
		if r.choice.chance(0.85) {
			verb = "/approve"
			r.allow(req)
		}
		req.decided = r.post(r.operator, path+verb, reason, nil) == nil || req.decided
	case op.State == fleet.StateUnknown, op.State == fleet.StateRunning && op.Attention:
		reason["succeeded"] = false
		_ = r.post(r.operator, path+"/settle", reason, nil) // It is tried again while it stays so.
	}
}

// checkReached asks the provider, as soon as a success is seen, whether the group really has its new size.
func (r *run) checkReached(op fleet.Operation, req *request) {
	if op.State != fleet.StateSucceeded {
		return
	}
	r.count(op.Provider + " succeeded")
	if req != nil && req.size > 0 {
		r.count("size checked")
		if got := req.vendor.size(r.simulators[op.Provider], req.cluster, req.group); got != req.size {
			r.find(noFalseSuccess, "%s %q (%s): the provider has %d members, not %d", op.Provider, op.Title, op.ID, got, req.size)
		}
	}
}

func (r *run) observeRepairs() {
	repairs, _ := list[fleet.Repair](r, "/repairs?state=open&")
	running, inGroup := 0, map[string]int{}
	for _, repair := range repairs {
		if r.disturb(repair.ClusterID, nil); repair.IsApproved() && repair.Operation != "" {
			r.followed[repair.Operation] = true
		}
		switch {
		case repair.State == fleet.StateRunning:
			group := repair.ClusterName + " " + repair.Group
			if running, inGroup[group] = running+1, inGroup[group]+1; running > repairsAtOnce || inGroup[group] > 1 {
				r.find(noLimitPassed, "%d repairs run at once, %d of them in %s", running, inGroup[group], group)
			}
		case repair.State == fleet.StatePendingApproval && r.stormy.Load() && r.choice.chance(0.2):
			r.approve(repair)
		}
	}
}

// approve goes past any guardrail but the caps, and picks any remedy. Otherwise a few members that the mildest
// does not mend would stay held, and no more would be broken for the rest of the run.
func (r *run) approve(repair fleet.Repair) {
	path, decision := "/repairs/"+repair.ID, map[string]any{"reason": "The harness says so."}
	if len(repair.Blocks()) > 0 && r.post(r.operator, path+"/override", decision, nil) == nil {
		r.count("guardrail overridden")
	}
	if len(repair.Remedies) > 0 {
		decision["remedy"] = pick(r.choice, repair.Remedies).Action
	}
	if _, before := r.approvedRepairs[repair.ID]; !before {
		r.approvedRepairs[repair.ID] = time.Now()
	}
	if r.post(r.operator, path+"/approve", decision, nil) == nil {
		r.count("repair approved")
		r.count(repair.Provider + " repair approved")
	}
}
