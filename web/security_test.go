package web_test

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"example.com/watchbill/internal/model/accounts"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/service/access"
	"example.com/watchbill/web"
)

func TestALoopbackListenerRefusesAForeignHost(t *testing.T) {
	s := newGuardedSite(t, web.Security{PublicURL: "https://Watchbill.example.com", TrustedProxies: []string{"127.0.0.1"}})
	for _, host := range []string{"localhost", "LOCALHOST:1", "127.0.0.1:8080", "[::1]:8080", "watchbill.example.com"} {
		s.expect(visit{Line: "GET /healthz", Host: host}, 200, "")
	}
	for _, host := range []string{"other.example.com", "localhost.example.com:8080", "127.0.0.1.example.com", "192.0.2.7"} {
		s.expect(visit{Line: "GET /signin", Host: host, Headers: []string{"X-Forwarded-Host", "localhost"}}, 403, "public_url")
	}
}

func TestOffLoopbackSecretsNeedTLSOrAListedProxy(t *testing.T) {
	s := newGuardedSite(t, web.Security{TrustedProxies: []string{"198.51.100.0/24"}})
	remote := func(line, from string, headers ...string) visit {
		return visit{Line: line, From: from, To: "192.0.2.1", Host: "watchbill.example.com", Headers: headers}
	}
	for _, line := range []string{"GET /signin", "POST /signin", "GET /welcome/x", "GET /who", "GET /healthz"} {
		forged := remote(line, "203.0.113.9", "Authorization", s.token, "X-Forwarded-Proto", "https", "X-Forwarded-For", "127.0.0.1")
		s.expect(forged, 403, "not encrypted")
	}
	s.expect(remote("GET /signin", "203.0.113.9"), 403, "not encrypted")
	s.expect(remote("GET /healthz", "203.0.113.9"), 200, "")
	s.expect(remote("GET /who", "198.51.100.4", "Authorization", s.token), 200, "")

	overTLS := remote("GET https://watchbill.example.com/signin", "203.0.113.9")
	if s.expect(overTLS, 200, "").Header().Get("Strict-Transport-Security") == "" {
		t.Error("no HSTS over TLS")
	}
	_, cookie := s.setUp(remote("", "198.51.100.4", "X-Forwarded-Proto", "https"))
	if !cookie.Secure || !strings.HasPrefix(cookie.Name, "__Host-") {
		t.Errorf("the cookie is %v", cookie)
	}
}

func TestForwardedHeadersCountOnlyFromListedProxies(t *testing.T) {
	s := newGuardedSite(t, web.Security{TrustedProxies: []string{"198.51.100.0/24", " 2001:db8::1 "}})
	for _, c := range [][3]string{
		{"127.0.0.1", "203.0.113.9", "from 127.0.0.1 at http://localhost:8080"},
		{"198.51.100.4", "203.0.113.9", "from 203.0.113.9 at https://outside.example.com"},
		{"2001:db8::1", "127.0.0.1, 203.0.113.9:5000 , 198.51.100.5", "from 203.0.113.9 at"},
		{"::ffff:198.51.100.4", "203.0.113.9, nonsense", "from 198.51.100.4 at"},
	} {
		s.expect(visit{Line: "GET /healthz", From: c[0], Headers: []string{
			"X-Forwarded-For", c[1], "X-Forwarded-Proto", "https", "X-Forwarded-Host", "outside.example.com",
		}}, 200, c[2])
	}
}

func TestASubPathBehindAProxyThatRewritesTheHost(t *testing.T) {
	s := newGuardedSite(t, web.Security{PublicURL: "https://example.com:443/console/", TrustedProxies: []string{"127.0.0.1"}})
	_, cookie := s.setUp(visit{Headers: []string{"Origin", "https://example.com"}})
	if cookie.Path != "/console/" || !cookie.Secure {
		t.Errorf("the cookie is %v", cookie)
	}
	s.expect(visit{Line: "GET /console/who", Headers: withCookie(cookie)}, 200, "at https://example.com")
}

func TestAnotherSiteCannotSendAForm(t *testing.T) {
	s := newGuardedSite(t, web.Security{})
	_, session := s.setUp(visit{})
	for _, line := range []string{"POST /notes", "POST /preview", "POST /signin", "POST /signout"} {
		for _, header := range [][]string{
			{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "http://localhost:9"}, {"Origin", "null"},
		} {
			s.expect(visit{Line: line, Headers: withCookie(session, header...)}, 403, "another site")
		}
	}
	s.expect(visit{Line: "POST /notes", Headers: withCookie(session, "Sec-Fetch-Site", "same-origin")}, 204, "")
	if len(s.written) != 1 {
		t.Errorf("%d forms were acted on", len(s.written))
	}
}

func TestNoAnswerCanBeFramedUnlessItsRouteAsks(t *testing.T) {
	s := newGuardedSite(t, web.Security{})
	for _, v := range []visit{
		{Line: "GET /signin"},
		{Line: "GET /who"},
		{Line: "GET /nowhere"},
		{Line: "PUT /who"},
		{Line: "GET /", Host: "other.example.com"},
	} {
		header := s.do(v).Header()
		policy := header.Get("Content-Security-Policy")
		isStrict := strings.HasPrefix(policy, "default-src 'self';") && strings.HasSuffix(policy, "frame-ancestors 'none'")
		if !isStrict || header.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%+v: %v", v, header)
		}
	}
	header := s.do(visit{Line: "GET /framed"}).Header()
	policy := header.Get("Content-Security-Policy")
	if !strings.HasSuffix(policy, "frame-ancestors https://wall.example.com") || header.Get("X-Frame-Options") != "" {
		t.Errorf("%v", header)
	}
}

