package change

import (
	"context"
	"errors"
	"fmt"
	"slices"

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

// rollOut starts each batch of parts once the one before has succeeded. A part's
// operation has the part's id, so that none is started twice.
func (b builtin) rollOut(ctx context.Context, plan *fleet.Plan) (progress fleet.Progress, err error) {
	err = b.store.Write(ctx, func(tx *store.Tx) error {
		whole, err := tx.Operation(ctx, fleet.Everything, plan.ID)
		if err != nil || whole.State != fleet.StateRunning {
			return errors.Join(err, errMoved)
		}
		progress = fleet.Progress{Total: len(plan.Parts)}
		var open int
		var failed *fleet.Operation
		for batch := range slices.Chunk(plan.Parts, plan.Batch) {
			isDue := open == 0 && failed == nil
			for _, part := range batch {
				op, err := tx.Operation(ctx, fleet.Everything, part.ID)
				if errors.Is(err, fleet.ErrNotFound) {
					if err = nil; isDue {
						op = partOperation(tx, whole, part)
						err = tx.AddOperation(ctx, op, nil)
					}
				}
				if err != nil {
					return err
				}
				stage := fleet.Node{Title: part.ClusterName, Health: fleet.Stopped, Message: op.Progress.Message}
				switch {
				case op.ID == "":
					stage.Message = "Not started."
				case op.State.IsOpen():
					stage.Health, open, progress.Attention = fleet.Changing, open+1, progress.Attention || op.Attention
				case op.State == fleet.StateSucceeded:
					stage.Health, progress.Done = fleet.Healthy, progress.Done+1
				default:
					stage.Health, failed = fleet.Failed, &op
				}
				progress.Stages = append(progress.Stages, stage)
			}
		}
		concludeRollout(&progress, open, failed)
		return nil
	})
	return progress, err
}

func concludeRollout(progress *fleet.Progress, open int, failed *fleet.Operation) {
	progress.Message = fmt.Sprintf("%d of %d clusters are changed.", progress.Done, progress.Total)
	switch {
	case open > 0:
	case failed != nil:
		progress.State = fleet.StateFailed
		progress.Message = fmt.Sprintf("Stopped at %s, which ended %s. %s", failed.ClusterName, failed.State, progress.Message)
	default:
		progress.State = fleet.StateSucceeded
	}
}

// partOperation carries the whole's requester and approvals, so that each part checks their rights again.
func partOperation(tx *store.Tx, whole fleet.Operation, part fleet.Plan) fleet.Operation {
	part.Author, part.Approvals, part.AsAdmin, part.Why = whole.Requester, whole.Approvals, whole.Plan.AsAdmin, whole.Plan.Why
	op := newOperation(tx, part)
	op.PartOf, op.Note, op.Decisions, op.InWindow, op.Emergency = whole.ID, whole.Note, whole.Decisions, whole.InWindow, whole.Emergency
	schedule(tx, &op)
	return op
}

// checkRollout keeps a part from being sent once its roll-out has been cancelled, or another part has failed.
func (s *Service) checkRollout(ctx context.Context, op fleet.Operation) error {
	if op.PartOf == "" {
		return nil
	}
	whole, err := s.store.Operation(ctx, fleet.Everything, op.PartOf)
	hasFailure := slices.ContainsFunc(whole.Progress.Stages, func(stage fleet.Node) bool { return stage.Health == fleet.Failed })
	if err == nil && (whole.State != fleet.StateRunning || hasFailure) {
		return providers.Outdated("The roll-out that it is part of has stopped.")
	}
	return err
}
