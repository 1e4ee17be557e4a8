package change

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/providers"
	"example.com/watchbill/store"
)

func mayControl(caller fleet.Caller, op *fleet.Operation, control fleet.Control) error {
	isRequester := caller.ID == op.Requester.ID && caller.Can(fleet.Change, op.Team)
	decidesRepair := op.Repair != "" && caller.Can(fleet.DecideRepairs, op.Team)
	switch {
	case !isRequester && !decidesRepair && !caller.Can(fleet.Administer, op.Team):
		return fleet.Errorf(fleet.Forbidden, "Only the person who asked for this, or an admin, may %s it.", control)
	case !op.State.IsOpen() || op.Plan == nil:
		return fleet.Errorf(fleet.Conflict, "This is not running here: it is %s.", op.State)
	case control == fleet.Cancel && !op.Run.HasSent(), slices.Contains(op.Progress.Controls, control):
		return nil
	}
	return fleet.Errorf(fleet.Conflict, "The provider offers no way to %s this now.", control)
}

// Control cancels, pauses or resumes an operation. One that has sent nothing is cancelled
// here; otherwise the provider is asked, and the operation follows what it then does.
func (s *Service) Control(ctx context.Context, caller fleet.Caller, ref Ref, control fleet.Control) (fleet.Operation, error) {
	op, err := s.update(ctx, caller.Scope, ref.ID, func(tx *store.Tx, op *fleet.Operation) error {
		if err := mayControl(caller, op, control); err != nil {
			return err
		}
		if !op.Run.HasSent() {
			end(tx, op, fleet.StateCancelled, caller.Name+" cancelled it before anything was sent.")
		}
		return audit(ctx, tx, caller.Actor, string(control), op, fmt.Sprintf("Asked to %s %s.", control, name(op)), nil)
	})
	switch {
	case err != nil || !op.State.IsOpen():
	case op.Repair != "" && op.Run.Step < len(op.Plan.Steps):
		op, err = s.undoRepair(ctx, caller.Actor, ref.ID)
	default:
		err = s.controlUpstream(ctx, op, control)
	}
	if err != nil {
		return fleet.Operation{}, err
	}
	return visibleTo(caller.Scope, op), nil
}

func (s *Service) controlUpstream(ctx context.Context, op fleet.Operation, control fleet.Control) error {
	connection, err := s.mirror.Connection(op.Connection)
	if err != nil {
		return err
	}
	controller, canControl := connection.Provider.(providers.Controller)
	if !canControl {
		return fleet.Errorf(fleet.Conflict, "The provider offers no way to %s this.", control)
	}
	ctx, cancel := context.WithTimeout(providers.Stopping(context.WithoutCancel(ctx), control), askDeadline)
	defer cancel()
	if op.Run.Learned == nil {
		op.Run.Learned = map[string]string{}
	}
	defer s.nudge(op.ID)
	return providerError(op.Connection, controller.Control(ctx, s.job(&op, op.Plan), control))
}

func mayRelease(caller fleet.Caller, op *fleet.Operation) error {
	if err := caller.Require(fleet.Administer, op.Team); err != nil {
		return err
	}
	if op.State != fleet.StateRunning || !op.Attention || op.Released || op.Holds == nil {
		return fleet.Errorf(fleet.Conflict, "Only a running operation that asks for attention, and holds others up, can be released.")
	}
	return nil
}

// Release lets other changes go ahead of a late operation, which is still followed.
func (s *Service) Release(ctx context.Context, caller fleet.Caller, ref Ref, reason string) (fleet.Operation, error) {
	reason = strings.TrimSpace(reason)
	return s.act(ctx, caller, ref, func(tx *store.Tx, op *fleet.Operation) error {
		if err := mayRelease(caller, op); err != nil {
			return err
		}
		if err := CheckReason(reason, true); err != nil {
			return err
		}
		op.Released = true
		return audit(ctx, tx, caller.Actor, "release", op, "Released "+name(op)+": "+reason, nil)
	})
}

func maySettle(caller fleet.Caller, op *fleet.Operation) error {
	if err := caller.Require(fleet.Administer, op.Team); err != nil {
		return err
	}
	if !op.Attention || op.State != fleet.StateUnknown && op.State != fleet.StateRunning {
		return fleet.Errorf(fleet.Conflict, "Only an operation whose outcome is unknown, or that is late, can be settled.")
	}
	return nil
}

// Settle records what an admin found out about an operation that is unknown or late, and stops following it.
func (s *Service) Settle(ctx context.Context, caller fleet.Caller, ref Ref, succeeded bool, reason string) (fleet.Operation, error) {
	reason = strings.TrimSpace(reason)
	return s.act(ctx, caller, ref, func(tx *store.Tx, op *fleet.Operation) error {
		if err := maySettle(caller, op); err != nil {
			return err
		}
		if err := CheckReason(reason, true); err != nil {
			return err
		}
		state := fleet.StateFailed
		if succeeded {
			state = fleet.StateSucceeded
		}
		end(tx, op, state, fmt.Sprintf("Settled by %s: %s", caller.Name, reason))
		return audit(ctx, tx, caller.Actor, "settle", op, fmt.Sprintf("Settled %s as %s: %s", name(op), state, reason), nil)
	})
}
