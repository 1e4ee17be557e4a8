package web_test

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/handlers"
	"example.com/watchbill/handlers/pages"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/service/access"
	"example.com/watchbill/store"
	"example.com/watchbill/store/storetest"
	"example.com/watchbill/web"
)

const guardPassword = "correct horse battery"

// guardedSite is the real guards, sign-in pages and store before a few routes that tell what reached them.
type guardedSite struct {
	t       testing.TB
	server  *web.Server
	store   *store.Store
	access  *access.Service
	log     bytes.Buffer
	token   string
	written []string
}

func (s *guardedSite) Routes() []handlers.Route {
	tell := func(c echo.Context) error {
		peer := handlers.PeerOf(c)
		return c.String(http.StatusOK, handlers.Caller(c).Name+" from "+peer.Address.String()+" at "+peer.Origin)
	}
	write := func(c echo.Context) error {
		if err := handlers.Caller(c).Require(auth.Change, "payments"); err != nil {
			return err
		}
		s.written = append(s.written, c.FormValue("note"))
		return c.NoContent(http.StatusNoContent)
	}
	return []handlers.Route{
		{Method: http.MethodGet, Path: "/who", Handle: tell},
		{Method: http.MethodGet, Path: "/healthz", Handle: tell, Public: true},
		{Method: http.MethodPost, Path: "/notes", Handle: write},
		{Method: http.MethodPost, Path: "/preview", Handle: tell, Reads: true},
		{Method: http.MethodGet, Path: "/framed", Public: true, Handle: func(c echo.Context) error {
			handlers.AllowFraming(c, []string{"https://wall.example.com"})
			return tell(c)
		}},
	}
}

