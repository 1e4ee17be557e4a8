package access

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"example.com/watchbill/internal/model/accounts"
	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/history"
	"example.com/watchbill/store"
)

// SignOnAttempt is one visit to the identity provider. The browser holds it, so strangers take up no memory here.
type SignOnAttempt struct {
	// Verifier is PKCE's secret, from which the state and the nonce derive.
	Verifier string
	// ReturnURL is where the provider sends the browser back to.
	ReturnURL string
}

func (a SignOnAttempt) derive(purpose string) string {
	hash := hashOf(purpose + " " + a.Verifier)
	return base64.RawURLEncoding.EncodeToString(hash[:])
}

func (a SignOnAttempt) returnOption() oauth2.AuthCodeOption {
	return oauth2.SetAuthURLParam("redirect_uri", a.ReturnURL)
}

// BeginSignOn returns the provider's address to send the browser to.
func (s *Service) BeginSignOn(ctx context.Context, returnURL string) (address string, attempt SignOnAttempt, err error) {
	if s.idp == nil {
		return "", attempt, apperr.ErrNotFound
	}
	at, err := s.idp.endpoints(ctx)
	if err != nil {
		return "", attempt, s.signOnFailed(ctx, err)
	}
	attempt = SignOnAttempt{oauth2.GenerateVerifier(), returnURL}
	options := []oauth2.AuthCodeOption{attempt.returnOption(), oauth2.S256ChallengeOption(attempt.Verifier),
		oidc.Nonce(attempt.derive("nonce"))}
	if prompt := s.idp.settings.Prompt; prompt != "" {
		options = append(options, oauth2.SetAuthURLParam("prompt", prompt))
	}
	return at.oauth.AuthCodeURL(attempt.derive("state"), options...), attempt, nil
}

func (s *Service) signOnFailed(ctx context.Context, cause error) error {
	s.log.ErrorContext(ctx, "single sign-on failed", "issuer", s.idp.settings.Issuer, "error", withoutBody(cause))
	return apperr.Errorf(apperr.Unavailable,
		"The identity provider did not answer as it should. Try again; if it goes on, an operator finds the cause in Watchbill's log.")
}

// FinishSignOn begins a session for whom the provider's answer names. answer is the query that it sent the browser back with.
func (s *Service) FinishSignOn(ctx context.Context, attempt SignOnAttempt, answer url.Values, from Client) (Issued, error) {
	refuse := func(personID, why string, err error) (Issued, error) {
		s.RecordRefusal(ctx, from,
			history.AuditEntry{Actor: anonymous, Action: "session.refuse", Object: personID, Summary: "Sign-on refused" + why})
		return Issued{}, err
	}
	switch {
	case s.idp == nil:
		return Issued{}, apperr.ErrNotFound
	case attempt.Verifier == "" || answer.Get("state") != attempt.derive("state"):
		return Issued{}, apperr.Errorf(apperr.Unauthenticated, "That sign-on took too long, or was not begun in this tab. Try again.")
	case answer.Has("error"):
		code := fmt.Sprintf("%.40q", answer.Get("error"))
		return refuse("", " by the identity provider: "+code,
			apperr.Errorf(apperr.Forbidden, "The identity provider did not sign you in. It says %s.", code))
	}
	who, renewal, err := s.redeem(oidc.ClientContext(ctx, s.idp.client), attempt, answer.Get("code"))
	if err != nil {
		return refuse("", ": the identity provider's answer could not be verified", s.signOnFailed(ctx, err))
	}

	var person accounts.Person
	var session Issued
	err = s.write(ctx, func(tx *store.Tx) (err error) {
		if person, err = s.saveIdentity(ctx, tx, who, renewal); err == nil && !person.Disabled && len(person.Groups) > 0 {
			session, err = s.beginSession(ctx, tx, person, from)
		}
		return err
	})
	switch {
	case err != nil:
		return Issued{}, err
	case person.Disabled:
		return refuse(person.ID, " for "+person.Name+", whose account is disabled",
			apperr.Errorf(apperr.Forbidden, "An operator has disabled your account."))
	case len(person.Groups) == 0:
		s.log.WarnContext(ctx, "none of a person's groups has a role", "name", person.Name, "claim",
			s.idp.settings.GroupsClaim, "groups", who.groups)
		return refuse(person.ID, " for "+person.Name+", none of whose groups has a role",
			apperr.Errorf(apperr.Forbidden,
				"You signed in as %s, but none of your groups has a role in Watchbill. Ask an operator which one to join.", person.Name))
	}
	return session, nil
}

func (s *Service) redeem(ctx context.Context, attempt SignOnAttempt, code string) (who identity, renewal string, err error) {
	at, err := s.idp.endpoints(ctx)
	if err != nil {
		return who, "", err
	}
	token, err := at.oauth.Exchange(ctx, code, attempt.returnOption(), oauth2.VerifierOption(attempt.Verifier))
	if err != nil {
		return who, "", err
	}
	if who, err = s.idp.identify(ctx, at, token); err == nil && who.nonce != attempt.derive("nonce") {
		err = errors.New("the ID token is missing, or was issued for another sign-on")
	}
	return who, token.RefreshToken, err
}

