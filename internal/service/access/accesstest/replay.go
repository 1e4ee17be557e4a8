package accesstest

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"
)

// ReplaySecret is the client secret that a Replay takes.
const ReplaySecret = "the client's secret"

// User is an account in a Replay's directory.
type User struct {
	Email  string
	Groups []string
	// Refusal answers the user's refresh tokens, if set.
	Refusal Refusal
	// LacksOfflineRole has Keycloak refuse the user an offline token.
	LacksOfflineRole bool
}

// Refusal is an error answer of the token endpoint.
type Refusal struct {
	Status            int
	Code, Description string
}

// Replay is an OpenID Connect server that answers as one Vendor does.
type Replay struct {
	// Issuer is its address, on loopback.
	Issuer string

	vendor   Vendor
	clientID string
	keys     *mockoidc.Keypair

	mu            sync.Mutex
	users         map[string]User
	signedIn      string
	consented     map[string]bool
	codes         map[string]grant
	refreshTokens map[string]grant
	userInfo      map[string]Claims
	outage        Refusal
	answersLeft   int
	refreshes     []url.Values
}

type grant struct {
	subject, nonce string
	scopes         []string
	isOffline      bool
}

// StartReplay runs a server with one client until the test ends.
func StartReplay(t testing.TB, vendor Vendor, clientID string) *Replay {
	t.Helper()
	keys, err := mockoidc.DefaultKeypair()
	if err != nil {
		t.Fatal(err)
	}
	p := &Replay{
		vendor: vendor, clientID: clientID, keys: keys, users: map[string]User{}, consented: map[string]bool{},
		codes: map[string]grant{}, refreshTokens: map[string]grant{}, userInfo: map[string]Claims{},
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /.well-known/openid-configuration", p.serveDiscovery)
	routes.HandleFunc("GET /keys", p.serveKeys)
	routes.HandleFunc("GET /authorize", p.serveAuthorization)
	routes.HandleFunc("POST /token", p.serveToken)
	routes.HandleFunc("GET /userinfo", p.serveUserInfo)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		routes.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	p.Issuer = server.URL
	return p
}

// SetUser adds or replaces a user, who is also the next to sign in.
func (p *Replay) SetUser(subject string, user User) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.users[subject] = user
	p.signedIn = subject
}

// FailAfter has every refresh but the next few answered with the refusal. The zero Refusal ends that.
func (p *Replay) FailAfter(refreshes int, outage Refusal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.answersLeft, p.outage = refreshes, outage
}

// Refreshes returns the form of each refresh request since the last call.
func (p *Replay) Refreshes() []url.Values {
	p.mu.Lock()
	defer p.mu.Unlock()
	forms := p.refreshes
	p.refreshes = nil
	return forms
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client reports what it missed
}

func (r Refusal) write(w http.ResponseWriter) {
	writeJSON(w, r.Status, map[string]string{"error": r.Code, "error_description": r.Description})
}

func (p *Replay) serveDiscovery(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, map[string]any{
		"issuer":                 p.Issuer,
		"authorization_endpoint": p.Issuer + "/authorize",
		"token_endpoint":         p.Issuer + "/token",
		"userinfo_endpoint":      p.Issuer + "/userinfo",
		"jwks_uri":               p.Issuer + "/keys",
		"scopes_supported":       slices.Concat(p.vendor.Scopes, p.vendor.OtherClientsScopes),
	})
}

func (p *Replay) serveKeys(w http.ResponseWriter, _ *http.Request) {
	keys, err := p.keys.JWKS()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	writeJSON(w, http.StatusOK, json.RawMessage(keys))
}

func isSubset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(scope string) bool { return !slices.Contains(all, scope) })
}

func (p *Replay) serveAuthorization(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	scopes := strings.Fields(query.Get("scope"))
	answer := url.Values{"state": {query.Get("state")}}
	if isSubset(scopes, p.vendor.Scopes) {
		asksConsent := !p.consented[p.signedIn] || query.Get("prompt") == "consent"
		p.consented[p.signedIn] = true
		code := rand.Text()
		p.codes[code] = grant{p.signedIn, query.Get("nonce"), scopes, p.vendor.GivesRefreshToken(query, asksConsent)}
		answer.Set("code", code)
	} else {
		answer.Set("error", "invalid_scope")
	}
	http.Redirect(w, r, query.Get("redirect_uri")+"?"+answer.Encode(), http.StatusFound)
}

