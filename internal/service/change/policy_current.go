package change

import (
	"cmp"
	"context"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/ops"
)

// underCurrentPolicy gives a request that waits for approval the quota's figures of this moment,
// and says beforehand why an approval would be refused. Neither is stored.
func (s *Service) underCurrentPolicy(ctx context.Context, op ops.Operation) (ops.Operation, error) {
	if op.State != ops.StatePendingApproval || op.Plan == nil {
		return op, nil
	}
	use, err := s.measureQuotas(ctx, s.store.Queries, op.Plan, isApproved)
	if err != nil {
		return op, err
	}
	op.Plan.Quota = use.meters()
	err = cmp.Or(use.refuseOver(), s.CheckPolicyPlan(ctx, op.Plan))
	if apperr.CodeOf(err) != apperr.Conflict {
		return op, err
	}
	op.Blocked = cmp.Or(op.Blocked, err.Error())
	return op, nil
}
