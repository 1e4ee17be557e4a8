package change

import (
	"context"
	"strings"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/store"
)

// Ref names an operation as someone saw it. With a zero Revision it means the operation as it is now.
type Ref struct {
	ID       string
	Revision int
}

// Operation returns one operation, with as much of its plan as the scope may read.
// A roll-out's stages are as its parts stand now.
func (s *Service) Operation(ctx context.Context, scope fleet.Scope, id string) (fleet.Operation, error) {
	op, err := s.store.Operation(ctx, scope, id)
	if err == nil {
		op, err = s.underCurrentPolicy(ctx, op)
	}
	if err == nil && op.Kind == fleet.KindRollout {
		var r rollout
		r, err = readRollout(ctx, s.store.Queries, &op)
		op.Progress.Stages = r.stages()
	}
	return visibleTo(scope, op), err
}

func visibleTo(scope fleet.Scope, op fleet.Operation) fleet.Operation {
	if op.Plan != nil && !scope.Can(fleet.Change, op.Team) {
		op.Plan = new(op.Plan.ForViewers())
	}
	return op
}

// Abilities says what the caller may do about the operation now. The use cases apply the same rules.
func Abilities(caller fleet.Caller, op fleet.Operation) fleet.Abilities {
	can := fleet.Abilities{
		Release:       mayRelease(caller, &op) == nil,
		Settle:        maySettle(caller, &op) == nil,
		StopFollowing: mayStopFollowing(caller, &op) == nil,
		Override:      mayOverride(caller, &op) == nil,
		Replan:        op.Origin == fleet.FromRequest && !op.IsUnsettled() && op.State != fleet.StateSucceeded && caller.Can(fleet.Change, op.Team),
	}
	if err := mayDecide(caller, &op); err == nil {
		can.Decide = true
	} else if op.State == fleet.StatePendingApproval {
		can.WhyNot = err.Error()
	}
	for _, control := range []fleet.Control{fleet.Pause, fleet.Resume, fleet.Cancel} {
		if mayControl(caller, &op, control) == nil {
			can.Controls = append(can.Controls, control)
		}
	}
	return can
}

// act is update for a person, who is answered with what they may see. It refuses to act on what they have not seen.
func (s *Service) act(ctx context.Context, caller fleet.Caller, ref Ref, change func(*store.Tx, *fleet.Operation) error) (fleet.Operation, error) {
	op, err := s.update(ctx, caller.Scope, ref.ID, func(tx *store.Tx, op *fleet.Operation) error {
		if ref.Revision != 0 && ref.Revision != op.Revision {
			return staleError(ctx, tx, op)
		}
		return change(tx, op)
	})
	if err != nil {
		return fleet.Operation{}, err
	}
	return visibleTo(caller.Scope, op), nil
}

// staleError says how the operation stands now, and which person did the last thing to it.
func staleError(ctx context.Context, tx *store.Tx, op *fleet.Operation) error {
	filter := fleet.AuditFilter{Action: "operation", Object: op.ID, Paging: fleet.Paging{Limit: 20, Uncounted: true}}
	latest, err := tx.AuditLog(ctx, fleet.Everything, filter)
	if err != nil {
		return err
	}
	message := "Nothing was done, because this has changed since you saw it. Its state is now “" + strings.ReplaceAll(string(op.State), "_", " ") + "”."
	for _, entry := range latest.Items {
		if entry.Actor.ID != "" {
			message += " The last person to act was " + entry.Actor.Name + ": " + entry.Summary
			break
		}
	}
	return fleet.Errorf(fleet.Conflict, "%s", message)
}
