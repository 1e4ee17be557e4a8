package change

import (
	"context"
	"fmt"
	"slices"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/store"
)

// rulesOf lists the floor's rules and the team's own.
func rulesOf(ctx context.Context, q store.Queries, team string) ([]fleet.PolicyRule, error) {
	floor, err := q.ChangePolicy(ctx, "")
	if err != nil || team == "" {
		return floor.Rules, err
	}
	own, err := q.ChangePolicy(ctx, team)
	return append(floor.Rules, own.Rules...), err
}

// covering narrows rules to those for a plan's cluster: as it is now, or as the plan would leave it.
func covering(ctx context.Context, q store.Queries, rules []fleet.PolicyRule, plan *fleet.Plan) []fleet.PolicyRule {
	if len(rules) == 0 {
		return nil
	}
	present := plan.Subject
	if cluster, err := q.Cluster(ctx, fleet.Everything, plan.ClusterID); err == nil {
		present = cluster.Identity
	}
	// What is in no cluster, such as a database in the recycle bin, cannot be told apart, so every rule covers it.
	isPlaceless := plan.ClusterID == "" && plan.Creates == nil
	return slices.DeleteFunc(slices.Clone(rules), func(rule fleet.PolicyRule) bool {
		if isPlaceless {
			rule.Environment, rule.Labels = "", nil
		}
		return !rule.Covers(plan.Team, present) && !rule.Covers(plan.Team, plan.Subject)
	})
}

// applyPolicy refuses what policy forbids, and settles how many approvals the rest needs, and why.
func (s *Service) applyPolicy(ctx context.Context, q store.Queries, author fleet.Caller, plan *fleet.Plan) error {
	if isPolicyChange(plan) {
		return applyLoosening(ctx, q, plan)
	}
	rules, err := rulesOf(ctx, q, plan.Team)
	if err != nil {
		return err
	}
	parts := partsOf(plan)
	asked, rule, err := demands(ctx, q, rules, parts)
	if err != nil {
		return err
	}
	if plan.Quota, err = s.limitUse(ctx, q, rules, parts); err != nil {
		return err
	}
	selfService, doubt, err := s.selfServiceUse(ctx, q, plan)
	if len(plan.Quota) == 0 {
		plan.Quota = selfService
	}

	// This fails closed: only what the provider calls harmless, and the quota allows, goes without.
	plan.Approvals, plan.AsAdmin, plan.Why = 1, false, "It does more than create, grow or back up with ordinary settings."
	over := slices.IndexFunc(selfService, isOver)
	switch {
	case asked > 0:
		plan.Approvals, plan.Why = asked, fmt.Sprintf("The rule “%s” asks for it.", rule)
	case plan.Harmless && over < 0 && doubt == "":
		plan.Approvals, plan.Why = 0, "It only creates, grows or backs up, with ordinary settings and within the team's quota."
	case author.Can(fleet.Administer, plan.Team) && !author.Service:
		plan.Approvals, plan.AsAdmin, plan.Why = 0, true, "You are an admin of this team, so your confirmation is enough."
	case plan.Harmless && over < 0:
		plan.Why = doubt
	case plan.Harmless:
		plan.Why = fmt.Sprintf("It takes the team past its quota: %s.", selfService[over])
	}
	return err
}

// demands returns the most approvals that a rule asks of any part, and that rule's name. It refuses a protected deletion.
func demands(ctx context.Context, q store.Queries, rules []fleet.PolicyRule, parts []*fleet.Plan) (approvals int, name string, err error) {
	for _, part := range parts {
		for _, rule := range covering(ctx, q, rules, part) {
			if rule.Protect && part.Deletes != "" {
				return 0, "", fleet.Errorf(fleet.Conflict, "The rule “%s” protects %s from deletion. Change the policy first.", rule.Name, part.Deletes)
			}
			if asked := rule.ApprovalsFor(part.Action.Target().Action, part.Harmless); asked > approvals {
				approvals, name = asked, rule.Name
			}
		}
	}
	return approvals, name, nil
}

// checkPolicy keeps a rule made since the approval from being passed by.
func (s *Service) checkPolicy(ctx context.Context, op fleet.Operation) error {
	if op.Connection == fleet.Builtin {
		return nil
	}
	rules, err := rulesOf(ctx, s.store.Queries, op.Team)
	if err != nil {
		return err
	}
	asked, rule, err := demands(ctx, s.store.Queries, rules, []*fleet.Plan{op.Plan})
	if err == nil && asked > len(op.Decisions) {
		return fleet.Errorf(fleet.Conflict, "The rule “%s” now asks for more approvals.", rule)
	}
	return err
}
