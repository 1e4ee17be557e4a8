package access

import (
	"context"
	"net/netip"
	"strings"

	"example.com/watchbill/internal/model/accounts"
	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/history"
	"example.com/watchbill/store"
)

// maxSessions is how many sessions one account keeps. A further one ends the oldest.
const maxSessions = 50

// Client is where a request comes from.
type Client struct {
	Address netip.Addr `json:"address"`
	// UserAgent is the browser's own word, and only ever shown.
	UserAgent string `json:"-"`
}

// Network is the client's key in rate limits. One IPv6 subscriber has a whole /64.
func (c Client) Network() string {
	if network, err := c.Address.Prefix(64); err == nil && c.Address.Is6() {
		return network.String()
	}
	return c.Address.String()
}

// browser names the client in a few words, by which a person can tell their sessions apart.
func (c Client) browser() string {
	first := func(otherwise string, marksAndNames ...string) string {
		for i := 0; i < len(marksAndNames); i += 2 {
			if strings.Contains(c.UserAgent, marksAndNames[i]) {
				return marksAndNames[i+1]
			}
		}
		return otherwise
	}
	return first("Unknown browser", "Edg", "Edge", "Firefox/", "Firefox", "Chrome/", "Chrome", "CriOS/", "Chrome", "Safari/", "Safari") +
		first("", "Android", " on Android", "iPhone", " on iPhone", "iPad", " on iPad", "Windows", " on Windows",
			"Mac OS", " on macOS", "Linux", " on Linux")
}

// Ways are the ways in that the sign-in page offers.
type Ways struct {
	Password bool
	// SignOn is the identity provider's title, if there is one.
	SignOn string
	// Roles are the demo's accounts.
	Roles []accounts.Person
	// AwaitsSetup says that the first operator's link has not been used yet.
	AwaitsSetup bool
}

// Ways says how one can sign in.
func (s *Service) Ways(ctx context.Context) (ways Ways, err error) {
	ways.Password = s.settings.allowsLocal()
	if s.settings.OIDC != nil {
		ways.SignOn = s.settings.OIDC.Title
	}
	if s.isDemo {
		ways.Roles, err = s.demoRoles(ctx)
	} else {
		ways.AwaitsSetup, err = s.awaitsSetup(ctx, s.store.Queries)
	}
	return ways, err
}

var (
	errWrongPassword = apperr.Errorf(apperr.Unauthenticated, "The login or the password is wrong.")
	errNoLocal       = apperr.Errorf(apperr.Forbidden, "Passwords are turned off here. Use single sign-on.")
	// anonymous is the actor of a refusal that no account can be named for.
	anonymous = auth.Actor{Name: "Someone"}
)

// SignIn begins a session for a local account. Its answer is the same for every kind of wrong.
func (s *Service) SignIn(ctx context.Context, login, password string, from Client) (session Issued, err error) {
	if !s.settings.allowsLocal() {
		return Issued{}, errNoLocal
	}
	login = strings.TrimSpace(login)
	person, err := s.store.PersonLike(ctx, accounts.Person{Kind: accounts.PersonLocal, Login: login})
	if unlessMissing(err) != nil {
		return Issued{}, err
	}
	matches, err := s.checkPassword(ctx, login, person.Password, password, from)
	if err != nil {
		return Issued{}, err
	}
	if !matches || s.statusOf(person) != accounts.Active {
		s.RecordRefusal(ctx, from, refusedSignIn(person, matches))
		return Issued{}, errWrongPassword
	}
	err = s.write(ctx, func(tx *store.Tx) error {
		// The account may have been disabled or reset while the password was compared.
		current, err := tx.Person(ctx, person.ID)
		if err != nil {
			return err
		}
		if current.Disabled || current.Password != person.Password {
			return errWrongPassword
		}
		session, err = s.beginSession(ctx, tx, current, from)
		return err
	})
	return session, err
}

// refusedSignIn leaves out an unknown login, which is often a password typed in the wrong box.
func refusedSignIn(person accounts.Person, passwordMatches bool) history.AuditEntry {
	why := "for an unknown login"
	if passwordMatches {
		why = "for " + person.Name + ", whose account is disabled"
	} else if person.ID != "" {
		why = "for " + person.Name + ": wrong password"
	}
	return history.AuditEntry{Actor: anonymous, Action: "session.refuse", Object: person.ID, Summary: "Sign-in refused " + why}
}

func (s *Service) beginSession(ctx context.Context, tx *store.Tx, person accounts.Person, from Client) (Issued, error) {
	person.SignedIn = tx.Now
	if err := tx.SavePerson(ctx, person); err != nil {
		return Issued{}, err
	}
	sessions, err := tx.Credentials(ctx, accounts.CredentialSession, person.ID)
	if err == nil && len(sessions) >= maxSessions {
		err = tx.RemoveCredential(ctx, sessions[len(sessions)-1])
	}
	if err != nil {
		return Issued{}, err
	}
	session, err := issue(ctx, tx, accounts.Credential{
		Kind: accounts.CredentialSession, Person: person.ID, Name: from.browser(), Address: from.Address.String(),
	}, s.settings.SessionLifetime)
	if err != nil {
		return Issued{}, err
	}
	return session, tx.Audit(ctx, history.AuditEntry{
		Actor: person.Actor(), Action: "session.begin", Object: person.ID, Summary: "Signed in with " + session.Name, Detail: from,
	})
}

// SignOut ends the caller's session. A token is left alone.
func (s *Service) SignOut(ctx context.Context, caller auth.Caller) error {
	return s.write(ctx, func(tx *store.Tx) error {
		session, err := tx.Credential(ctx, caller.Credential)
		if err != nil || session.Kind != accounts.CredentialSession {
			return unlessMissing(err)
		}
		if err := tx.RemoveCredential(ctx, session); err != nil {
			return err
		}
		return tx.Audit(ctx, history.AuditEntry{Actor: caller.Actor, Action: "session.end", Object: caller.ID, Summary: "Signed out"})
	})
}