func (p *Replay) isClient(r *http.Request) bool {
	id, secret, inHeader := r.BasicAuth()
	if inHeader {
		return id == url.QueryEscape(p.clientID) && secret == url.QueryEscape(ReplaySecret)
	}
	return !p.vendor.NeedsBasicAuth && r.PostFormValue("client_id") == p.clientID && r.PostFormValue("client_secret") == ReplaySecret
}

func (p *Replay) serveToken(w http.ResponseWriter, r *http.Request) {
	switch {
	case !p.isClient(r):
		p.vendor.WrongSecret.write(w)
	case r.PostFormValue("grant_type") == "refresh_token":
		p.refresh(w, r.PostForm)
	default:
		p.redeem(w, r.PostFormValue("code"))
	}
}

func (p *Replay) redeem(w http.ResponseWriter, code string) {
	given, exists := p.codes[code]
	delete(p.codes, code)
	switch {
	case !exists:
		Refusal{http.StatusBadRequest, "invalid_grant", "The code is not valid."}.write(w)
	case p.users[given.subject].LacksOfflineRole && slices.Contains(given.scopes, "offline_access"):
		Refusal{http.StatusBadRequest, "not_allowed", "Offline tokens not allowed for the user or client"}.write(w)
	default:
		p.issue(w, given, given.scopes, given.isOffline)
	}
}

func (p *Replay) refresh(w http.ResponseWriter, form url.Values) {
	p.refreshes = append(p.refreshes, form)
	p.answersLeft--
	given, exists := p.refreshTokens[form.Get("refresh_token")]
	scopes := strings.Fields(form.Get("scope"))
	switch user := p.users[given.subject]; {
	case p.outage.Status != 0 && p.answersLeft < 0:
		p.outage.write(w)
	case !exists:
		p.vendor.Refusals[0].write(w)
	case user.Refusal.Status != 0:
		user.Refusal.write(w)
	case !isSubset(scopes, given.scopes), len(scopes) > 0 && p.vendor.RefusesScopeOnRefresh:
		p.vendor.WiderScope.write(w)
	default:
		if len(scopes) == 0 {
			scopes = slices.DeleteFunc(slices.Clone(given.scopes), func(scope string) bool { return scope == p.vendor.LostUnlessRepeated })
		}
		if p.vendor.Rotates {
			delete(p.refreshTokens, form.Get("refresh_token"))
		}
		if p.vendor.OmitsIDTokenOnRefresh {
			scopes = slices.DeleteFunc(scopes, func(scope string) bool { return scope == "openid" })
		}
		p.issue(w, given, scopes, p.vendor.Rotates)
	}
}

func (p *Replay) issue(w http.ResponseWriter, given grant, scopes []string, withRefreshToken bool) {
	inToken, inUserInfo := p.vendor.Claims(p.users[given.subject], scopes)
	accessToken := rand.Text()
	p.userInfo[accessToken] = Claims{"sub": given.subject}
	maps.Copy(p.userInfo[accessToken], inUserInfo)
	answer := map[string]any{"access_token": accessToken, "token_type": "Bearer", "expires_in": 3600}
	if withRefreshToken {
		refreshToken := rand.Text()
		p.refreshTokens[refreshToken] = given
		answer["refresh_token"] = refreshToken
	}
	if slices.Contains(scopes, "openid") {
		claims := jwt.MapClaims{
			"iss": p.Issuer, "aud": p.clientID, "sub": given.subject, "nonce": given.nonce, "exp": time.Now().Add(time.Hour).Unix(),
		}
		maps.Copy(claims, inToken)
		signed, err := p.keys.SignJWT(claims)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		answer["id_token"] = signed
	}
	writeJSON(w, http.StatusOK, answer)
}

func (p *Replay) serveUserInfo(w http.ResponseWriter, r *http.Request) {
	info, exists := p.userInfo[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
	if !exists {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	writeJSON(w, http.StatusOK, info)
}
