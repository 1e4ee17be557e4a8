package change

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/internal/form"
	"example.com/watchbill/providers"
)

// verify checks, just before the first step is sent, that what was approved is still what would be applied.
func (s *Service) verify(ctx context.Context, op fleet.Operation, plan fleet.Plan, values form.Values) error {
	if s.store.WriteStop() != nil && op.Connection != fleet.Builtin {
		return providers.Later(0, "Waiting, because an operator has stopped all writes.")
	}
	sub, err := s.locate(ctx, fleet.Everything, fleet.Change, plan.Action.Target())
	switch {
	case errors.Is(err, fleet.ErrNotFound) && s.mirror.State(op.Connection) != fleet.Connected:
		return providers.Later(0, "Waiting for %s to answer.", op.Connection) // the cache may be being rebuilt
	case errors.Is(err, fleet.ErrNotFound):
		return providers.Outdated("Its target is gone, or the team may no longer create there.")
	case err != nil:
		return err
	case sub.team != op.Team:
		return providers.Outdated("The cluster has moved to another team.")
	case sub.connection.ReadOnly:
		return providers.Outdated("The connection is now read-only.")
	}

	request := s.request(ctx, sub, plan.ID)
	request.At, request.Fault = plan.Created, plan.Fault
	if err := providers.Verify(ctx, sub.connection.Provider, request, values, plan.Proposal); err != nil {
		return err
	}
	if err := s.checkDeciders(ctx, op); err != nil {
		return err
	}
	if opening, err := s.opening(ctx, rulebook{}, op); err != nil || opening.Why != "" {
		return cmp.Or(err, providers.Later(0, "%s", heldMessage(opening))) // the runner puts it back in the line
	}
	if op.Repair != "" {
		return s.guardRepair(ctx, op)
	}
	if err := s.checkRequester(ctx, op, sub); err != nil {
		return err
	}
	if err := outdatedBy(s.checkPolicy(ctx, op)); err != nil {
		return err
	}
	return s.checkRollout(ctx, op)
}

// outdatedBy turns a refusal into the end of the operation, and leaves other errors to be tried again.
func outdatedBy(err error) error {
	if code := fleet.CodeOf(err); code == fleet.Invalid || code == fleet.Conflict {
		return providers.Outdated("%s", err)
	}
	return err
}

func (s *Service) checkDeciders(ctx context.Context, op fleet.Operation) error {
	right := fleet.Administer
	if op.Repair != "" {
		right = fleet.DecideRepairs
	}
	for _, decision := range op.Decisions {
		if decision.By == fleet.Watchbill {
			continue
		}
		scope, err := s.rightsOf(ctx, decision.By.ID)
		if err != nil {
			return err
		}
		if !scope.Can(right, op.Team) {
			return providers.Outdated("%s, who approved it, no longer has the right to.", decision.By.Name)
		}
	}
	return nil
}

func (s *Service) checkRequester(ctx context.Context, op fleet.Operation, sub subject) error {
	scope, err := s.rightsOf(ctx, op.Requester.ID)
	if err != nil {
		return err
	}
	isKeptForOperators := func(action fleet.Action) bool { return action.Name == sub.Action && action.OperatorsOnly }
	if !scope.Can(fleet.Change, op.Team) || op.Plan.AsAdmin && !scope.Can(fleet.Administer, op.Team) ||
		!scope.Operator && slices.ContainsFunc(sub.connection.Provider.Actions(sub.cluster), isKeptForOperators) {
		return providers.Outdated("%s, who asked for it, no longer has the right to.", op.Requester.Name)
	}
	return outdatedBy(s.checkOwnership(ctx, scope, sub, op.Plan.Proposal))
}
