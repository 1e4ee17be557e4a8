package access_test

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/service/access"
	"example.com/watchbill/internal/service/access/accesstest"
	"example.com/watchbill/providers"
	"example.com/watchbill/store"
)

var groupRules = []access.GroupRule{
	{Group: "platform", Role: "operator"},
	{Group: "audit", Role: "auditor"},
	{Group: "pay-dev", Role: "member", Teams: []string{"payments"}},
	{Group: "pay-leads", Role: "admin", Teams: []string{"payments"}},
	{Group: "sre", Role: "on_call", Teams: []string{"payments", "search"}},
}

func newSignOnFixture(t *testing.T) (*fixture, *accesstest.Provider) {
	t.Helper()
	provider := accesstest.StartProvider(t)
	settings := provider.Settings(groupRules...)
	settings.ConfirmWithin = time.Hour
	return newFixture(t, access.Settings{OIDC: &settings}), provider
}

// visitProvider goes as far as the browser's return to Watchbill.
func (w *fixture) visitProvider(edit func(url.Values)) (access.SignOnAttempt, url.Values) {
	address, attempt, err := w.BeginSignOn(w.t.Context(), "http://localhost/signon/callback")
	w.ok(err)
	return attempt, w.visit(address, edit)
}

func (w *fixture) visit(address string, edit func(url.Values)) url.Values {
	request := must(http.NewRequestWithContext(w.t.Context(), http.MethodGet, address, nil))
	query := request.URL.Query()
	edit(query)
	request.URL.RawQuery = query.Encode()
	request.Close = true
	answer := must(http.DefaultTransport.RoundTrip(request))
	w.ok(answer.Body.Close())
	return must(answer.Location()).Query()
}

func (w *fixture) signOn() (access.Issued, error) {
	attempt, answer := w.visitProvider(func(url.Values) {})
	for range 10 {
		session, err := w.FinishSignOn(w.t.Context(), attempt, answer, office)
		retry, is := errors.AsType[*access.SignOnRetry](err)
		if !is {
			return session, err
		}
		attempt, answer = retry.Attempt, w.visit(retry.Address, func(url.Values) {})
	}
	return access.Issued{}, errors.New("too many redirects")
}

func TestGroupsGiveRolesAndSubjectsKeyAccounts(t *testing.T) {
	w, provider := newSignOnFixture(t)
	local := w.join("dev@example.com", auth.Everything)

	provider.Next("1", accesstest.Claims{"email": "dev@example.com", "name": "Developer", "groups": []string{"sre", "pay-dev", "chess"}})
	first := w.caller(must(w.signOn()))
	w.hasScope(first.ID, auth.Scope{Roles: map[string]auth.Role{"payments": auth.RoleMemberOnCall, "search": auth.RoleOnCall}})
	w.audited(first.ID, "session.begin", "Signed in")

	provider.Next("1", accesstest.Claims{"email": "renamed@example.com", "groups": "pay-leads"})
	renamed := w.caller(must(w.signOn()))
	w.audited(first.ID, "person.roles", "to admin in payments")
	provider.Next("2", accesstest.Claims{"email": "dev@example.com", "groups": []string{"audit"}})
	heir := w.caller(must(w.signOn()))
	if renamed.ID != first.ID || heir.ID == first.ID || heir.ID == local.Person || first.ID == local.Person || !heir.Auditor {
		t.Errorf("accounts were confused: %+v, %+v, %+v", first, renamed, heir)
	}
	w.expect(w.SetRoles(t.Context(), w.operator, first.ID, auth.Everything, ""), apperr.Conflict)

	w.options.Settings.OIDC.Groups = groupRules[:3]
	w.restart()
	w.hasScope(first.ID, auth.Scope{})
}

func TestWhereGroupsAreFound(t *testing.T) {
	for name, c := range map[string]struct {
		claim  string
		claims accesstest.Claims
		code   apperr.Code
	}{
		"nested":            {"realm_access.roles", accesstest.Claims{"realm_access": map[string]any{"roles": []any{7, "platform"}}}, ""},
		"named by a URL":    {"https://example.com/groups", accesstest.Claims{"https://example.com/groups": []string{"platform"}}, ""},
		"only in user info": {"groups", accesstest.Claims{accesstest.OnlyUserInfo: accesstest.Claims{"groups": []string{"platform"}}}, ""},
		"another's info": {"groups", accesstest.Claims{accesstest.OnlyUserInfo: accesstest.Claims{"sub": "2", "groups": "platform"}},
			apperr.Unavailable},
		"a verified address": {"email", accesstest.Claims{"email": "platform", "email_verified": true}, ""},
		"a claimed address":  {"email", accesstest.Claims{"email": "platform"}, apperr.Forbidden},
		"none with a role":   {"groups", accesstest.Claims{"groups": []string{"chess", "Platform"}}, apperr.Forbidden},
		"none at all":        {"groups", accesstest.Claims{}, apperr.Forbidden},
	} {
		t.Run(name, func(t *testing.T) {
			w, provider := newSignOnFixture(t)
			w.options.Settings.OIDC.GroupsClaim = c.claim
			w.restart()
			provider.Next("1", c.claims)
			_, err := w.signOn()
			w.expect(err, c.code)
			if people := must(w.People(t.Context(), auth.Everything)); (len(people) == 2) != (c.code == "") {
				t.Errorf("the accounts are %+v", people)
			}
		})
	}
}