func FuzzSigningInLeadsOnlyToOurOwnPages(f *testing.F) {
	for _, next := range []string{
		"/clusters?q=a.b/.c", "", "https://other.example.com", "//other.example.com", `/\other.example.com`, "/\t/other.example.com",
		"/.//other.example.com", "/%2e%2e//other.example.com", "javascript:alert(1)", "/a\r\nSet-Cookie: x", " //other.example.com", "/#\n",
	} {
		f.Add(next)
	}
	s := newGuardedSite(f, web.Security{})
	f.Fuzz(func(t *testing.T, next string) {
		s.log.Reset()
		to := s.do(visit{Line: "GET /signin?next=" + url.QueryEscape(next), Headers: []string{"Authorization", s.token}}).Header().Get("Location")
		// Browsers drop tabs and line ends, and read a backslash as a slash.
		read := strings.NewReplacer("\t", "", "\r", "", "\n", "", `\`, "/").Replace(to)
		if !strings.HasPrefix(read, "/") || strings.HasPrefix(read, "//") {
			t.Errorf("%q leads to %q", next, to)
		}
	})
}

func TestABodyThatIsTooLargeOrGarbledIsNotActedOn(t *testing.T) {
	s := newGuardedSite(t, web.Security{})
	signedIn := []string{"Authorization", s.token}
	note := func(size int) io.Reader { return strings.NewReader("note=" + strings.Repeat("a", size)) }
	s.expect(visit{Line: "POST /notes", Headers: signedIn, Body: note(5 << 20)}, 413, "larger")
	s.expect(visit{Line: "POST /notes", Headers: signedIn, Body: io.MultiReader(note(5 << 20))}, 413, "larger") // of unstated length
	s.expect(visit{Line: "POST /notes", Headers: signedIn, Body: strings.NewReader("note=a&other=%zz")}, 400, "nothing was done")
	s.expect(visit{Line: "POST /signin", Body: note(20 << 10)}, 413, "larger")
	if len(s.written) != 0 {
		t.Errorf("%d were acted on", len(s.written))
	}
	s.expect(visit{Line: "POST /notes", Headers: signedIn, Body: note(3 << 20)}, 204, "")
}

func TestWritesAndSignInsAreRateLimited(t *testing.T) {
	s := newGuardedSite(t, web.Security{WritesPerMinute: 1})
	signedIn := []string{"Authorization", s.token}
	s.expect(visit{Line: "POST /notes", Headers: signedIn}, 204, "")
	if s.expect(visit{Line: "POST /notes", Headers: signedIn}, 429, "too many").Header().Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	s.expect(visit{Line: "POST /preview", Headers: signedIn}, 200, "")
	s.expect(visit{Line: "GET /who", Headers: signedIn}, 200, "")

	for tries := 0; s.do(visit{Line: "POST /welcome/guess"}).Code != http.StatusTooManyRequests; tries++ {
		if tries > 5000 {
			t.Fatal("guessing links is not limited")
		}
	}
	s.expect(visit{Line: "POST /welcome/guess", From: "127.0.0.2"}, 404, "")
}

func TestAReadOnlyTokenIsRefusedEveryWriteAndThatIsAudited(t *testing.T) {
	s := newGuardedSite(t, web.Security{})
	owner, err := s.access.Authenticate(t.Context(), accounts.CredentialToken, strings.TrimPrefix(s.token, "Bearer "))
	if err != nil {
		t.Fatal(err)
	}
	token, err := s.access.CreateToken(t.Context(), owner, owner.ID, access.TokenOrder{
		Name:  "reader",
		Days:  1,
		Limit: auth.Limit{ReadOnly: true},
	})
	if err != nil {
		t.Fatal(err)
	}
	reader := []string{"Authorization", "bearer " + token.Secret}
	s.expect(visit{Line: "GET /people", Headers: reader}, 200, "Data folder holder")
	s.expect(visit{Line: "POST /people/" + owner.ID + "/signout", Headers: reader}, 403, "only read")
	s.expect(visit{Line: "GET /account", Headers: reader}, 200, "Was refused POST /people/:id/signout")
}

func TestWrongSecuritySettingsNameTheirKey(t *testing.T) {
	for _, c := range []struct {
		key      string
		security web.Security
	}{
		{"public_url", web.Security{PublicURL: "watchbill.example.com"}},
		{"public_url", web.Security{PublicURL: "https://example.com/?a=b"}},
		{"trusted_proxies", web.Security{TrustedProxies: []string{"nginx"}}},
		{"writes_per_minute", web.Security{WritesPerMinute: -1}},
	} {
		if err := c.security.Validate(); err == nil || !strings.Contains(err.Error(), c.key) {
			t.Errorf("%+v: %v", c.security, err)
		}
	}
}
