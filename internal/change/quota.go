package change

import (
	"cmp"
	"context"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/store"
)

func isOver(meter fleet.Meter) bool { return meter.Used > meter.Limit }

// limitUse shows the use of each rule's quota after the parts, and refuses them past one.
func (s *Service) limitUse(ctx context.Context, q store.Queries, rules []fleet.PolicyRule, parts []*fleet.Plan) (meters []fleet.Meter, err error) {
	for _, rule := range rules {
		var adds fleet.Usage
		for _, part := range parts {
			if rule.Covers(part.Team, part.Subject) {
				adds = adds.Plus(part.Adds.Growth())
			}
		}
		if rule.Quota == (fleet.Usage{}) || adds == (fleet.Usage{}) {
			continue
		}
		team := parts[0].Team
		var counts func(fleet.Identity) bool
		if rule.IsNarrowed() {
			counts = func(cluster fleet.Identity) bool { return rule.Covers(team, cluster) }
		}
		used, err := q.Usage(ctx, team, counts)
		if err != nil {
			return nil, err
		}
		for _, meter := range metersOf(used, adds, rule.Quota, fleet.Usage{}) {
			if isOver(meter) {
				return nil, fleet.Errorf(fleet.Conflict, "This would pass the quota of the rule “%s”: %s, counting changes that are waiting.", rule.Name, meter)
			}
			meter.Name += " (" + rule.Name + ")"
			meters = append(meters, meter)
		}
		if doubt := s.doubtOf(team, used, adds, rule.Quota, fleet.Usage{}); doubt != "" {
			return nil, fleet.Errorf(fleet.Conflict, "%s The rule “%s” allows no growth until it is; try again in a few minutes.", doubt, rule.Name)
		}
	}
	return meters, nil
}

// selfServiceUse shows the use, after the plan, of the quota within which members need no approval.
func (s *Service) selfServiceUse(ctx context.Context, q store.Queries, plan *fleet.Plan) (_ []fleet.Meter, doubt string, _ error) {
	adds := plan.Adds.Growth()
	team, isOwned := s.mirror.Teams(fleet.Everything).Find(plan.Team)
	if !isOwned || adds == (fleet.Usage{}) {
		return nil, "", nil
	}
	used, err := q.Usage(ctx, plan.Team, nil)
	return metersOf(used, adds, team.Quota, fleet.DefaultQuota), s.doubtOf(plan.Team, used, adds, team.Quota, fleet.DefaultQuota), err
}

// doubtOf says why the use may read too low, if it does in a part that grows and has a limit.
func (s *Service) doubtOf(team string, used, adds, quota, fallback fleet.Usage) string {
	if connection := s.mirror.Unlisted(team); connection != "" && len(metersOf(used, adds, quota, fallback)) > 0 {
		return "The quota cannot be checked, because the connection " + connection + " has not been read yet."
	}
	adds.Clusters = 0 // those are counted whatever their size
	if used.Unmeasured == 0 || len(metersOf(used, adds, quota, fallback)) == 0 {
		return ""
	}
	return "The quota cannot be checked, because the size of " + fleet.Count(used.Unmeasured, "cluster") + " is not known yet."
}

// metersOf has a meter for each thing that grows and has a limit.
func metersOf(used, adds, quota, fallback fleet.Usage) (meters []fleet.Meter) {
	added, limits, fallbacks := adds.Meters(), quota.Meters(), fallback.Meters()
	for i, meter := range used.Plus(adds).Meters() {
		if meter.Limit = cmp.Or(limits[i].Used, fallbacks[i].Used); added[i].Used > 0 && meter.Limit > 0 {
			meters = append(meters, meter)
		}
	}
	return meters
}
