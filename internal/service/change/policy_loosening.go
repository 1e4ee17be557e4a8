package change

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"example.com/watchbill/internal/model/accounts"
	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/policies"
	"example.com/watchbill/store"
)

// proposedRules returns the rules that a change of policy would store.
func proposedRules(plan *ops.Plan) (rules []policies.Rule, err error) {
	err = json.Unmarshal(plan.Steps[0].Body, &rules)
	return rules, err
}

// strictestLoosened returns, of the rules that a change of policy loosens, the one that asks the most approvals.
// It is nil if none is loosened.
func strictestLoosened(ctx context.Context, q store.Queries, plan *ops.Plan) (*policies.Rule, error) {
	policy, err := q.ChangePolicy(ctx, plan.Team)
	if err != nil || plan.IsEmpty() {
		return nil, err
	}
	next, err := proposedRules(plan)
	loosened := policies.Loosened(policy.Rules, next, plan.Created)
	if err != nil || len(loosened) == 0 {
		return nil, err
	}
	return new(slices.MaxFunc(loosened, func(a, b policies.Rule) int { return a.Approvals - b.Approvals })), nil
}

// applyLoosening asks of a change of policy the approvals that it would remove, and always a person's word.
func (s *Service) applyLoosening(ctx context.Context, q store.Queries, author accounts.Person, plan *ops.Plan) error {
	rule, err := strictestLoosened(ctx, q, plan)
	if err != nil {
		return err
	}
	plan.Approvals, plan.AsAdmin, plan.Why = 0, true, "It removes no approval, so your confirmation is enough."
	switch {
	case rule == nil:
		return nil
	case rule.Approvals == 0 && author.Kind.IsPerson():
		return nil
	case rule.Approvals == 0:
		plan.Approvals = 1
		plan.Why = fmt.Sprintf("Loosening “%s” needs a person, and this token belongs to none.", rule.Name)
		return nil
	}
	accounts, err := s.activeAccounts(ctx, q)
	if err != nil {
		return err
	}
	available := countApprovers(accounts, plan.Team, author)
	shortage := fmt.Sprintf("Loosening “%s” needs %s, but %s.",
		rule.Name, english.Count(rule.Approvals, "approval"), whoIsLeft(available))
	switch {
	case available >= rule.Approvals:
		plan.Approvals = rule.Approvals
		plan.Why = fmt.Sprintf("Loosening “%s” needs the approval that the rule itself asks for.", rule.Name)
	case author.Scope.Operator && author.Kind.IsPerson():
		plan.Approvals = available
		plan.Why = shortage + " An operator needs no more than that. It is recorded as an emergency, and the team is told."
	default:
		return apperr.Errorf(apperr.Conflict,
			"%s An operator who signs in can add admins, or loosen it with the approvers who are left.", shortage)
	}
	return nil
}

func whoIsLeft(approvers int) string {
	if approvers == 0 {
		return "nobody else could approve"
	}
	return "only " + english.Count(approvers, "other admin") + " could approve"
}

// understaffed is a rule that asks a team for as many approvals as it has approvers, or more.
type understaffed struct {
	rule      policies.Rule
	team      string
	approvers int
	// isRefused is false if the team's members can still meet it, and operators can still take it back.
	isRefused bool
}

func (u understaffed) String() string {
	return fmt.Sprintf("“%s” asks for %s besides the author, but %s has only %s, counting operators.",
		u.rule.Name, english.Count(u.rule.Approvals, "approver"), u.team, english.Count(u.approvers, "active admin"))
}

func (u understaffed) refusal() string {
	return u.String() + " Ask for fewer approvals, or have an operator add admins first."
}

// findUnderstaffed looks only at rules that ask more than before, so that a team that has lost admins can still edit the rest.
func (s *Service) findUnderstaffed(
	ctx context.Context, q store.Queries, policy policies.Policy, next []policies.Rule,
) (found []understaffed, err error) {
	everyone, err := s.activeAccounts(ctx, q)
	if err != nil {
		return nil, err
	}
	for _, team := range s.teamsUnder(policy) {
		approvers := countApprovers(everyone, team, accounts.Person{})
		for _, rule := range next {
			askedAsMuch := func(old policies.Rule) bool {
				return old.Name == rule.Name && old.CoversTeam(team) && old.Approvals >= rule.Approvals
			}
			if !rule.CoversTeam(team) || rule.Approvals < max(approvers, 1) || slices.ContainsFunc(policy.Rules, askedAsMuch) {
				continue
			}
			// A team's own rule must leave one admin over, or none of them could ask to loosen it.
			found = append(found, understaffed{rule, team, approvers, policy.Team != "" || rule.Approvals > approvers})
		}
	}
	return found, nil
}

// teamsUnder names the teams that a policy can govern.
func (s *Service) teamsUnder(policy policies.Policy) (names []string) {
	for _, team := range s.owners.Teams(auth.Everything) {
		if team.Name == cmp.Or(policy.Team, team.Name) {
			names = append(names, team.Name)
		}
	}
	return names
}
