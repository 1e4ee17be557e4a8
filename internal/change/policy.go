package change

import (
	"cmp"
	"context"
	"fmt"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/store"
)

// applyPolicy settles how many approvals a plan needs, and why. It fails closed: only what
// the provider calls harmless and the quota allows goes without.
func (s *Service) applyPolicy(ctx context.Context, tx *store.Tx, author fleet.Caller, plan *fleet.Plan) (err error) {
	if plan.Quota, err = s.quotaUse(ctx, tx, plan); err != nil {
		return err
	}
	plan.Approvals, plan.AsAdmin, plan.Why = 1, false, "It does more than create, grow or back up with ordinary settings."
	if plan.Harmless {
		plan.Approvals, plan.Why = 0, "It only creates, grows or backs up, with ordinary settings and within the team's quota."
		for _, meter := range plan.Quota {
			if meter.Used > meter.Limit {
				plan.Approvals, plan.Why = 1, fmt.Sprintf("It takes the team past its quota: %s.", meter)
			}
		}
	}
	if plan.Approvals > 0 && author.Can(fleet.Administer, plan.Team) && !author.Service {
		plan.Approvals, plan.AsAdmin, plan.Why = 0, true, "You are an admin of this team, so your confirmation is enough."
	}
	return nil
}

// quotaUse shows the team's use after the plan, of each thing that the plan adds to.
func (s *Service) quotaUse(ctx context.Context, tx *store.Tx, plan *fleet.Plan) (meters []fleet.Meter, err error) {
	adds := plan.Adds.Growth()
	team, isOwned := s.mirror.Teams(fleet.Everything).Find(plan.Team)
	if !isOwned || adds == (fleet.Usage{}) {
		return nil, nil
	}
	used, err := tx.Usage(ctx, plan.Team)
	added, limits, defaults := adds.Meters(), team.Quota.Meters(), fleet.DefaultQuota.Meters()
	for i, meter := range used.Plus(adds).Meters() {
		if added[i].Used > 0 {
			meter.Limit = cmp.Or(limits[i].Used, defaults[i].Used)
			meters = append(meters, meter)
		}
	}
	return meters, err
}