func newGuardedSite(t testing.TB, security web.Security) *guardedSite {
	t.Helper()
	s := &guardedSite{t: t, store: storetest.Open(t)}
	log := slog.New(web.WithRequestIDs(slog.NewJSONHandler(&s.log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	var err error
	if s.access, err = access.New(access.Options{Store: s.store, Teams: fleet.Teams{{Name: "payments"}}, Log: log}); err != nil {
		t.Fatal(err)
	}
	guards, err := web.Guards(security, s.access, log)
	if err != nil {
		t.Fatal(err)
	}
	routes := append(pages.New(handlers.Services{Store: s.store, Access: s.access}).Routes(), s.Routes()...)
	s.server = web.New(web.Options{BasePath: security.BasePath(), Guards: guards, Log: log, Routes: routes})
	t.Cleanup(s.server.Close)
	token, err := access.FolderToken(t.Context(), s.store, 1<<50)
	if err != nil {
		t.Fatal(err)
	}
	s.token = "Bearer " + token.Secret
	return s
}

// visit is a request that is handed to the server directly, so that its addresses can be any.
type visit struct {
	// Line is a method and a path; Host, From and To are loopback unless given.
	Line, Host, From, To string
	Headers              []string
	Form                 url.Values
	Body                 io.Reader
}

func (s *guardedSite) do(v visit) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(v.Line, " ")
	if v.Form != nil {
		v.Body = strings.NewReader(v.Form.Encode())
	}
	ctx := context.WithValue(context.Background(), http.LocalAddrContextKey, &net.TCPAddr{IP: net.ParseIP(cmp.Or(v.To, "127.0.0.1"))})
	request := httptest.NewRequestWithContext(ctx, method, path, v.Body)
	request.Host, request.RemoteAddr = cmp.Or(v.Host, "localhost:8080"), net.JoinHostPort(cmp.Or(v.From, "127.0.0.1"), "40000")
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for pair := range slices.Chunk(v.Headers, 2) {
		request.Header.Add(pair[0], pair[1])
	}
	answer := httptest.NewRecorder()
	s.server.ServeHTTP(answer, request)
	return answer
}

func (s *guardedSite) expect(v visit, status int, text string) *httptest.ResponseRecorder {
	s.t.Helper()
	answer := s.do(v)
	if answer.Code != status || !strings.Contains(answer.Body.String(), text) {
		s.t.Fatalf("%+v: want %d with %q, got %d: %s", v, status, text, answer.Code, answer.Body)
	}
	return answer
}

// setUp uses the first operator's link, and returns it with the session's cookie.
func (s *guardedSite) setUp(v visit) (link string, session *http.Cookie) {
	s.t.Helper()
	link, err := s.access.SetupPath(s.t.Context())
	if err != nil {
		s.t.Fatal(err)
	}
	v.Line, v.Form = "POST "+link, url.Values{"name": {"Operator"}, "login": {"ops"}, "password": {guardPassword}, "again": {guardPassword}}
	return link, s.expect(v, http.StatusSeeOther, "").Result().Cookies()[0]
}

func withCookie(cookie *http.Cookie, more ...string) []string {
	return append([]string{"Cookie", cookie.Name + "=" + cookie.Value}, more...)
}

func TestSetUpSignOutAndSignIn(t *testing.T) {
	s := newGuardedSite(t, web.Security{})
	if to := s.expect(visit{Line: "GET /who?a=b"}, 303, "").Header().Get("Location"); to != "/signin?next=%2Fwho%3Fa%3Db" {
		t.Errorf("the signed-out are sent to %s", to)
	}
	s.expect(visit{Line: "GET /signin"}, 200, "no operator yet")

	link, session := s.setUp(visit{})
	if !session.HttpOnly || session.SameSite != http.SameSiteLaxMode {
		t.Errorf("the cookie is not guarded: %v", session)
	}
	s.expect(visit{Line: "GET /who", Headers: withCookie(session)}, 200, "Operator from 127.0.0.1")
	s.expect(visit{Line: "GET " + link}, 404, "has been used")

	s.expect(visit{Line: "POST /signout", Headers: withCookie(session)}, 303, "")
	s.expect(visit{Line: "GET /who", Headers: withCookie(session)}, 303, "")

	refused := s.expect(visit{Line: "POST /signin", Form: url.Values{"login": {"ops"}, "password": {"not the password"}}}, 303, "")
	wrong := s.expect(visit{Line: "GET " + refused.Header().Get("Location")}, 401, `value="ops"`)
	if strings.Contains(wrong.Body.String(), "not the password") {
		t.Error("the password came back in the page")
	}
	credentials := url.Values{"login": {" OPS "}, "password": {guardPassword}, "next": {"/who?a=b"}}
	right := s.expect(visit{Line: "POST /signin", Form: credentials}, 303, "")
	if to := right.Header().Get("Location"); to != "/who?a=b" {
		t.Errorf("signing in leads to %s", to)
	}

	for _, secret := range []string{guardPassword, session.Value, strings.TrimPrefix(link, "/welcome/")} {
		if strings.Contains(s.log.String(), secret) {
			t.Errorf("the log holds %s", secret)
		}
	}
	if id := right.Header().Get("X-Request-Id"); id == "" || !strings.Contains(s.log.String(), `"request_id":"`+id+`"`) {
		t.Errorf("the log lacks the request id %q", id)
	}
}

func TestATokenNeverFallsBackOnTheSession(t *testing.T) {
	s := newGuardedSite(t, web.Security{})
	_, session := s.setUp(visit{})
	s.expect(visit{Line: "GET /who", Headers: withCookie(session, "Authorization", s.token)}, 200, "Data folder holder")
	s.expect(visit{Line: "GET /who", Headers: withCookie(session, "Authorization", "Basic eDp5")}, 200, "Operator")
	for _, bad := range []string{"Bearer wbt_nothing", "Bearer", "Bearer " + session.Value} {
		answer := s.expect(visit{Line: "GET /who", Headers: withCookie(session, "Authorization", bad)}, 401, "not known")
		if answer.Header().Get("WWW-Authenticate") != "Bearer" {
			t.Errorf("%s: no challenge", bad)
		}
	}
}
