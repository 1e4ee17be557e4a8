package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/model/history"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/policies"
	"example.com/watchbill/store"
)

// storePolicy puts an approved change of policy in force, with its audit entries. A Conflict says why it no longer may be.
func (s *Service) storePolicy(ctx context.Context, tx *store.Tx, op ops.Operation) error {
	was, err := tx.ChangePolicy(ctx, op.Team)
	if err != nil {
		return err
	}
	next, err := proposedRules(op.Plan)
	if err != nil {
		return err
	}
	if err := s.checkPolicyChange(ctx, tx.Queries, op, was, next); err != nil {
		return err
	}
	loosened, err := strictestLoosened(ctx, tx.Queries, op.Plan)
	if err != nil {
		return err
	}
	edit := ruleEdit{was.Rules, next}
	err = errors.Join(
		tx.SetChangePolicy(ctx, policies.Policy{Team: op.Team, Rules: next, Operation: op.ID, By: op.Requester, At: tx.Now}),
		tx.Audit(ctx, history.AuditEntry{
			Actor: op.Requester, Action: policyChanged, Team: op.Team, Object: op.ID, Detail: edit,
			Summary: fmt.Sprintf("Changed the policy of %s: %s.", cmp.Or(op.Team, "every team"), edit.summary()),
		}))
	if op.Team == "" {
		err = errors.Join(err, s.auditFloor(ctx, tx, op.Requester, edit))
	}
	if loosened != nil && loosened.Approvals > len(op.Decisions) {
		err = errors.Join(err, s.auditRecovery(ctx, tx, op, edit))
	}
	return err
}

// checkPolicyChange asks again all that was asked when the change was planned, of the policy and the people of this moment.
func (s *Service) checkPolicyChange(
	ctx context.Context, q store.Queries, op ops.Operation, was policies.Policy, next []policies.Rule,
) error {
	if err := checkPolicyPlan(ctx, q, op.Plan); err != nil {
		return err
	}
	shortages, err := s.findUnderstaffed(ctx, q, was, next)
	if err != nil {
		return err
	}
	for _, shortage := range shortages {
		if shortage.isRefused {
			return apperr.Errorf(apperr.Conflict, "%s", shortage.refusal())
		}
	}
	author, err := s.accountOf(ctx, q, op.Requester)
	if err != nil {
		return err
	}
	again := *op.Plan
	if err := s.applyLoosening(ctx, q, author, &again); err != nil {
		return err
	}
	if again.Approvals > len(op.Decisions) {
		return apperr.Errorf(apperr.Conflict, "It now needs %s. %s", english.Count(again.Approvals, "approval"), again.Why)
	}
	return nil
}

// auditFloor gives each team whose rules differ an entry of its own, which shows nothing of the other teams.
func (s *Service) auditFloor(ctx context.Context, tx *store.Tx, by auth.Actor, edit ruleEdit) (err error) {
	for _, team := range s.teamsUnder(policies.Policy{}) {
		scope := auth.Everything.Within(auth.Limit{Team: team})
		own := ruleEdit{floorSeenBy(scope, edit.Before), floorSeenBy(scope, edit.After)}
		if own.String() == "" {
			continue
		}
		err = errors.Join(err, tx.Audit(ctx, history.AuditEntry{
			Actor: by, Action: floorChanged, Team: team, Detail: own,
			Summary: fmt.Sprintf("Changed the rules that operators set for the team: %s.", own),
		}))
	}
	return err
}

// auditRecovery records each rule that was loosened without the approvals that it asked for, for the teams that it covered.
func (s *Service) auditRecovery(ctx context.Context, tx *store.Tx, op ops.Operation, edit ruleEdit) (err error) {
	for _, rule := range policies.Loosened(edit.Before, edit.After, op.Plan.Created) {
		if rule.Approvals <= len(op.Decisions) {
			continue
		}
		var others []string
		for _, team := range s.teamsUnder(policies.Policy{}) {
			if op.Team == "" && rule.CoversTeam(team) {
				others = append(others, team)
			}
		}
		entry := history.AuditEntry{
			Actor: op.Requester, Action: policyRecovered, Team: op.Team, Object: op.ID,
			Summary: fmt.Sprintf("Loosened “%s” with %d of the %s that it asks for, as nobody else was left to approve.",
				rule.Name, len(op.Decisions), english.Count(rule.Approvals, "approval")),
		}
		err = errors.Join(err, tx.Audit(ctx, entry))
		entry.Object = "" // the floor's operations are closed to teams
		err = errors.Join(err, tx.AuditForTeams(ctx, entry, others...))
	}
	return err
}
