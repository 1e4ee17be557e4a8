package repair

import (
	"slices"
	"strings"

	"example.com/watchbill/internal/fleet"
)

// snapshot is what a repair's revision holds: all that a decision on it rests on.
type snapshot struct {
	Acts     int              `json:"acts,omitempty"`
	Remedies string           `json:"remedies"`
	Attempts int              `json:"attempts,omitempty"`
	Holds    []fleet.HoldKind `json:"holds,omitempty"`
	// Unhealthy is the count that an override would accept, while that count holds the repair.
	Unhealthy int `json:"unhealthy,omitempty"`
}

func snapshotOf(r *fleet.Repair) snapshot {
	s := snapshot{Acts: r.LastAct.Number, Remedies: digest(r.Remedies), Attempts: r.Evidence.Attempts}
	for _, hold := range r.Blocks() {
		s.Holds = append(s.Holds, hold.Kind)
		if hold.Kind == fleet.HoldUnhealthy {
			s.Unhealthy = r.Evidence.CountedUnhealthy
		}
	}
	return s
}

// noteAct makes every earlier revision out of date. did completes a sentence that starts with the actor's name.
func (w *ward) noteAct(r *fleet.Repair, by fleet.Actor, did string) {
	r.LastAct = fleet.RepairAct{Number: r.LastAct.Number + 1, By: by, At: w.now, Summary: by.Name + " " + did + "."}
}

// checkRevision refuses a decision that was made from an earlier revision, and says what has changed since.
func checkRevision(r *fleet.Repair, revision string) error {
	now := snapshotOf(r)
	seen, err := fleet.DecodeRevision(revision, now)
	if err != nil {
		return err
	}
	var changes []string
	if seen.Acts != now.Acts {
		changes = append(changes, r.LastAct.Summary)
	}
	if seen.Attempts != now.Attempts {
		changes = append(changes, "Another attempt to repair it has been made.")
	}
	if seen.Remedies != now.Remedies {
		changes = append(changes, "What approving would do is no longer the same.")
	}
	for _, hold := range r.Blocks() {
		if !slices.Contains(seen.Holds, hold.Kind) || hold.Kind == fleet.HoldUnhealthy && seen.Unhealthy != now.Unhealthy {
			changes = append(changes, hold.Reason)
		}
	}
	isLifted := func(kind fleet.HoldKind) bool { return !slices.Contains(now.Holds, kind) }
	if r.Ended.IsZero() && slices.ContainsFunc(seen.Holds, isLifted) {
		changes = append(changes, "A guardrail that held it no longer does.")
	}
	if len(changes) == 0 {
		return nil
	}
	return fleet.Errorf(fleet.Conflict, "This repair has changed since you looked at it. %s", strings.Join(changes, " "))
}
