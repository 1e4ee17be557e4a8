package change

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/providers"
	"example.com/watchbill/store"
)

// partsOf lists a roll-out's plans, or the plan itself.
func partsOf(plan *fleet.Plan) (parts []*fleet.Plan) {
	for i := range plan.Parts {
		parts = append(parts, &plan.Parts[i])
	}
	if parts == nil {
		return []*fleet.Plan{plan}
	}
	return parts
}

// rollout is a parent operation with the operations of its parts. A part gets its operation
// when its turn comes, under the id of its plan, so that none is started twice.
type rollout struct {
	parent *fleet.Operation
	// parts are in the plan's order. One whose turn has not come has no ID.
	parts []fleet.Operation
}

func readRollout(ctx context.Context, q store.Queries, parent *fleet.Operation) (rollout, error) {
	var ids []string
	for _, plan := range parent.Plan.Parts {
		ids = append(ids, plan.ID)
	}
	found, err := q.OperationsByID(ctx, ids)
	r := rollout{parent: parent}
	for _, id := range ids {
		r.parts = append(r.parts, found[id])
	}
	return r, err
}

// advanceRollout brings a roll-out in line with its parts. It is called whenever one of them changes.
func (s *Service) advanceRollout(ctx context.Context, id string) error {
	_, err := s.update(ctx, fleet.Everything, id, func(tx *store.Tx, parent *fleet.Operation) error {
		if !parent.State.IsOpen() {
			return errNoNews
		}
		before := fingerprint(parent)
		if err := reconcileRollout(ctx, tx, parent); err != nil {
			return err
		}
		if fingerprint(parent) == before {
			return errNoNews
		}
		return nil
	})
	if errors.Is(err, errNoNews) {
		return nil
	}
	return err
}

// reconcileRollout starts the next batch, or stops what has not started, and then records how the parts stand.
func reconcileRollout(ctx context.Context, tx *store.Tx, parent *fleet.Operation) error {
	r, err := readRollout(ctx, tx.Queries, parent)
	if err != nil {
		return err
	}
	if why := r.whyStopped(); why != "" {
		err = r.cancelUnstarted(ctx, tx, why)
	} else {
		err = r.startBatch(ctx, tx)
	}
	if err != nil {
		return err
	}
	r.summarise(tx.Now)
	switch {
	case slices.ContainsFunc(r.parts, isOpen):
		return nil
	case parent.CancelledBy != nil && parent.Progress.Done < len(r.parts):
		return conclude(ctx, tx, parent, fleet.StateCancelled, parent.Progress.Message)
	case r.failure() != nil:
		return conclude(ctx, tx, parent, fleet.StateFailed, parent.Progress.Message)
	}
	return conclude(ctx, tx, parent, fleet.StateSucceeded, parent.Progress.Message)
}

func isOpen(op fleet.Operation) bool { return op.State.IsOpen() }

// failure is the part that stopped the roll-out, if one has. Those that were cancelled because of it come last.
func (r rollout) failure() (failed *fleet.Operation) {
	for i, part := range r.parts {
		switch {
		case part.ID == "", part.State.IsOpen(), part.State == fleet.StateSucceeded:
		case part.State != fleet.StateCancelled:
			return &r.parts[i]
		case failed == nil || part.Ended.Before(failed.Ended):
			failed = &r.parts[i]
		}
	}
	return failed
}

// whyStopped says why no further part may start; it is empty while they may.
func (r rollout) whyStopped() string {
	if by := r.parent.CancelledBy; by != nil {
		return by.Name + " cancelled the roll-out."
	}
	if failed := r.failure(); failed != nil {
		return fmt.Sprintf("Stopped at %s, which ended %s.", failed.ClusterName, failed.State)
	}
	return ""
}

// startBatch gives the next parts their operations, once all before them have succeeded.
func (r rollout) startBatch(ctx context.Context, tx *store.Tx) error {
	next := slices.IndexFunc(r.parts, func(part fleet.Operation) bool { return part.ID == "" })
	if next < 0 || slices.ContainsFunc(r.parts, isOpen) {
		return nil
	}
	for i := next; i < min(next+r.parent.Plan.Batch, len(r.parts)); i++ {
		r.parts[i] = partOperation(tx, r.parent, r.parent.Plan.Parts[i], next == 0)
		if err := tx.AddOperation(ctx, r.parts[i], nil); err != nil {
			return err
		}
	}
	return nil
}

// partOperation carries the parent's requester and approvals, so that each part checks their rights again.
func partOperation(tx *store.Tx, parent *fleet.Operation, plan fleet.Plan, isInFirstBatch bool) fleet.Operation {
	plan.Author, plan.Approvals = parent.Requester, parent.Approvals
	plan.AsAdmin, plan.Why = parent.Plan.AsAdmin, parent.Plan.Why
	op := newOperation(tx, plan)
	op.PartOf, op.Note, op.Decisions = parent.ID, parent.Note, parent.Decisions
	op.InWindow, op.Emergency = parent.InWindow, parent.Emergency
	if isInFirstBatch {
		op.RunAt = parent.RunAt
	}
	schedule(tx, &op)
	return op
}

