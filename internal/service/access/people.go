package access

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/watchbill/internal/model/accounts"
	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/history"
	"example.com/watchbill/store"
)

const (
	invitationLifetime = 7 * day
	resetLifetime      = day
	// noPassword is the hash of an account whose password was reset. Nothing matches it.
	noPassword = "!"
)

// People lists every account by name, for operators and auditors.
func (s *Service) People(ctx context.Context, scope auth.Scope) ([]accounts.Account, error) {
	if !scope.SeesAll() {
		return nil, apperr.Errorf(apperr.Forbidden, "Only operators and auditors see everyone's accounts.")
	}
	people, err := s.store.People(ctx)
	everyone := make([]accounts.Account, len(people))
	for i, person := range people {
		everyone[i] = s.accountOf(person)
	}
	slices.SortStableFunc(everyone, func(a, b accounts.Account) int {
		return strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name))
	})
	return everyone, err
}

func (s *Service) accountOf(person accounts.Person) accounts.Account {
	standing := s.statusOf(person)
	if standing == accounts.Active && person.Password == noPassword {
		standing = accounts.NoPassword
	}
	person.Scope, person.Password = s.effectiveScope(person), ""
	return accounts.Account{Person: person, Status: standing}
}

// TeamMembers lists the teams that the scope sees, each with those who have a role in it.
func (s *Service) TeamMembers(ctx context.Context, scope auth.Scope) ([]accounts.TeamMembers, error) {
	everyone, err := s.People(ctx, auth.Everything)
	crews := []accounts.TeamMembers{}
	for _, team := range s.teams {
		if !scope.Can(auth.See, team.Name) {
			continue
		}
		crew := accounts.TeamMembers{Team: team, People: []accounts.TeamMember{}}
		for _, role := range slices.Backward(auth.Roles) {
			for _, account := range everyone {
				if account.Scope.Roles[team.Name] == role && !account.Disabled {
					crew.People = append(crew.People, accounts.TeamMember{Actor: account.Actor(), Role: role, Kind: account.Kind, Status: account.Status})
				}
			}
		}
		crews = append(crews, crew)
	}
	return crews, err
}

// manage commits an operator's change to accounts. Team admins may not, nor may services: with an
// account of their own making, either could approve what they asked for themselves.
func (s *Service) manage(ctx context.Context, caller auth.Caller, change func(*store.Tx) error) error {
	return s.write(ctx, func(tx *store.Tx) error {
		// Read again, or two operators could each take away the other's role.
		current, err := s.ScopeOf(ctx, caller.ID)
		if err != nil {
			return err
		}
		if !caller.Manages() || !current.Operator {
			return ErrNotOperator
		}
		return change(tx)
	})
}

// ErrNotOperator refuses a caller who does not manage accounts.
var ErrNotOperator = apperr.Errorf(apperr.Forbidden, "Only an operator in person manages accounts.")

func (s *Service) managePerson(ctx context.Context, caller auth.Caller, id string, change func(*store.Tx, accounts.Person) error) error {
	return s.manage(ctx, caller, func(tx *store.Tx) error {
		person, err := tx.Person(ctx, id)
		if err != nil {
			return err
		}
		return change(tx, person)
	})
}

// Invite makes a local account, and the link by which its owner chooses a password.
func (s *Service) Invite(ctx context.Context, caller auth.Caller, login, name string, scope auth.Scope) (link Issued, err error) {
	err = s.manage(ctx, caller, func(tx *store.Tx) error {
		if !s.settings.allowsLocal() {
			return errNoLocal
		}
		person, err := named(accounts.Person{Kind: accounts.PersonLocal}, login, name)
		if err != nil {
			return err
		}
		if person, err = s.addAccount(ctx, tx, caller, person, scope); err != nil {
			return err
		}
		link, err = issue(ctx, tx, accounts.Credential{Kind: accounts.CredentialLink, Person: person.ID}, invitationLifetime)
		return err
	})
	return link, err
}

// AddService makes an account for a program, which then gets tokens. It returns the account's id.
func (s *Service) AddService(ctx context.Context, caller auth.Caller, name string, scope auth.Scope) (id string, err error) {
	err = s.manage(ctx, caller, func(tx *store.Tx) error {
		name, err := tidy("name", name)
		if err != nil {
			return err
		}
		service, err := s.addAccount(ctx, tx, caller, accounts.Person{Kind: accounts.PersonService, Login: name, Name: name}, scope)
		id = service.ID
		return err
	})
	return id, err
}

func (s *Service) addAccount(
	ctx context.Context, tx *store.Tx, caller auth.Caller, person accounts.Person, scope auth.Scope,
) (_ accounts.Person, err error) {
	if person.Scope, err = s.checkedScope(scope); err != nil {
		return person, err
	}
	if person, err = add(ctx, tx, person); err != nil {
		return person, err
	}
	if err := auditTeamRoles(ctx, tx, caller.Actor, auth.Scope{}, person); err != nil {
		return person, err
	}
	return person, tx.Audit(ctx, history.AuditEntry{
		Actor: caller.Actor, Action: "person.create", Object: person.ID,
		Summary: fmt.Sprintf("Made a %s account for %s, with %s", person.Kind, person.Name, rolesInWords(person.Scope)),
		Detail:  change{After: person.Scope},
	})
}

