package change

import (
	"context"

	"example.com/watchbill/internal/model/accounts"
	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/store"
)

// claimQuota is the last check of growth before it is sent. Checking and marking the operation as started
// share a transaction, so that two changes cannot both take the last of a quota.
func (s *Service) claimQuota(ctx context.Context, op ops.Operation) error {
	if op.Plan.Adds.Growth() == (fleet.Usage{}) {
		return nil
	}
	isSelfService, err := s.isSelfService(ctx, op)
	if err != nil {
		return err
	}
	_, err = s.update(ctx, auth.Everything, op.ID, func(tx *store.Tx, stored *ops.Operation) error {
		use, err := s.measureQuotas(ctx, tx.Queries, op.Plan, isStarted)
		if err != nil {
			return err
		}
		if err := use.allowSending(isSelfService); err != nil {
			return err
		}
		before, err := s.store.Cache.ClusterUsage(ctx, op.Team, op.ClusterID)
		stored.UsageBefore = &before
		return err
	})
	return err
}

// isSelfService reports whether only the team's quota stands in for an admin's word on the operation.
func (s *Service) isSelfService(ctx context.Context, op ops.Operation) (bool, error) {
	if len(op.Decisions) > 0 || op.Plan.AsAdmin {
		return false, nil
	}
	requester, err := s.accountOf(ctx, s.store.Queries, op.Requester)
	return requester.Kind == accounts.PersonService || !requester.Scope.Can(auth.Administer, op.Team), err
}

func (all quotas) allowSending(isSelfService bool) error {
	if err := all.refuseOver(); err != nil {
		return err
	}
	if unknownReason := all.unknownReason(); unknownReason != "" {
		return providers.Later(0, "%s", unknownReason)
	}
	if !isSelfService {
		return nil
	}
	if meter, isOver := all.selfService.over(); isOver {
		return apperr.Errorf(apperr.Conflict, "It now takes the team past its quota, and so needs approval: %s.", meter)
	}
	if all.selfService.unknownReason != "" {
		return providers.Later(0, "%s", all.selfService.unknownReason)
	}
	return nil
}
