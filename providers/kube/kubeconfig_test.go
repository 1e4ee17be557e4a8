package kube_test

import (
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/watchbill/providers/kube"
)

// management is an API server that names each object after the request's token, and an issuer whose refresh tokens work once.
type management struct {
	*testing.T
	url, dir  string
	authority []byte
	refreshes atomic.Int32
	saved     time.Time
}

func idToken(name string, expiry int) string {
	return "e30." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"exp": %d}`, expiry)) + "." + name
}

const farFuture = 1 << 33

func startManagement(t *testing.T) *management {
	m := &management{T: t, dir: t.TempDir(), saved: time.Now()}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path == "/.well-known/openid-configuration":
			fmt.Fprintf(w, `{"issuer": "https://%s", "token_endpoint": "https://%[1]s/token"}`, r.Host)
		case r.URL.Path != "/token":
			fmt.Fprint(w, widget(r.Header.Get("Authorization"), "1"))
		case r.FormValue("refresh_token") == fmt.Sprint("refresh-", m.refreshes.Load()):
			fmt.Fprintf(w, `{"access_token": "unused", "id_token": %q, "refresh_token": "refresh-%d"}`,
				idToken("renewed", farFuture), m.refreshes.Add(1))
		default:
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `{"error": "invalid_grant", "error_description": %q}`, r.FormValue("refresh_token"))
		}
	}))
	t.Cleanup(server.Close)
	m.url = server.URL
	m.authority = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	m.save("clusters/ca.pem", string(m.authority))
	m.save("clusters/config", fmt.Sprintf(`
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority: ca.pem}}]`, m.url))
	return m
}

func (m *management) save(name, text string) {
	path := filepath.Join(m.dir, name)
	m.saved = m.saved.Add(time.Second)
	err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600), os.Chtimes(path, m.saved, m.saved))
	if err != nil {
		m.Fatal(err)
	}
}

func (m *management) saveUser(name, user string) {
	m.save(name, "users: [{name: test, user: {"+user+"}}]")
}

func (m *management) saveOIDCUser(name, idToken, refreshToken string) {
	m.saveUser(name, fmt.Sprintf(`auth-provider: {name: oidc, config: {client-id: console, idp-issuer-url: "%s/",
  idp-certificate-authority-data: %q, id-token: %q, refresh-token: %q}}`,
		m.url, base64.StdEncoding.EncodeToString(m.authority), idToken, refreshToken))
}

func (m *management) connect(list string) *kube.Client {
	m.Helper()
	client, err := kube.New(kube.Config{Kubeconfig: list, Dir: m.dir})
	if err != nil {
		m.Fatal(err)
	}
	return client
}

func (m *management) wantSent(client *kube.Client, token string) {
	m.Helper()
	var echo kube.Object
	if err := client.Get(m.Context(), widgets.Named("n", "a"), &echo); err != nil || echo.Metadata.Name != "Bearer "+token {
		m.Errorf("want the token %q, sent %q: %v", token, echo.Metadata.Name, err)
	}
}

func TestAListOfKubeconfigsIsMergedAsInKubectl(t *testing.T) {
	m := startManagement(t)
	t.Setenv("HOME", filepath.Join(m.dir, "home"))
	m.saveUser("home/first", "token: first")
	m.saveUser("second", "token: second")
	client := m.connect("missing::clusters/config:~/first:" + filepath.Join(m.dir, "second"))
	m.wantSent(client, "first")

	m.saveUser("home/first", "token: rotated")
	m.wantSent(client, "rotated")
	m.saveUser("missing", "token: appeared")
	m.wantSent(client, "appeared")
}

func TestAKubeconfigWithAColonInItsNameIsNoList(t *testing.T) {
	m := startManagement(t)
	m.save("arn:aws:eks", string(kubeconfig(m.url, "")))
	if server := m.connect("arn:aws:eks").Server(); server != m.url {
		t.Errorf("the server is %s", server)
	}
}

func TestKubeconfigsThatCannotWorkNameTheCause(t *testing.T) {
	m := startManagement(t)
	m.save("broken", "[half written")
	m.saveUser("gcp", "auth-provider: {name: gcp}")
	m.saveUser("bare", "auth-provider: {name: oidc}")
	for list, want := range map[string]string{
		"one:two":                filepath.Join(m.dir, "two") + ": no such file",
		"clusters/config:broken": filepath.Join(m.dir, "broken"),
		"clusters/config:gcp":    "exec plugin",
		"clusters/config:bare":   "needs idp-issuer-url",
	} {
		if _, err := kube.New(kube.Config{Kubeconfig: list, Dir: m.dir}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want %q, got %v", list, want, err)
		}
	}
}

func TestEachOIDCUserSendsItsOwnPresentToken(t *testing.T) {
	m := startManagement(t)
	m.saveOIDCUser("reader", idToken("reader", farFuture), "")
	m.saveOIDCUser("writer", idToken("writer", farFuture), "")
	reader, writer := m.connect("clusters/config:reader"), m.connect("clusters/config:writer")
	m.wantSent(reader, idToken("reader", farFuture))
	m.wantSent(writer, idToken("writer", farFuture))
	m.saveOIDCUser("reader", idToken("rotated", farFuture), "")
	m.wantSent(reader, idToken("rotated", farFuture))
}

func TestAnExpiredIDTokenIsRenewedOnceAndSaved(t *testing.T) {
	m := startManagement(t)
	m.saveOIDCUser("user", idToken("expired", 1), "refresh-0")
	var requests sync.WaitGroup
	for _, client := range []*kube.Client{m.connect("clusters/config:user"), m.connect("clusters/config:user")} {
		for range 3 {
			requests.Go(func() { m.wantSent(client, idToken("renewed", farFuture)) })
		}
	}
	requests.Wait()
	m.wantSent(m.connect("clusters/config:user"), idToken("renewed", farFuture))
	saved, err := os.ReadFile(filepath.Join(m.dir, "user"))
	if err != nil || !strings.Contains(string(saved), "refresh-1") || strings.Contains(string(saved), "ca.pem") || m.refreshes.Load() != 1 {
		t.Errorf("after %d refreshes the file has %s: %v", m.refreshes.Load(), saved, err)
	}
}

func TestRenewedTokensAreUsedEvenIfTheyCannotBeSaved(t *testing.T) {
	m := startManagement(t)
	m.saveOIDCUser("user", idToken("expired", 1), "refresh-0")
	m.save("user.lock", "") // unlike a file's mode, this stops root too
	client := m.connect("clusters/config:user")
	for range 2 {
		m.wantSent(client, idToken("renewed", farFuture))
	}
}

func TestAWriteWithoutAnIDTokenIsKnownNotToBeSent(t *testing.T) {
	m := startManagement(t)
	for refreshToken, want := range map[string]string{"": "no refresh-token", "revoked-secret": "invalid_grant"} {
		m.saveOIDCUser("user", idToken("expired", 1), refreshToken)
		err := m.connect("clusters/config:user").Delete(t.Context(), widgets.Named("n", "a"), kube.DeleteOptions{})
		if !kube.NotApplied(err) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "revoked-secret") {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