// cancelUnstarted ends the parts that have changed nothing yet. The others go on to their own ends.
func (r rollout) cancelUnstarted(ctx context.Context, tx *store.Tx, why string) (err error) {
	for i := range r.parts {
		part := &r.parts[i]
		switch {
		case !part.State.IsOpen():
		case !part.HasStarted:
			err = errors.Join(err, CancelUnsent(ctx, tx, part, why+" Nothing was sent for this cluster."))
		case r.parent.CancelledBy != nil && awaitsCommit(part):
			err = errors.Join(err, CancelUnsent(ctx, tx, part, why+" "+commitNotSeen))
		}
	}
	return err
}

// summarise makes the parent say what its parts do. It runs only once one of them does, and has no deadline of its own.
func (r rollout) summarise(now time.Time) {
	parent := r.parent
	parent.Progress = fleet.Progress{Total: len(r.parts), Stages: r.stages()}
	parent.HasStarted, parent.Attention = false, false
	parent.Expires, parent.Deadline = time.Time{}, time.Time{}
	var held wait
	for _, part := range r.parts {
		parent.HasStarted = parent.HasStarted || part.HasStarted
		parent.Attention = parent.Attention || part.State.IsOpen() && part.Attention
		if part.State == fleet.StateSucceeded {
			parent.Progress.Done++
		}
		if held.reason == "" && part.Waiting != "" {
			held = waitOf(&part)
		}
	}
	if !parent.HasStarted {
		parent.State, parent.Started = fleet.StateScheduled, time.Time{}
	} else if parent.State == fleet.StateScheduled {
		parent.State, parent.Started, parent.Blocked = fleet.StateRunning, now, ""
	}
	held.message = sentences(r.whyStopped(), r.outcome(), held.message)
	held.applyTo(parent)
}

// outcome says what has and has not changed.
func (r rollout) outcome() string {
	var changed, changing, unfinished, untouched int
	for _, part := range r.parts {
		switch {
		case part.State == fleet.StateSucceeded:
			changed++
		case !part.HasStarted:
			untouched++
		case part.State.IsOpen():
			changing++
		default:
			unfinished++
		}
	}
	says := func(count int, one, several string) string {
		switch count {
		case 0:
			return ""
		case 1:
			return "1 " + one
		}
		return fmt.Sprintf("%d %s", count, several)
	}
	total := fmt.Sprintf("%d of %d clusters are changed.", changed, len(r.parts))
	if r.parent.CancelledBy == nil {
		return total
	}
	return sentences(total,
		says(changing, "had started, and goes on.", "had started, and go on."),
		says(unfinished, "was started, and did not succeed.", "were started, and did not succeed."),
		says(untouched, "was not started.", "were not started."))
}

func sentences(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), " ")
}

func (r rollout) stages() (stages []fleet.Node) {
	for i, part := range r.parts {
		plan := r.parent.Plan.Parts[i]
		stage := fleet.Node{Title: plan.ClusterName, Cluster: plan.ClusterID, Operation: part.ID, Message: part.Progress.Message}
		switch {
		case part.ID == "":
			stage.Health, stage.Message = fleet.Stopped, "Not started."
		case part.State == fleet.StateSucceeded:
			stage.Health = fleet.Healthy
		case part.State == fleet.StateRunning:
			stage.Health = fleet.Changing
		case part.State == fleet.StateScheduled, part.State == fleet.StateCancelled:
			stage.Health = fleet.Stopped
		default:
			stage.Health = fleet.Failed
		}
		stages = append(stages, stage)
	}
	return stages
}

// overrideParts passes a roll-out's emergency on to the parts that wait already. Later ones take it when they are made.
func overrideParts(ctx context.Context, tx *store.Tx, parent *fleet.Operation) error {
	r, err := readRollout(ctx, tx.Queries, parent)
	for _, part := range r.parts {
		if part.State.IsOpen() && !part.HasStarted {
			err = errors.Join(err, revise(ctx, tx, &part, func() error {
				declareEmergency(&part, parent.Emergency)
				return nil
			}))
		}
	}
	return err
}

// checkRollout keeps a part from starting between the end of its roll-out, or of another part, and the runner's next look.
func (s *Service) checkRollout(ctx context.Context, op fleet.Operation) error {
	if op.PartOf == "" {
		return nil
	}
	parent, err := s.store.Operation(ctx, fleet.Everything, op.PartOf)
	if err != nil {
		return err
	}
	r, err := readRollout(ctx, s.store.Queries, &parent)
	if err == nil && (!parent.State.IsOpen() || r.whyStopped() != "") {
		return providers.Outdated("The roll-out that it is part of has stopped.")
	}
	return err
}
