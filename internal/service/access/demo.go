package access

import (
	"context"
	"slices"

	"example.com/watchbill/internal/model/accounts"
	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/store"
)

// EnsureDemoAccount makes a role that visitors of the demo can choose, or resets it to this name and scope.
func (s *Service) EnsureDemoAccount(ctx context.Context, login, name string, scope auth.Scope) (caller auth.Caller, err error) {
	err = s.write(ctx, func(tx *store.Tx) error {
		person, err := ensure(ctx, tx, accounts.Person{Kind: accounts.PersonDemo, Login: login, Name: name, Scope: scope})
		caller = auth.Caller{Actor: person.Actor(), Scope: scope}
		return err
	})
	return caller, err
}

// EnsureDemoToken returns former if that is still a token of the account's, and otherwise a new one.
func (s *Service) EnsureDemoToken(ctx context.Context, account auth.Actor, former string) (string, error) {
	if caller, err := s.Recheck(ctx, accounts.CredentialToken, former); err == nil && caller.ID == account.ID {
		return former, nil
	}
	var token Issued
	err := s.write(ctx, func(tx *store.Tx) (err error) {
		token, err = issueToken(ctx, tx, auth.Watchbill, accounts.Credential{Person: account.ID, Name: "demo.json"}, 365*day)
		return err
	})
	return token.Secret, err
}

// demoRoles lists the accounts that a visitor can choose.
func (s *Service) demoRoles(ctx context.Context) ([]accounts.Person, error) {
	people, err := s.store.People(ctx)
	return slices.DeleteFunc(people, func(p accounts.Person) bool {
		return p.Kind != accounts.PersonDemo || s.statusOf(p) != accounts.Active
	}), err
}

// SignInAs begins a session as one of the demo's roles.
func (s *Service) SignInAs(ctx context.Context, login string, from Client) (session Issued, err error) {
	err = s.write(ctx, func(tx *store.Tx) error {
		person, err := tx.PersonLike(ctx, accounts.Person{Kind: accounts.PersonDemo, Login: login})
		if isMissing(err) || err == nil && s.statusOf(person) != accounts.Active {
			return apperr.Invalidf("/role", "There is no such role to choose.")
		} else if err != nil {
			return err
		}
		session, err = s.beginSession(ctx, tx, person, from)
		return err
	})
	return session, err
}
