// Package accesstest runs an OpenID Connect server on loopback for a test.
package accesstest

import (
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"example.com/watchbill/internal/service/access"
	"example.com/watchbill/providers"
)

// Claims are what the provider says of a person. They override its standard claims.
type Claims map[string]any

// OnlyUserInfo is the key of further Claims that the ID token leaves out.
const OnlyUserInfo = "only in user info"

// Provider is mockoidc, whose people and health a test can change while it runs.
type Provider struct {
	server     *mockoidc.MockOIDC
	secretFile string

	// mu also lets one request in at a time, which mockoidc needs.
	mu           sync.Mutex
	people       map[string]Claims
	status       int
	code         string
	refreshToken string
}

// StartProvider runs a provider until the test ends.
func StartProvider(t testing.TB) *Provider {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	server, err := mockoidc.NewServer(nil)
	check(err)
	p := &Provider{server: server, secretFile: filepath.Join(t.TempDir(), "client-secret"), people: map[string]Claims{}}
	check(os.WriteFile(p.secretFile, []byte(server.ClientSecret), 0o600))
	check(server.AddMiddleware(p.intercept))
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(err)
	check(server.Start(listener, nil))
	t.Cleanup(func() { check(server.Server.Close()) })
	return p
}

func (p *Provider) intercept(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if token := r.FormValue("refresh_token"); token != "" {
			p.refreshToken = token
		}
		if p.status == 0 {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(p.status)
		_ = json.NewEncoder(w).Encode(map[string]string{"error": p.code}) // the client reports what it missed
	})
}

// Settings point Watchbill at the provider.
func (p *Provider) Settings(groups ...access.GroupRule) access.SignOnSettings {
	return access.SignOnSettings{
		Issuer: p.server.Issuer(), ClientID: p.server.ClientID, ClientSecret: providers.Credential{File: p.secretFile}, Groups: groups,
	}
}

// Secret is the client's secret.
func (p *Provider) Secret() string { return p.server.ClientSecret }

// Next says who signs in next.
func (p *Provider) Next(subject string, claims Claims) {
	p.Change(subject, claims)
	p.server.QueueUser(user{p, subject})
}

// Change replaces what the provider says of a person from now on.
func (p *Provider) Change(subject string, claims Claims) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.people[subject] = claims
}

// Fail has every request answered with this status and OAuth error code. The status 0 ends that.
func (p *Provider) Fail(status int, code string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.status, p.code = status, code
}

// LastRefreshToken is the one that was last presented.
func (p *Provider) LastRefreshToken() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.refreshToken
}

// user is called within a request, so with the provider's lock held.
type user struct {
	provider *Provider
	subject  string
}

func (u user) ID() string { return u.subject }

func (u user) Userinfo([]string) ([]byte, error) {
	info := Claims{"sub": u.subject}
	maps.Copy(info, u.provider.people[u.subject])
	more, _ := info[OnlyUserInfo].(Claims)
	maps.Copy(info, more)
	return json.Marshal(info)
}

func (u user) Claims(_ []string, standard *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	claims := jwt.MapClaims{"iss": standard.Issuer, "sub": u.subject, "aud": standard.Audience,
		"exp": standard.ExpiresAt, "nonce": standard.Nonce}
	maps.Copy(claims, u.provider.people[u.subject])
	delete(claims, OnlyUserInfo)
	return claims, nil
}
