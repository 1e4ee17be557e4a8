package change

import (
	"cmp"
	"context"

	"example.com/watchbill/internal/fleet"
)

// underCurrentPolicy gives a request that waits for approval the quota's figures of this moment,
// and says beforehand why an approval would be refused. Neither is stored.
func (s *Service) underCurrentPolicy(ctx context.Context, op fleet.Operation) (fleet.Operation, error) {
	if op.State != fleet.StatePendingApproval || op.Plan == nil {
		return op, nil
	}
	use, err := s.measureQuotas(ctx, s.store.Queries, op.Plan, isApproved)
	if err != nil {
		return op, err
	}
	op.Plan.Quota = use.meters()
	err = cmp.Or(use.refuseOver(), s.CheckPolicyPlan(ctx, op.Plan))
	if fleet.CodeOf(err) != fleet.Conflict {
		return op, err
	}
	op.Blocked = cmp.Or(op.Blocked, err.Error())
	return op, nil
}