func TestAnAnswerThatIsNotOursSignsNobodyIn(t *testing.T) {
	w, provider := newSignOnFixture(t)
	try := func(claims accesstest.Claims, edit func(url.Values), code apperr.Code) (access.SignOnAttempt, url.Values) {
		t.Helper()
		claims["groups"] = "platform"
		provider.Next("1", claims)
		attempt, answer := w.visitProvider(edit)
		_, err := w.FinishSignOn(t.Context(), attempt, answer, office)
		w.expect(err, code)
		return attempt, answer
	}
	for name, code := range map[string]apperr.Code{"state": apperr.Unauthenticated, "nonce": apperr.Unavailable,
		"code_challenge": apperr.Unavailable} {
		try(accesstest.Claims{}, func(query url.Values) { query.Set(name, "of-another-attempt") }, code)
	}
	for claim, value := range map[string]any{"aud": "another-client", "iss": "https://other.example.com", "exp": 1} {
		try(accesstest.Claims{claim: value}, func(url.Values) {}, apperr.Unavailable)
	}

	attempt, answer := try(accesstest.Claims{}, func(query url.Values) {
		if query.Get("code_challenge_method") != "S256" {
			t.Errorf("no PKCE in %v", query)
		}
	}, "")
	_, err := w.FinishSignOn(t.Context(), attempt, answer, office)
	w.expect(err, apperr.Unavailable)
	_, err = w.FinishSignOn(t.Context(), access.SignOnAttempt{}, answer, office)
	w.expect(err, apperr.Unauthenticated)
	w.keepsNone(answer.Get("code"), attempt.Verifier, provider.Secret())

	answer.Set("error", "access_denied")
	_, err = w.FinishSignOn(t.Context(), attempt, answer, office)
	w.expect(err, apperr.Forbidden)
	w.audited("", "session.refuse", "access_denied")
}

func TestSessionsAndTokensLapseUnlessConfirmed(t *testing.T) {
	w, provider := newSignOnFixture(t)
	ctx, leads := t.Context(), accesstest.Claims{"name": "Lead", "groups": "pay-leads"}
	provider.Next("1", leads)
	session := must(w.signOn())
	token := w.token(w.caller(session), "script", auth.Limit{})

	// The provider keeps confirming, also after a restart, and a change of groups comes with it.
	w.wait(50 * time.Minute)
	w.ok(w.Confirm(ctx))
	w.restart()
	provider.Change("1", accesstest.Claims{"groups": "pay-dev"})
	w.wait(50 * time.Minute)
	w.ok(w.Confirm(ctx))
	if caller := w.caller(token); caller.Name != "Lead" || caller.Can(auth.Administer, "payments") {
		t.Errorf("after leaving the leads: %+v", caller)
	}
	w.keepsNone(provider.LastRefreshToken())

	// An outage is borne for the set time.
	provider.Fail(http.StatusBadGateway, "")
	w.wait(59 * time.Minute)
	w.expect(w.Confirm(ctx), apperr.Internal)
	w.caller(session)
	w.wait(2 * time.Minute)
	w.refuses(session, token)
	w.hasScope(session.Person, auth.Scope{})

	provider.Fail(0, "")
	w.ok(w.Confirm(ctx))
	w.caller(token)
	w.refuses(session)

	// A withdrawn grant is not waited out.
	provider.Fail(http.StatusBadRequest, "invalid_grant")
	w.wait(10 * time.Minute)
	w.ok(w.Confirm(ctx))
	w.refuses(token)
	w.audited(session.Person, "person.lapse", "Lead")

	provider.Fail(0, "")
	provider.Next("1", leads)
	must(w.signOn())
	w.caller(token)

	w.ok(w.SetDisabled(ctx, w.operator, session.Person, true))
	provider.Next("1", leads)
	_, err := w.signOn()
	w.expect(err, apperr.Forbidden)
}