// saveIdentity brings an account into line with what the provider says. A stranger with no role gets no account.
func (s *Service) saveIdentity(ctx context.Context, tx *store.Tx, who identity, renewal string) (accounts.Person, error) {
	like := accounts.Person{Kind: accounts.PersonSignOn, Issuer: s.idp.settings.Issuer, Subject: who.subject}
	before, err := tx.PersonLike(ctx, like)
	if unlessMissing(err) != nil {
		return before, err
	}
	person := before
	if before.ID == "" {
		person = like
	}
	person.Login, person.Name, person.Confirmed = cmp.Or(who.login, person.Login), cmp.Or(who.name, person.Name, who.subject), tx.Now
	person.Groups = slices.DeleteFunc(slices.Clone(who.groups), func(group string) bool {
		return !slices.ContainsFunc(s.idp.settings.Groups, func(rule GroupRule) bool { return rule.Group == group })
	})
	person.Scope = s.effectiveScope(person)
	if before.ID == "" {
		if len(person.Groups) == 0 {
			return person, nil
		}
		person.ID, person.Created = fleet.NewID(), tx.Now
	}
	// A session that has lapsed stays ended; tokens work again.
	if s.statusOf(before) == accounts.Lapsed || len(person.Groups) == 0 {
		if err := tx.RemoveCredentials(ctx, person.ID, "", accounts.CredentialSession); err != nil {
			return person, err
		}
	}
	if err := saveRoles(ctx, tx, auth.Actor{Name: "Identity provider"}, before.Scope, person); err != nil || renewal == "" || person.Disabled {
		return person, err
	}
	return person, tx.SetRenewal(ctx, person.ID, s.key.Seal([]byte(renewal), person.ID))
}

func (s *Service) confirmEvery() time.Duration {
	return min(10*time.Minute, s.idp.settings.ConfirmWithin/4)
}

// Confirm asks the identity provider, by refresh token, about each account that is due.
func (s *Service) Confirm(ctx context.Context) error {
	people, err := s.store.People(ctx)
	for _, person := range people {
		isDue := person.Kind == accounts.PersonSignOn && person.Issuer == s.idp.settings.Issuer && !person.Disabled &&
			s.store.Now().Sub(person.Confirmed) >= s.confirmEvery()/2
		if !isDue || ctx.Err() != nil {
			continue
		}
		// A refresh token may work only once, so a stop must not lose its successor.
		failure := s.confirm(oidc.ClientContext(context.WithoutCancel(ctx), s.idp.client), person)
		if _, isDown := errors.AsType[*url.Error](failure); isDown {
			return failure
		} else if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", person.Name, withoutBody(failure)))
		}
	}
	return err
}

func (s *Service) confirm(ctx context.Context, person accounts.Person) error {
	sealed, err := s.store.Renewal(ctx, person.ID)
	if err != nil || len(sealed) == 0 {
		return err
	}
	// ifCurrent drops the outcome if a sign-on has brought newer word meanwhile.
	ifCurrent := func(change func(*store.Tx) error) error {
		return s.write(ctx, func(tx *store.Tx) error {
			if current, err := tx.Renewal(ctx, person.ID); err != nil || !slices.Equal(current, sealed) {
				return err
			}
			return change(tx)
		})
	}
	renewal, err := s.key.Open(sealed, person.ID)
	if err != nil { // the key was lost; the next sign-on brings a new token
		return ifCurrent(func(tx *store.Tx) error { return tx.SetRenewal(ctx, person.ID, nil) })
	}
	at, err := s.idp.endpoints(ctx)
	if err != nil {
		return err
	}
	token, err := at.oauth.TokenSource(ctx, &oauth2.Token{RefreshToken: string(renewal)}).Token()
	if refusal, is := errors.AsType[*oauth2.RetrieveError](err); is && refusal.ErrorCode == "invalid_grant" {
		return ifCurrent(func(tx *store.Tx) error { return lapse(ctx, tx, person.ID) })
	} else if err != nil {
		return err
	}
	who, unverified := s.idp.identify(ctx, at, token)
	if unverified == nil && who.subject != person.Subject {
		unverified = errors.New("the provider answered for another subject")
	}
	return errors.Join(unverified, ifCurrent(func(tx *store.Tx) error {
		if unverified != nil {
			return tx.SetRenewal(ctx, person.ID, s.key.Seal([]byte(token.RefreshToken), person.ID))
		}
		_, err := s.saveIdentity(ctx, tx, who, token.RefreshToken)
		return err
	}))
}

// lapse stops an account at once, because its provider has withdrawn the grant.
func lapse(ctx context.Context, tx *store.Tx, personID string) error {
	person, err := tx.Person(ctx, personID)
	if err != nil {
		return err
	}
	person.Confirmed = time.Time{}
	return errors.Join(tx.SavePerson(ctx, person), tx.SetRenewal(ctx, personID, nil), tx.Audit(ctx, history.AuditEntry{
		Actor: auth.Watchbill, Action: "person.lapse", Object: personID,
		Summary: "The identity provider no longer confirms " + person.Name + ", whose sessions and tokens have lapsed",
	}))
}
