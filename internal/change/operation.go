package change

import (
	"context"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/store"
)

// Ref names an operation as someone saw it. With a zero Revision it means the operation as it is now.
type Ref struct {
	ID       string
	Revision int
}

// Operation returns one operation, with as much of its plan as the scope may read.
func (s *Service) Operation(ctx context.Context, scope fleet.Scope, id string) (fleet.Operation, error) {
	op, err := s.store.Operation(ctx, scope, id)
	if err == nil {
		op, err = s.withCurrentQuota(ctx, op)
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
		Release:  mayRelease(caller, &op) == nil,
		Settle:   maySettle(caller, &op) == nil,
		Override: mayOverride(caller, &op) == nil,
		Replan:   op.Origin == fleet.FromRequest && !op.IsUnsettled() && op.State != fleet.StateSucceeded && caller.Can(fleet.Change, op.Team),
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

// act is update for a person, who is answered with what they may see.
func (s *Service) act(ctx context.Context, caller fleet.Caller, ref Ref, change func(*store.Tx, *fleet.Operation) error) (fleet.Operation, error) {
	op, err := s.update(ctx, caller.Scope, ref.ID, change)
	if err != nil {
		return fleet.Operation{}, err
	}
	return visibleTo(caller.Scope, op), nil
}