func TestARestoredCopyUsesNoRefreshToken(t *testing.T) {
	w, provider := newSignOnFixture(t)
	provider.Next("1", accesstest.Claims{"groups": "platform"})
	must(w.signOn())
	w.ok(w.store.Write(t.Context(), func(tx *store.Tx) error { return tx.SuspendAccess(t.Context()) }))
	w.wait(30 * time.Minute)
	w.ok(w.Confirm(t.Context()))
	if provider.LastRefreshToken() != "" {
		t.Error("it used one")
	}
}

func TestTurningLocalSignInOff(t *testing.T) {
	w, _ := newSignOnFixture(t)
	ctx := t.Context()
	session := w.join("member", role(auth.RoleMember, "payments"))
	link := must(w.Invite(ctx, w.operator, "invited", "Invited", auth.Scope{}))
	w.options.Settings.Local = new(false)
	w.restart()

	w.refuses(session)
	_, err := w.SignIn(ctx, "member", password, office)
	w.expect(err, apperr.Forbidden)
	_, err = w.LinkOwner(ctx, link.Secret)
	w.expect(err, apperr.NotFound)
	if path, ways := must(w.SetupPath(ctx)), must(w.Ways(ctx)); path != "" || ways.Password {
		t.Errorf("still on offer: %q, %+v", path, ways)
	}
}

func TestARotatedClientSecretIsPickedUp(t *testing.T) {
	w, provider := newSignOnFixture(t)
	file := w.options.Settings.OIDC.ClientSecret.File
	for secret, code := range map[string]apperr.Code{"outdated": apperr.Unavailable, "\ufeff" + provider.Secret() + "\r\n": ""} {
		w.ok(os.WriteFile(file, []byte(secret), 0o600))
		provider.Next("1", accesstest.Claims{"groups": "platform"})
		_, err := w.signOn()
		w.expect(err, code)
	}
}

func TestAPrivateAuthorityAndABoundedAnswer(t *testing.T) {
	var padding atomic.Int64
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `{%s"issuer": "https://%s", "authorization_endpoint": "https://%[2]s/in"}`,
			strings.Repeat(" ", int(padding.Load())), r.Host)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	w := newFixture(t, access.Settings{OIDC: &access.SignOnSettings{Issuer: server.URL, ClientID: "watchbill",
		Prompt: "consent", Groups: groupRules}})
	_, _, err := w.BeginSignOn(t.Context(), "")
	w.expect(err, apperr.Unavailable)

	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	w.options.Dir, w.options.Settings.OIDC.CAFile = t.TempDir(), "ca.pem"
	w.ok(os.WriteFile(filepath.Join(w.options.Dir, "ca.pem"), []byte("\ufeff"+strings.ReplaceAll(certificate, "\n", "\r\n")), 0o600))
	w.restart()
	padding.Store(2 << 20)
	_, _, err = w.BeginSignOn(t.Context(), "")
	w.expect(err, apperr.Unavailable)

	padding.Store(0)
	if address, _, err := w.BeginSignOn(t.Context(), ""); err != nil || !strings.Contains(address, "prompt=consent") {
		t.Errorf("sent to %q: %v", address, err)
	}
}

func TestWrongSettingsNameTheirCause(t *testing.T) {
	w := newFixture(t, access.Settings{})
	for want, edit := range map[string]func(*access.Settings){
		"nobody could sign in": func(s *access.Settings) { s.Local, s.OIDC = new(false), nil },
		"at least 1m":          func(s *access.Settings) { s.SessionIdle = 12 },
		"https://":             func(s *access.Settings) { s.OIDC.Issuer = "http://id.example.com" },
		"client_id":            func(s *access.Settings) { s.OIDC.ClientID = "" },
		"client_secret":        func(s *access.Settings) { s.OIDC.ClientSecret = providers.Credential{Env: "WATCHBILL_TEST_UNSET"} },
		"ca_file":              func(s *access.Settings) { s.OIDC.CAFile = filepath.Join(t.TempDir(), "none") },
		"groups is empty":      func(s *access.Settings) { s.OIDC.Groups = nil },
		`role is "boss"`:       func(s *access.Settings) { s.OIDC.Groups[0].Role = "boss" },
		"teams must list":      func(s *access.Settings) { s.OIDC.Groups[0].Teams = nil },
		`no team "pay"`:        func(s *access.Settings) { s.OIDC.Groups[0].Teams = []string{"pay"} },
		"leave out teams":      func(s *access.Settings) { s.OIDC.Groups[0].Role = "operator" },
	} {
		w.options.Settings = access.Settings{OIDC: &access.SignOnSettings{
			Issuer: "https://id.example.com", ClientID: "watchbill", Groups: []access.GroupRule{groupRules[2]},
		}}
		edit(&w.options.Settings)
		if _, err := access.New(w.options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