// checkedScope refuses unknown teams and roles, and keeps only what an account can have.
func (s *Service) checkedScope(scope auth.Scope) (auth.Scope, error) {
	roles := maps.Clone(scope.Roles)
	maps.DeleteFunc(roles, func(_ string, role auth.Role) bool { return role == "" })
	scope = auth.Scope{Operator: scope.Operator, Auditor: scope.Auditor && !scope.Operator, Roles: roles}
	for _, team := range scope.Teams() {
		if _, exists := s.teams.Find(team); !exists {
			return scope, apperr.Invalidf("/roles", "There is no team %q.", team)
		}
		if !slices.Contains(auth.Roles, roles[team]) {
			return scope, apperr.Invalidf("/roles/"+team, "The role must be one of %v.", auth.Roles)
		}
	}
	return scope, nil
}

// SetRoles replaces an account's roles. A revision, if given, must be the account's.
func (s *Service) SetRoles(ctx context.Context, caller auth.Caller, id string, scope auth.Scope, revision string) error {
	return s.managePerson(ctx, caller, id, func(tx *store.Tx, person accounts.Person) (err error) {
		history := filters.Audit{Object: id, Action: "person.roles"}
		if err := store.CheckRevision(ctx, tx, revision, s.effectiveScope(person), rolesInWords, history); err != nil {
			return err
		}
		switch {
		case person.Kind == accounts.PersonSignOn:
			return apperr.Errorf(apperr.Conflict, "These roles follow the person's groups at the identity provider. Change them there.")
		case id == caller.ID && !scope.Operator:
			return apperr.Errorf(apperr.Conflict, "You cannot give up being an operator yourself. Ask another operator, so that one always remains.")
		}
		before := person.Scope
		if person.Scope, err = s.checkedScope(scope); err != nil {
			return err
		}
		return saveRoles(ctx, tx, caller.Actor, before, person)
	})
}

// saveRoles stores an account, and audits its roles if they differ from before.
func saveRoles(ctx context.Context, tx *store.Tx, by auth.Actor, before auth.Scope, person accounts.Person) error {
	if err := tx.SavePerson(ctx, person); err != nil || before.Key() == person.Scope.Key() {
		return err
	}
	if err := auditTeamRoles(ctx, tx, by, before, person); err != nil {
		return err
	}
	return tx.Audit(ctx, history.AuditEntry{
		Actor: by, Action: "person.roles", Object: person.ID, Detail: change{before, person.Scope},
		Summary: fmt.Sprintf("Changed %s from %s to %s", person.Name, rolesInWords(before), rolesInWords(person.Scope)),
	})
}

func rolesInWords(scope auth.Scope) string {
	if roles := scope.RoleNames(); len(roles) > 0 {
		return strings.Join(roles, ", ")
	}
	return "no role"
}

// SetDisabled disables an account, which ends all its sessions, tokens and links for good, or enables it again.
func (s *Service) SetDisabled(ctx context.Context, caller auth.Caller, id string, isDisabled bool) error {
	return s.managePerson(ctx, caller, id, func(tx *store.Tx, person accounts.Person) error {
		if person.Disabled == isDisabled {
			return nil
		}
		if id == caller.ID {
			return apperr.Errorf(apperr.Conflict, "You cannot disable your own account. Ask another operator, so that one always remains.")
		}
		entry := history.AuditEntry{Actor: caller.Actor, Action: "person.enable", Object: id, Summary: "Enabled " + person.Name}
		person.Disabled = isDisabled
		if isDisabled {
			entry.Action, entry.Summary = "person.disable", "Disabled "+person.Name
		}
		return errors.Join(tx.SavePerson(ctx, person), tx.SetRenewal(ctx, id, nil), auditAccount(ctx, tx, entry, person),
			tx.RemoveCredentials(ctx, id, "", accounts.CredentialSession, accounts.CredentialToken, accounts.CredentialLink))
	})
}

// ResetPassword ends a local account's password, sessions and earlier links, and returns a link that sets a new one.
func (s *Service) ResetPassword(ctx context.Context, caller auth.Caller, id string) (link Issued, err error) {
	err = s.managePerson(ctx, caller, id, func(tx *store.Tx, person accounts.Person) (err error) {
		lifetime, summary := invitationLifetime, "Renewed the invitation of "
		switch {
		case person.Kind != accounts.PersonLocal || !s.settings.allowsLocal():
			return errHasNoPassword
		case person.Disabled:
			return apperr.Errorf(apperr.Conflict, "This account is disabled. Enable it first.")
		case id == caller.ID:
			return apperr.Errorf(apperr.Conflict, "Change your own password on your account's page.")
		case person.Password != "":
			person.Password, lifetime, summary = noPassword, resetLifetime, "Reset the password of "
		}
		if err := tx.SavePerson(ctx, person); err != nil {
			return err
		}
		if err := tx.RemoveCredentials(ctx, id, "", accounts.CredentialSession, accounts.CredentialLink); err != nil {
			return err
		}
		if link, err = issue(ctx, tx, accounts.Credential{Kind: accounts.CredentialLink, Person: id}, lifetime); err != nil {
			return err
		}
		entry := history.AuditEntry{Actor: caller.Actor, Action: "password.reset", Object: id, Summary: summary + person.Name}
		return auditAccount(ctx, tx, entry, person)
	})
	return link, err
}

var errHasNoPassword = apperr.Errorf(apperr.Conflict, "This account does not sign in with a password.")
