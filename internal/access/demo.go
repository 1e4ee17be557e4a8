package access

import (
	"context"
	"slices"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/store"
)

// EnsureDemoAccount makes a role that visitors of the demo can choose, or resets it to this name and scope.
func (s *Service) EnsureDemoAccount(ctx context.Context, login, name string, scope fleet.Scope) (caller fleet.Caller, err error) {
	err = s.write(ctx, func(tx *store.Tx) error {
		person, err := ensure(ctx, tx, fleet.Person{Kind: fleet.PersonDemo, Login: login, Name: name, Scope: scope})
		caller = fleet.Caller{Actor: person.Actor(), Scope: scope}
		return err
	})
	return caller, err
}

// EnsureDemoToken returns former if that is still a token of the account's, and otherwise a new one.
func (s *Service) EnsureDemoToken(ctx context.Context, account fleet.Actor, former string) (string, error) {
	if caller, err := s.Recheck(ctx, fleet.CredentialToken, former); err == nil && caller.ID == account.ID {
		return former, nil
	}
	var token Issued
	err := s.write(ctx, func(tx *store.Tx) (err error) {
		token, err = issueToken(ctx, tx, fleet.Watchbill, fleet.Credential{Person: account.ID, Name: "demo.json"}, 365*day)
		return err
	})
	return token.Secret, err
}

// demoRoles lists the accounts that a visitor can choose.
func (s *Service) demoRoles(ctx context.Context) ([]fleet.Person, error) {
	people, err := s.store.People(ctx)
	return slices.DeleteFunc(people, func(p fleet.Person) bool { return p.Kind != fleet.PersonDemo || s.standingOf(p) != fleet.Active }), err
}

// SignInAs begins a session as one of the demo's roles.
func (s *Service) SignInAs(ctx context.Context, login string, from Client) (session Issued, err error) {
	err = s.write(ctx, func(tx *store.Tx) error {
		person, err := tx.PersonLike(ctx, fleet.Person{Kind: fleet.PersonDemo, Login: login})
		if isMissing(err) || err == nil && s.standingOf(person) != fleet.Active {
			return fleet.Invalidf("/role", "There is no such role to choose.")
		} else if err != nil {
			return err
		}
		session, err = s.beginSession(ctx, tx, person, from)
		return err
	})
	return session, err
}
