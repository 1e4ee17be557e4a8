package change

import (
	"context"
	"errors"
	"slices"
	"strings"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/store"
)

// accountOf returns an actor's account, with the rights that it has now.
func (s *Service) accountOf(ctx context.Context, q store.Queries, actor fleet.Actor) (account fleet.Person, err error) {
	account, err = q.Person(ctx, actor.ID)
	if err != nil && !errors.Is(err, fleet.ErrNotFound) {
		return account, err
	}
	account.ID, account.Name = actor.ID, actor.Name
	account.Scope, err = s.rightsOf(ctx, actor.ID)
	return account, err
}

// isSamePerson also knows someone who has both a password and single sign-on, under one login.
func isSamePerson(a, b fleet.Person) bool {
	return a.ID == b.ID || a.Kind.IsPerson() && b.Kind.IsPerson() && a.Login != "" && strings.EqualFold(a.Login, b.Login)
}

// mayHaveAsked reports whether the approver may be the one behind the requester's account.
func mayHaveAsked(approver, requester fleet.Person) bool {
	return isSamePerson(approver, requester) || requester.Kind == fleet.PersonFolder && approver.Scope.Operator
}

// activeAccounts lists the people who can sign in now, with their rights. Tokens of no person are left out.
func (s *Service) activeAccounts(ctx context.Context, q store.Queries) (accounts []fleet.Person, err error) {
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
func countApprovers(accounts []fleet.Person, team string, requester fleet.Person) int {
	var counted []fleet.Person
	for _, account := range accounts {
		isCounted := slices.ContainsFunc(counted, func(other fleet.Person) bool { return isSamePerson(account, other) })
		if account.Scope.Can(fleet.Administer, team) && !mayHaveAsked(account, requester) && !isCounted {
			counted = append(counted, account)
		}
	}
	return len(counted)
}

// checkApprovers refuses approvals that do not each come from another person than the requester and each other.
func (s *Service) checkApprovers(ctx context.Context, q store.Queries, op fleet.Operation) error {
	if len(op.Decisions) == 0 {
		return nil
	}
	requester, err := s.accountOf(ctx, q, op.Requester)
	if err != nil {
		return err
	}
	byRule, err := approvalsByRule(ctx, q, op.Plan)
	if err != nil {
		return err
	}
	var earlier []fleet.Person
	for _, decision := range op.Decisions {
		approver, err := s.accountOf(ctx, q, decision.By)
		if err != nil {
			return err
		}
		switch {
		case approver.Kind == fleet.PersonFolder && !s.folderMayApprove(ctx, q, op, requester):
			return fleet.Errorf(fleet.Forbidden, "This needs a person. "+
				"The data folder's token could be anyone's, so it gives only the single approval of a member's change.")
		case isSamePerson(approver, requester):
			return fleet.Errorf(fleet.Forbidden, "Nobody approves their own request, with whichever of their accounts.")
		case byRule > 0 && mayHaveAsked(approver, requester):
			return fleet.Errorf(fleet.Forbidden, "The rule needs an admin who is no operator. "+
				"This was asked with the data folder's token, which may be any operator's.")
		case slices.ContainsFunc(earlier, func(other fleet.Person) bool { return isSamePerson(approver, other) }):
			return fleet.Errorf(fleet.Conflict,
				"%s has approved this with another account, and one person is one approver.", approver.Name)
		}
		earlier = append(earlier, approver)
	}
	return nil
}

// folderMayApprove allows only what is safe whichever admin or operator holds the data folder.
func (s *Service) folderMayApprove(ctx context.Context, q store.Queries, op fleet.Operation, requester fleet.Person) bool {
	switch {
	case op.Approvals > 1, isPolicyChange(op.Plan):
		return false
	case requester.Kind.IsPerson():
		return !requester.Scope.Can(fleet.Administer, op.Team) // an admin may be the holder
	}
	return !s.removesGuard(ctx, q, op.Plan)
}
