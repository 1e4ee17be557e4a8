package access_test

import (
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/watchbill/internal/app/config"
	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/service/access"
	"example.com/watchbill/internal/service/access/accesstest"
	"example.com/watchbill/store"
)

// vendors are keyed by their headings in the manual.
var vendors = map[string]accesstest.Vendor{
	"Entra ID": accesstest.EntraID(),
	"Google":   accesstest.Google(),
	"Okta":     accesstest.Okta(),
	"Keycloak": accesstest.Keycloak(),
	"Dex":      accesstest.Dex(),
}

var paymentsMember = role(auth.RoleMember, "payments")

// recipe is a service set up as the manual says, but for an issuer on loopback.
type recipe struct {
	*fixture
	provider *accesstest.Replay
	settings *access.SignOnSettings
}

func followRecipe(t *testing.T, heading string, vendor accesstest.Vendor) recipe {
	t.Helper()
	_, section, _ := strings.Cut(string(must(os.ReadFile("../../../docs/sign-on.md"))), "\n## "+heading+"\n")
	_, example, _ := strings.Cut(section, "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	var file config.Config
	if err := errors.Join(config.Decode([]byte(example), &file), file.SignIn.Validate(teams)); err != nil || file.SignIn.OIDC == nil {
		t.Fatalf("the recipe for %s: %v", heading, err)
	}
	settings := file.SignIn.OIDC
	r := recipe{newFixture(t, access.Settings{}), accesstest.StartReplay(t, vendor, settings.ClientID), settings}
	settings.Issuer = r.provider.Issuer
	r.options.Dir, r.options.Settings = t.TempDir(), file.SignIn
	r.options.Settings.SessionIdle = 7 * day // so that only a lapse ends a session
	r.setSecret(accesstest.ReplaySecret)
	r.restart()
	return r
}

func forEachRecipe(t *testing.T, test func(*testing.T, recipe, accesstest.Vendor)) {
	for heading, vendor := range vendors {
		t.Run(heading, func(t *testing.T) {
			t.Parallel()
			test(t, followRecipe(t, heading, vendor), vendor)
		})
	}
}

func (r recipe) setSecret(secret string) {
	r.ok(os.WriteFile(filepath.Join(r.options.Dir, r.settings.ClientSecret.File), []byte(secret), 0o600))
}

// user is one to whom the recipe gives the role.
func (r recipe) user(role string) accesstest.User {
	rule := r.settings.Groups[slices.IndexFunc(r.settings.Groups, func(rule access.GroupRule) bool { return rule.Role == role })]
	if r.settings.GroupsClaim == "email" {
		return accesstest.User{Email: rule.Group}
	}
	return accesstest.User{Email: role + "@example.com", Groups: []string{"chess", rule.Group}}
}

func (r recipe) signOnAs(subject string, user accesstest.User) access.Issued {
	r.t.Helper()
	r.provider.SetUser(subject, user)
	session, err := r.signOn()
	r.ok(err)
	return session
}

func (r recipe) members(subjects ...string) (sessions []access.Issued) {
	r.t.Helper()
	for _, subject := range subjects {
		sessions = append(sessions, r.signOnAs(subject, r.user("member")))
	}
	return sessions
}

func (r recipe) refuse(subject string, refusal accesstest.Refusal) {
	user := r.user("member")
	user.Refusal = refusal
	r.provider.SetUser(subject, user)
}

func (r recipe) confirmAfter(span time.Duration) error {
	r.wait(span)
	return r.Confirm(r.t.Context())
}

func (r recipe) stillMembers(sessions ...access.Issued) {
	r.t.Helper()
	for _, session := range sessions {
		r.caller(session)
		r.hasScope(session.Person, paymentsMember)
	}
}

func TestEachRecipeKeepsAnAccountConfirmedWithItsPresentRoles(t *testing.T) {
	forEachRecipe(t, func(t *testing.T, r recipe, _ accesstest.Vendor) {
		session := r.members("1")[0]
		for range 3 {
			r.ok(r.confirmAfter(20 * time.Hour))
			r.stillMembers(session)
			r.restart()
		}
		r.keepsNone(r.provider.Refreshes()[0].Get("refresh_token"))

		r.provider.SetUser("1", r.user("operator"))
		r.ok(r.confirmAfter(10 * time.Minute))
		r.hasScope(session.Person, auth.Scope{Operator: true})

		r.provider.SetUser("1", accesstest.User{Email: "other@example.com"})
		r.ok(r.confirmAfter(10 * time.Minute))
		r.hasScope(session.Person, auth.Scope{})
		r.refuses(session)
	})
}

func TestEachRecipeEndsAccessAtOnceWhenTheRefreshTokenIsRefused(t *testing.T) {
	forEachRecipe(t, func(t *testing.T, r recipe, vendor accesstest.Vendor) {
		// Signing in again must bring a new refresh token, or the next refusal would go unheard.
		for i, refusal := range vendor.Refusals {
			session := r.members("1")[0]
			token := r.token(r.caller(session), strconv.Itoa(i), auth.Limit{})
			r.refuse("1", refusal)
			r.ok(r.confirmAfter(10 * time.Minute))
			r.refuses(session, token)
			r.audited(session.Person, "person.lapse", "no longer confirms")

			r.provider.Refreshes()
			r.ok(r.confirmAfter(10 * time.Minute))
			if asked := r.provider.Refreshes(); len(asked) > 0 {
				t.Errorf("after %v the token was tried again", refusal)
			}
		}
	})
}

func TestEachRecipeSitsOutAnOutageAndAWrongSecret(t *testing.T) {
	forEachRecipe(t, func(t *testing.T, r recipe, vendor accesstest.Vendor) {
		sessions := r.members("1", "2", "3")
		// The outage may begin at any point of a round.
		for answered := range len(sessions) {
			r.provider.FailAfter(answered, vendor.Outage)
			r.expect(r.confirmAfter(10*time.Minute), apperr.Internal)
			r.stillMembers(sessions...)
		}
		r.provider.FailAfter(0, accesstest.Refusal{})

		r.setSecret("expired")
		r.expect(r.confirmAfter(10*time.Hour), apperr.Internal)
		r.stillMembers(sessions...)

		r.setSecret(accesstest.ReplaySecret)
		r.ok(r.confirmAfter(10 * time.Hour))
		r.wait(10 * time.Hour)
		r.stillMembers(sessions...)
	})
}

func TestAnAnswerWithoutIDTokenOrGroupsConfirmsNothing(t *testing.T) {
	vendor := accesstest.EntraID()
	vendor.OmitsIDTokenOnRefresh, vendor.Rotates = true, true
	r := followRecipe(t, "Entra ID", vendor)
	session := r.members("1")[0]
	for range 2 {
		r.expect(r.confirmAfter(11*time.Hour), apperr.Internal)
		r.stillMembers(session)
	}
	r.expect(r.confirmAfter(3*time.Hour), apperr.Internal)
	r.refuses(session)
}

func TestGroupsInUserInfoConfirmWithoutAnIDToken(t *testing.T) {
	vendor := accesstest.Okta()
	vendor.OmitsIDTokenOnRefresh = true
	r := followRecipe(t, "Okta", vendor)
	session := r.members("1")[0]
	r.ok(r.confirmAfter(20 * time.Hour))
	r.wait(20 * time.Hour)
	r.stillMembers(session)
}

func TestTooManyGroupsForEntraIDAreNotTakenForNone(t *testing.T) {
	r := followRecipe(t, "Entra ID", accesstest.EntraID())
	session := r.members("1")[0]
	r.provider.SetUser("1", accesstest.User{Groups: make([]string, 201)})
	r.expect(r.confirmAfter(10*time.Minute), apperr.Internal)
	_, err := r.signOn()
	r.expect(err, apperr.Unavailable)
	r.stillMembers(session)
	if !strings.Contains(r.log.String(), "too many") {
		t.Errorf("the log does not say why: %s", &r.log)
	}
}

func TestAGoogleDomainGivesRoles(t *testing.T) {
	r := followRecipe(t, "Google", accesstest.Google())
	r.settings.GroupsClaim = "hd"
	r.settings.Groups = []access.GroupRule{{Group: "example.com", Role: "member", Teams: []string{"payments"}}}
	r.restart()
	session := r.signOnAs("1", accesstest.User{Email: "anyone@example.com"})
	r.ok(r.confirmAfter(10 * time.Minute))
	r.stillMembers(session)

	r.provider.SetUser("2", accesstest.User{Email: "anyone@gmail.com"})
	_, err := r.signOn()
	r.expect(err, apperr.Forbidden)
}

func TestKeycloakSignsInWithTheScopesThatItAllows(t *testing.T) {
	ownGroupsScope := accesstest.Keycloak()
	ownGroupsScope.Scopes, ownGroupsScope.OtherClientsScopes = append(ownGroupsScope.Scopes, "groups"), nil
	noOfflineScope := accesstest.Keycloak()
	noOfflineScope.Scopes = []string{"openid", "profile", "email", "groups"}
	noOfflineScope.OtherClientsScopes = []string{"offline_access"}
	for name, c := range map[string]struct {
		vendor    accesstest.Vendor
		lacksRole bool
		want      string
	}{
		"all are allowed":               {ownGroupsScope, false, "openid profile email groups offline_access"},
		"groups is another client's":    {accesstest.Keycloak(), false, "openid profile email offline_access"},
		"the user lacks the role":       {ownGroupsScope, true, "openid profile email groups"},
		"offline access is not allowed": {noOfflineScope, false, "openid profile email groups"},
		"neither is allowed":            {accesstest.Keycloak(), true, "openid profile email"},
	} {
		t.Run(name, func(t *testing.T) {
			r := followRecipe(t, "Keycloak", c.vendor)
			user := r.user("member")
			user.LacksOfflineRole = c.lacksRole
			session := r.signOnAs("1", user)
			r.ok(r.confirmAfter(10 * time.Minute))
			r.stillMembers(session)
			if got := r.provider.Refreshes()[0].Get("scope"); got != c.want {
				t.Errorf("the refresh asked for %q", got)
			}
		})
	}
}

func TestScopesThatCannotBeDroppedEndTheSignOn(t *testing.T) {
	r := followRecipe(t, "Keycloak", accesstest.Keycloak())
	r.settings.Scopes = []string{"groups"}
	r.restart()
	_, err := r.signOn()
	r.expect(err, apperr.Forbidden)

	vendor := accesstest.Keycloak()
	vendor.Scopes, vendor.OtherClientsScopes = []string{"openid"}, []string{"groups", "offline_access"}
	r = followRecipe(t, "Keycloak", vendor)
	_, err = r.signOn()
	r.expect(err, apperr.Forbidden)
	r.audited("", "session.refuse", "invalid_scope")
}

func TestDexEndsTheAccessOfWhomItsConnectorNoLongerFinds(t *testing.T) {
	dex := accesstest.Dex()
	r := followRecipe(t, "Dex", dex)
	sessions := r.members("1", "2", "3")

	// When most fail, a connector is more likely down.
	r.refuse("1", dex.Outage)
	r.refuse("2", dex.Outage)
	r.expect(r.confirmAfter(10*time.Minute), apperr.Internal)
	r.stillMembers(sessions...)

	r.provider.SetUser("2", r.user("member"))
	r.ok(r.confirmAfter(10 * time.Minute))
	r.refuses(sessions[0])
	r.stillMembers(sessions[1:]...)

	r.refuse("3", dex.Outage)
	r.ok(r.confirmAfter(10 * time.Minute))
	r.refuses(sessions[2])
	r.stillMembers(sessions[1])
}

func TestAccountsThatLapsedLongAgoDoNotLookLikeAnOutage(t *testing.T) {
	dex := accesstest.Dex()
	r := followRecipe(t, "Dex", dex)
	r.members("1", "2")
	r.wait(2 * day)
	sessions := r.members("3", "4")
	for _, subject := range []string{"1", "2", "3"} {
		r.refuse(subject, dex.Outage)
	}
	r.ok(r.confirmAfter(10 * time.Minute))
	r.refuses(sessions[0])
	r.stillMembers(sessions[1])
}

func TestARefreshKeepsToTheScopesOfItsSignOn(t *testing.T) {
	r := followRecipe(t, "Dex", accesstest.Dex())
	r.settings.Scopes = []string{"groups", "offline_access"}
	r.restart()
	session := r.members("1")[0]
	r.settings.Scopes = nil
	r.restart()
	r.ok(r.confirmAfter(10 * time.Minute))
	r.stillMembers(session)
	if got := r.provider.Refreshes()[0].Get("scope"); got != "openid groups offline_access" {
		t.Errorf("the refresh asked for %q", got)
	}
}

func TestARefreshGoesWithoutScopesIfTheyAreRefused(t *testing.T) {
	vendor := accesstest.Google()
	vendor.RefusesScopeOnRefresh = true
	r := followRecipe(t, "Google", vendor)
	session := r.members("1")[0]
	r.ok(r.confirmAfter(20 * time.Hour))
	r.wait(20 * time.Hour)
	r.stillMembers(session)
}

func TestARefusalIsHeardBeforeTheClientAuthenticationIsKnown(t *testing.T) {
	vendor := accesstest.Okta()
	vendor.NeedsBasicAuth = true
	r := followRecipe(t, "Okta", vendor)
	session := r.members("1")[0]
	r.refuse("1", vendor.Refusals[0])
	r.restart()
	r.ok(r.confirmAfter(10 * time.Minute))
	r.refuses(session)
}

func TestARefreshTokenIsNotSentAsAnotherClient(t *testing.T) {
	r := followRecipe(t, "Dex", accesstest.Dex())
	session := r.members("1")[0]
	r.settings.ClientID = "another"
	r.restart()
	if err := r.confirmAfter(10 * time.Minute); err == nil || !strings.Contains(err.Error(), "client_id") {
		t.Errorf("the round ended with %v", err)
	}
	r.stillMembers(session)
}

func TestABareRefreshTokenOfTheFirstReleaseGoesOnWorking(t *testing.T) {
	vendor := accesstest.Dex()
	vendor.Rotates = false
	r := followRecipe(t, "Dex", vendor)
	session := r.members("1")[0]
	r.ok(r.confirmAfter(10 * time.Minute))
	bare := r.options.Key.Seal([]byte(r.provider.Refreshes()[0].Get("refresh_token")), session.Person)
	r.ok(r.store.Write(t.Context(), func(tx *store.Tx) error { return tx.SetRenewal(t.Context(), session.Person, bare) }))
	for range 2 {
		r.ok(r.confirmAfter(20 * time.Hour))
		r.stillMembers(session)
	}
	if slices.ContainsFunc(r.provider.Refreshes(), func(form url.Values) bool { return form.Has("scope") }) {
		t.Error("it was sent with scopes that it may never have had")
	}
}

func TestASignOnWithoutARefreshTokenIsLogged(t *testing.T) {
	r := followRecipe(t, "Dex", accesstest.Dex())
	r.settings.Scopes = []string{"groups"}
	r.restart()
	r.members("1")
	if !strings.Contains(r.log.String(), "no refresh token") {
		t.Errorf("the log has only %s", &r.log)
	}
}
