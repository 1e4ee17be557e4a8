package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/providers"
	"example.com/watchbill/store"
)

func mayControl(caller fleet.Caller, op *fleet.Operation, control fleet.Control) error {
	isRequester := caller.ID == op.Requester.ID && caller.Can(fleet.Change, op.Team)
	decidesRepair := op.Kind == fleet.KindRepair && caller.Can(fleet.DecideRepairs, op.Team)
	switch {
	case !isRequester && !decidesRepair && !caller.Can(fleet.Administer, op.Team):
		return fleet.Errorf(fleet.Forbidden, "Only the person who asked for this, or an admin, may %s it.", control)
	case !op.State.IsOpen() || op.Kind == fleet.KindActivity:
		return fleet.Errorf(fleet.Conflict, "This is not running here: it is %s.", op.State)
	case op.CancelledBy != nil:
		return fleet.Errorf(fleet.Conflict, "%s has cancelled this already.", op.CancelledBy.Name)
	case control == fleet.Cancel && (!op.HasStarted || op.Kind == fleet.KindRollout):
		return nil
	case slices.Contains(op.Progress.Controls, control):
		return nil
	}
	return fleet.Errorf(fleet.Conflict, "This has started, and the provider offers no way to %s it now.", control)
}

const commitNotSeen = "Watchbill had not seen the commit applied, and no longer waits for it."

// awaitsCommit reports whether the operation has yet to see its commit applied. Until then its provider offers Cancel.
func awaitsCommit(op *fleet.Operation) bool {
	return op.Kind == fleet.KindGit && slices.Contains(op.Progress.Controls, fleet.Cancel)
}

// Control cancels, pauses or resumes an operation. One that has changed nothing is cancelled
// here; otherwise the provider is asked, and the operation follows what it then does.
func (s *Service) Control(ctx context.Context, caller fleet.Caller, ref Ref, control fleet.Control) (fleet.Operation, error) {
	op, err := s.act(ctx, caller, ref, func(tx *store.Tx, op *fleet.Operation) error {
		if err := mayControl(caller, op, control); err != nil {
			return err
		}
		if err := audit(ctx, tx, caller.Actor, string(control), op, fmt.Sprintf("Asked to %s %s.", control, name(op)), nil); err != nil {
			return err
		}
		switch {
		case op.Kind == fleet.KindRollout:
			op.CancelledBy = &caller.Actor
			return reconcileRollout(ctx, tx, op)
		case !op.HasStarted:
			end(tx, op, fleet.StateCancelled, caller.Name+" cancelled it before anything was sent.")
		case control == fleet.Cancel && awaitsCommit(op):
			end(tx, op, fleet.StateCancelled, caller.Name+" cancelled it. "+commitNotSeen)
		default:
			op.Revision++ // only the provider's progress will show it, and that is no part of a revision
		}
		return nil
	})
	if err != nil || !op.State.IsOpen() || op.Kind == fleet.KindRollout {
		return op, err
	}
	if op.Kind == fleet.KindRepair && op.Run.Step < len(op.Plan.Steps) {
		op, err = s.undoRepair(ctx, caller.Actor, op.ID)
	} else {
		err = s.controlUpstream(ctx, op.ID, control)
	}
	if err != nil {
		return fleet.Operation{}, err
	}
	return visibleTo(caller.Scope, op), nil
}

// controlUpstream asks the provider, and keeps what the provider notes for its later looks.
func (s *Service) controlUpstream(ctx context.Context, id string, control fleet.Control) error {
	ctx, cancel := context.WithTimeout(providers.Stopping(context.WithoutCancel(ctx), control), askDeadline)
	defer cancel()
	op, err := s.store.Operation(ctx, fleet.Everything, id)
	if err != nil {
		return err
	}
	connection, err := s.mirror.Connection(op.Connection)
	if err != nil {
		return err
	}
	controller, canControl := connection.Provider.(providers.Controller)
	if !canControl {
		return fleet.Errorf(fleet.Conflict, "The provider offers no way to %s this.", control)
	}
	defer s.nudge(id)
	before := op.Run.Learned
	op.Run.Learned = map[string]string{}
	maps.Copy(op.Run.Learned, before)
	if err := controller.Control(ctx, s.job(&op, op.Plan), control); err != nil {
		return providerError(op.Connection, err)
	}
	_, err = s.update(context.WithoutCancel(ctx), fleet.Everything, id, func(_ *store.Tx, stored *fleet.Operation) error {
		stored.Run.Learned = mergeLearned(stored.Run.Learned, before, op.Run.Learned)
		return nil
	})
	return err
}

func mayStopFollowing(caller fleet.Caller, op *fleet.Operation) error {
	if err := caller.Require(fleet.Administer, op.Team); err != nil {
		return err
	}
	if op.State != fleet.StateRunning || !op.HasStarted || op.Kind == fleet.KindActivity {
		return fleet.Errorf(fleet.Conflict, "Watchbill follows only its own operations that have started and not ended.")
	}
	return nil
}

// StopFollowing ends a running operation as unknown, whatever the provider does. It sends nothing more, and holds nothing.
func (s *Service) StopFollowing(ctx context.Context, caller fleet.Caller, ref Ref, reason string) (fleet.Operation, error) {
	reason = strings.TrimSpace(reason)
	return s.act(ctx, caller, ref, func(tx *store.Tx, op *fleet.Operation) error {
		if err := cmp.Or(mayStopFollowing(caller, op), CheckReason(reason, true)); err != nil {
			return err
		}
		var unsent string
		if op.Run.Step < len(op.Plan.Steps) {
			unsent = fmt.Sprintf("%d of its %s had been confirmed, and no more are sent.", op.Run.Step, fleet.Count(len(op.Plan.Steps), "step"))
		}
		message := sentences(caller.Name+" stopped following it, so what had started may go on.", unsent, "The reason: "+reason)
		if err := abandon(ctx, tx, op, fleet.StateUnknown, message); err != nil {
			return err
		}
		return audit(ctx, tx, caller.Actor, "stop_following", op, "Stopped following "+name(op)+": "+reason, nil)
	})
}

// abandon ends an operation on an admin's word, and leaves it nothing to hold or to start.
func abandon(ctx context.Context, tx *store.Tx, op *fleet.Operation, state fleet.State, message string) error {
	end(tx, op, state, message)
	op.Attention = false
	if op.Kind != fleet.KindRollout {
		return nil
	}
	r, err := readRollout(ctx, tx.Queries, op)
	return errors.Join(err, r.cancelUnstarted(ctx, tx, "An admin ended the roll-out."))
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
		if err := abandon(ctx, tx, op, state, fmt.Sprintf("Settled by %s: %s", caller.Name, reason)); err != nil {
			return err
		}
		return audit(ctx, tx, caller.Actor, "settle", op, fmt.Sprintf("Settled %s as %s: %s", name(op), state, reason), nil)
	})
}
