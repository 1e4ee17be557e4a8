package change

import (
	"context"
	"errors"
	"slices"
	"strings"

	"example.com/watchbill/internal/model/accounts"
	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/store"
)

// accountOf returns an actor's account, with the rights that it has now.
func (s *Service) accountOf(ctx context.Context, q store.Queries, actor auth.Actor) (account accounts.Person, err error) {
	account, err = q.Person(ctx, actor.ID)
	if err != nil && !errors.Is(err, apperr.ErrNotFound) {
		return account, err
	}
	account.ID, account.Name = actor.ID, actor.Name
	account.Scope, err = s.rightsOf(ctx, actor.ID)
	return account, err
}

// isSamePerson also knows someone who has both a password and single sign-on, under one login.
func isSamePerson(a, b accounts.Person) bool {
	return a.ID == b.ID || a.Kind.IsPerson() && b.Kind.IsPerson() && a.Login != "" && strings.EqualFold(a.Login, b.Login)
}

// mayHaveAsked reports whether the approver may be the one behind the requester's account.
func mayHaveAsked(approver, requester accounts.Person) bool {
	return isSamePerson(approver, requester) || requester.Kind == accounts.PersonFolder && approver.Scope.Operator
}

// activeAccounts lists the people who can sign in now, with their rights. Tokens of no person are left out.
func (s *Service) activeAccounts(ctx context.Context, q store.Queries) (accounts []accounts.Person, err error) {
	people, err := q.People(ctx)
	if err != nil {
		return nil, err
	}
	for _, person := range people {
		if !person.Kind.IsPerson() {
			continue
		}
		if person.Scope, err = s.rightsOf(ctx, person.ID); err != nil {
			return nil, err
		}
		accounts = append(accounts, person)
	}
	return accounts, nil
}

// countApprovers counts the people who could give the approvals that a rule asks of the requester's change to the team.
func countApprovers(everyone []accounts.Person, team string, requester accounts.Person) int {
	var counted []accounts.Person
	for _, account := range everyone {
		isCounted := slices.ContainsFunc(counted, func(other accounts.Person) bool { return isSamePerson(account, other) })
		if account.Scope.Can(auth.Administer, team) && !mayHaveAsked(account, requester) && !isCounted {
			counted = append(counted, account)
		}
	}
	return len(counted)
}

// checkApprovers refuses approvals that do not each come from another person than the requester and each other.
func (s *Service) checkApprovers(ctx context.Context, q store.Queries, op ops.Operation) error {
	if len(op.Decisions) == 0 {
		return nil
	}
	requester, err := s.accountOf(ctx, q, op.Requester)
	if err != nil {
		return err
	}
	byRule, err := s.approvalsByRule(ctx, q, op.Plan)
	if err != nil {
		return err
	}
	var earlier []accounts.Person
	for _, decision := range op.Decisions {
		approver, err := s.accountOf(ctx, q, decision.By)
		if err != nil {
			return err
		}
		switch {
		case approver.Kind == accounts.PersonFolder && !s.folderMayApprove(ctx, q, op, requester):
			return apperr.Errorf(apperr.Forbidden, "This needs a person. "+
				"The data folder's token could be anyone's, so it gives only the single approval of a member's change.")
		case isSamePerson(approver, requester):
			return apperr.Errorf(apperr.Forbidden, "Nobody approves their own request, with whichever of their accounts.")
		case byRule > 0 && mayHaveAsked(approver, requester):
			return apperr.Errorf(apperr.Forbidden, "The rule needs an admin who is no operator. "+
				"This was asked with the data folder's token, which may be any operator's.")
		case slices.ContainsFunc(earlier, func(other accounts.Person) bool { return isSamePerson(approver, other) }):
			return apperr.Errorf(apperr.Conflict,
				"%s has approved this with another account, and one person is one approver.", approver.Name)
		}
		earlier = append(earlier, approver)
	}
	return nil
}

// folderMayApprove allows only what is safe whichever admin or operator holds the data folder.
func (s *Service) folderMayApprove(ctx context.Context, q store.Queries, op ops.Operation, requester accounts.Person) bool {
	switch {
	case op.Approvals > 1, isPolicyChange(op.Plan):
		return false
	case requester.Kind.IsPerson():
		return !requester.Scope.Can(auth.Administer, op.Team) // an admin may be the holder
	}
	return !s.removesGuard(ctx, q, op.Plan)
}
