package faults

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"example.com/watchbill/internal/fleet"
)

// The promises that a run checks.
const (
	noUnapprovedWrite = "no write without its approval"
	noWriteTwice      = "no write twice"
	nothingMissing    = "nothing missing"
	noFalseSuccess    = "no false success"
	noLimitPassed     = "no limit passed"
	noClusterDropped  = "no cluster dropped"
)

// permit is leave for one write: a step of an operation, between its approval and its end.
type permit struct {
	op        fleet.Operation
	signature string
	from, to  time.Time
	// required marks the last step of an operation that succeeded.
	required bool
}

// isMetBy reports whether another operation's write can have done what a lost restart of one instance asked for.
// Repairs wait for no other change, and a new, healthy pod is all that KubeBlocks Cloud shows of such a restart.
func (p permit) isMetBy(w write) bool {
	const underWay = 50 * pace
	database := "/clusters/" + p.op.ClusterName
	return p.op.Plan.Action.Target().Action == "restart-instance" && w.at.After(p.from.Add(-underWay)) && w.at.Before(p.to) &&
		(strings.HasSuffix(w.path, database+"/restart") || strings.HasSuffix(w.path, database+"/hscale"))
}

// audit holds the providers' records against history.
func (r *run) audit() {
	permits := r.permits()
	r.mu.Lock()
	writes := slices.DeleteFunc(slices.Clone(r.writes), write.isUpkeep)
	r.mu.Unlock()

	permitsOf, writesOf := make([][]int, len(writes)), make([][]int, len(permits))
	for i, w := range writes {
		signed := signature(w.provider, w.method, w.path, w.body)
		for j, p := range permits {
			if p.signature == signed && !w.at.Before(p.from) && !w.at.After(p.to) {
				permitsOf[i], writesOf[j] = append(permitsOf[i], j), append(writesOf[j], i)
			}
		}
		if len(permitsOf[i]) == 0 {
			r.find(noUnapprovedWrite, "%s %s %s %s at %s", w.provider, w.method, w.path, w.body, w.at.Format(time.StampMilli))
		}
		if w.isDraft() {
			permitsOf[i] = nil
		}
	}
	for _, i := range unmatched(permitsOf) {
		w, op := writes[i], permits[permitsOf[i][0]].op
		r.find(noWriteTwice, "%s %s %s %s at %s, for %q (%s, %s)", w.provider, w.method, w.path, w.body, w.at.Format(time.StampMilli), op.Title, op.ID, op.State)
	}
	for j, p := range permits {
		if !p.required {
			writesOf[j] = nil
		} else if len(writesOf[j]) == 0 && slices.ContainsFunc(writes, p.isMetBy) {
			r.count("instance restarted by another write")
		} else if len(writesOf[j]) == 0 {
			r.find(noFalseSuccess, "%q (%s) succeeded, but %s never arrived", p.op.Title, p.op.ID, p.signature)
		}
	}
	for _, j := range unmatched(writesOf) {
		r.find(noFalseSuccess, "%q (%s) succeeded on another operation's write", permits[j].op.Title, permits[j].op.ID)
	}
}

// unmatched gives each seeker one of its candidates to itself, and lists the seekers with candidates that are left over.
// Two operations can ask for the same write, so this is a matching and not a lookup.
func unmatched(candidates [][]int) (left []int) {
	holder := map[int]int{}
	var place func(seeker int, tried map[int]bool) bool
	place = func(seeker int, tried map[int]bool) bool {
		return slices.ContainsFunc(candidates[seeker], func(c int) bool {
			if tried[c] {
				return false
			}
			tried[c] = true
			if other, held := holder[c]; held && !place(other, tried) {
				return false
			}
			holder[c] = seeker
			return true
		})
	}
	for seeker := range candidates {
		if len(candidates[seeker]) > 0 && !place(seeker, map[int]bool{}) {
			left = append(left, seeker)
		}
	}
	return left
}

// permits reads the whole history, checks that it has all that Watchbill confirmed, and lists the writes that it allows.
func (r *run) permits() (permits []permit) {
	r.app.revive()
	history, err := list[fleet.Operation](r, "/operations?")
	check(r.t, err)
	kept := map[string]fleet.Operation{}
	for _, op := range history {
		if op.Origin == fleet.FromRequest || op.Origin == fleet.FromRepair {
			check(r.t, r.app.call(r.operator, http.MethodGet, "/operations/"+op.ID, nil, &op))
			kept[op.ID], permits = op, append(permits, r.permitsOf(op)...)
			r.count("ended " + string(op.State))
			r.count("operation from a " + string(op.Origin))
		}
	}
	for id, req := range r.requests {
		switch op, there := kept[id]; {
		case req.submitted && !there, req.decided && len(op.Decisions) != 1:
			r.find(nothingMissing, "history lacks the operation %s or its one decision, though Watchbill confirmed them", id)
		case op.State == fleet.StateRunning && req.size > 0:
			r.find(nothingMissing, "%s %q (%s) does not end though nothing else is going on: %s", op.Provider, op.Title, id, op.Progress.Message)
		case op.State == fleet.StateFailed && !strings.HasPrefix(op.Progress.Message, "Settled by"):
			r.t.Logf("failed: %s %q: %s", op.Provider, op.Title, op.Progress.Message)
		case op.State == fleet.StateOutdated:
			r.count(op.Provider + " outdated: " + op.Progress.Message)
		case op.State.IsOpen():
			r.t.Logf("still %s: %s %q: %s", op.State, op.Provider, op.Title, op.Progress.Message)
		}
	}
	return permits
}

func (r *run) permitsOf(op fleet.Operation) (permits []permit) {
	from := r.approvedRepairs[op.Repair]
	if req := r.requests[op.ID]; req != nil {
		from = req.allowed
	}
	if op.Plan == nil || from.IsZero() || op.State == fleet.StateRejected || op.State == fleet.StatePendingApproval {
		return nil
	}
	// A request can still be on its way when its sender is killed.
	to := time.Now()
	if closed, seen := r.closed[op.ID]; seen {
		to = closed.Add(10 * pace)
	}
	steps := op.Plan.Steps
	isRepair := op.Origin == fleet.FromRepair
	if len(steps) > 0 && (op.State == fleet.StateOutdated || (op.State == fleet.StateExpired && !isRepair)) {
		steps = steps[:len(steps)-1] // Both say that the change was not made.
	}
	if len(steps) > 0 && isRepair && op.State != fleet.StateSucceeded {
		steps = append(slices.Clip(steps), steps[len(steps)-1]) // Withdrawing an approval undoes its write with another.
	}
	for i, step := range steps {
		required := op.State == fleet.StateSucceeded && i == len(steps)-1
		permits = append(permits, permit{op, signature(op.Provider, step.Method, step.Path, string(step.Body)), from, to, required})
	}
	return permits
}
