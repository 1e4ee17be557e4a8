package repair

import (
	"slices"
	"strings"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/repairs"
	"example.com/watchbill/internal/model/revisions"
)

// snapshot is what a repair's revision holds: all that a decision on it rests on.
type snapshot struct {
	Acts     int                `json:"acts,omitempty"`
	Remedies string             `json:"remedies"`
	Attempts int                `json:"attempts,omitempty"`
	Holds    []repairs.HoldKind `json:"holds,omitempty"`
	// Unhealthy is the count that an override would accept, while that count holds the repair.
	Unhealthy int `json:"unhealthy,omitempty"`
}

func snapshotOf(r *repairs.Repair) snapshot {
	s := snapshot{Acts: r.LastAct.Number, Remedies: digest(r.Remedies), Attempts: r.Evidence.Attempts}
	for _, hold := range r.Blocks() {
		s.Holds = append(s.Holds, hold.Kind)
		if hold.Kind == repairs.HoldUnhealthy {
			s.Unhealthy = r.Evidence.CountedUnhealthy
		}
	}
	return s
}

// noteAct makes every earlier revision out of date. did completes a sentence that starts with the actor's name.
func (cs *clusterState) noteAct(r *repairs.Repair, by auth.Actor, did string) {
	r.LastAct = repairs.LastAction{Number: r.LastAct.Number + 1, By: by, At: cs.now, Summary: by.Name + " " + did + "."}
}

// checkRevision refuses a decision that was made from an earlier revision, and says what has changed since.
func checkRevision(r *repairs.Repair, revision string) error {
	now := snapshotOf(r)
	seen, err := revisions.Decode(revision, now)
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
		if !slices.Contains(seen.Holds, hold.Kind) || hold.Kind == repairs.HoldUnhealthy && seen.Unhealthy != now.Unhealthy {
			changes = append(changes, hold.Reason)
		}
	}
	isLifted := func(kind repairs.HoldKind) bool { return !slices.Contains(now.Holds, kind) }
	if r.Ended.IsZero() && slices.ContainsFunc(seen.Holds, isLifted) {
		changes = append(changes, "A guardrail that held it no longer does.")
	}
	if len(changes) == 0 {
		return nil
	}
	return apperr.Errorf(apperr.Conflict, "This repair has changed since you looked at it. %s", strings.Join(changes, " "))
}
