package access

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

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
	// Retries counts the visits before this one, whose scopes the provider refused.
	Retries int
}

// SignOnRetry is the error with which FinishSignOn sends the browser to the provider once more, to ask for fewer scopes.
type SignOnRetry struct {
	Address string
	Attempt SignOnAttempt
}

func (*SignOnRetry) Error() string { return "the identity provider refused an optional scope" }

func (a SignOnAttempt) derive(purpose string) string {
	hash := hashOf(purpose + " " + a.Verifier)
	return base64.RawURLEncoding.EncodeToString(hash[:])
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
	attempt = SignOnAttempt{Verifier: oauth2.GenerateVerifier(), ReturnURL: returnURL}
	return s.authorizationURL(at, attempt), attempt, nil
}

func (s *Service) authorizationURL(at *endpoints, attempt SignOnAttempt) string {
	options := []oauth2.AuthCodeOption{
		oauth2.SetAuthURLParam("redirect_uri", attempt.ReturnURL),
		oauth2.S256ChallengeOption(attempt.Verifier),
		oidc.Nonce(attempt.derive("nonce")),
		oauth2.SetAuthURLParam("scope", strings.Join(at.scopesFor(attempt), " ")),
		// Google wants this in place of the offline_access scope, and OAuth has the others ignore it.
		oauth2.AccessTypeOffline,
	}
	if prompt := s.idp.settings.Prompt; prompt != "" {
		options = append(options, oauth2.SetAuthURLParam("prompt", prompt))
	}
	return at.oauth.AuthCodeURL(attempt.derive("state"), options...)
}

// retryAfter returns the next attempt if the provider's error code refuses a scope that Watchbill can do without, or else nil.
func (s *Service) retryAfter(ctx context.Context, attempt SignOnAttempt, code string) *SignOnRetry {
	if !refusesScope(code) {
		return nil
	}
	at, err := s.idp.endpoints(ctx)
	if err != nil || attempt.Retries >= len(at.scopeSets)-1 {
		return nil
	}
	s.log.InfoContext(ctx, "the identity provider refused the scopes; asking for others", "scopes", at.scopesFor(attempt), "error", code)
	next := SignOnAttempt{Verifier: oauth2.GenerateVerifier(), ReturnURL: attempt.ReturnURL, Retries: attempt.Retries + 1}
	return &SignOnRetry{s.authorizationURL(at, next), next}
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
		if retry := s.retryAfter(ctx, attempt, answer.Get("error")); retry != nil {
			return Issued{}, retry
		}
		code := fmt.Sprintf("%.40q", answer.Get("error"))
		return refuse("", " by the identity provider: "+code,
			apperr.Errorf(apperr.Forbidden, "The identity provider did not sign you in. It says %s.", code))
	}
	who, given, err := s.redeem(oidc.ClientContext(ctx, s.idp.client), attempt, answer.Get("code"))
	if retry := s.retryAfter(ctx, attempt, errorCode(err)); retry != nil {
		return Issued{}, retry
	}
	if err != nil {
		return refuse("", ": the identity provider's answer could not be verified", s.signOnFailed(ctx, err))
	}

	var person accounts.Person
	var session Issued
	err = s.write(ctx, func(tx *store.Tx) (err error) {
		if person, err = s.saveIdentity(ctx, tx, who, given); err == nil && !person.Disabled && len(person.Groups) > 0 {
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
	if given.RefreshToken == "" {
		s.log.WarnContext(ctx, "the identity provider gave no refresh token, so the account may lapse after confirm_within", "name", person.Name)
	}
	return session, nil
}

func (s *Service) redeem(ctx context.Context, attempt SignOnAttempt, code string) (who identity, given refreshGrant, err error) {
	at, err := s.idp.endpoints(ctx)
	if err != nil {
		return who, given, err
	}
	form := url.Values{
		"grant_type": {"authorization_code"}, "code": {code}, "redirect_uri": {attempt.ReturnURL}, "code_verifier": {attempt.Verifier},
	}
	token, err := at.requestToken(ctx, form, nil)
	if err != nil {
		return who, given, err
	}
	if who, err = s.idp.identify(ctx, at, token); err == nil && who.nonce != attempt.derive("nonce") {
		err = errors.New("the ID token is missing, or was issued for another sign-on")
	}
	return who, refreshGrant{token.RefreshToken, at.oauth.ClientID, at.scopesFor(attempt)}, err
}

// saveIdentity brings an account into line with what the provider says. A stranger with no role gets no account.
func (s *Service) saveIdentity(ctx context.Context, tx *store.Tx, who identity, given refreshGrant) (accounts.Person, error) {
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
	err = saveRoles(ctx, tx, auth.Actor{Name: "Identity provider"}, before.Scope, person)
	if err != nil || given.RefreshToken == "" || person.Disabled {
		return person, err
	}
	return person, tx.SetRenewal(ctx, person.ID, s.sealGrant(given, person.ID))
}
