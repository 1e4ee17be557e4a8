package web_test

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"example.com/watchbill/web"
)

var linkInPage = regexp.MustCompile(`/welcome/wbl_\w+`)

func (s *guardedSite) redirectOf(v visit) string {
	s.t.Helper()
	return s.expect(v, http.StatusSeeOther, "").Header().Get("Location")
}

func (s *guardedSite) signIn() *http.Cookie {
	s.t.Helper()
	form := url.Values{"login": {"ops"}, "password": {guardPassword}}
	return s.expect(visit{Line: "POST /signin", Form: form}, 303, "").Result().Cookies()[0]
}

func TestRepeatsOfAPostGetTheFirstAnswer(t *testing.T) {
	s := newGuardedSite(t, web.Security{})
	_, session := s.setUp(visit{})
	invite := func(pageLoad string) string {
		form := url.Values{"name": {"New"}, "login": {"new"}, "page-load": {pageLoad}}
		return s.do(visit{Line: "POST /people/invite", Form: form, Headers: withCookie(session)}).Header().Get("Location")
	}
	var clicks sync.WaitGroup
	pages := make([]string, 4)
	for i := range pages {
		clicks.Go(func() { pages[i] = invite("first") })
	}
	clicks.Wait()
	for _, page := range append(pages, invite("first")) {
		if page != pages[0] {
			t.Fatalf("one click leads to %s, and another to %s", pages[0], page)
		}
	}
	for range 2 {
		shown := s.expect(visit{Line: "GET " + pages[0], Headers: withCookie(session)}, 200, "wbl_")
		link := linkInPage.FindString(shown.Body.String())
		s.expect(visit{Line: "GET " + link}, 200, "Choose your password")
	}
	s.expect(visit{Line: "GET " + invite("second"), Headers: withCookie(session)}, 422, "has this login already")
}

func TestAResultIsForItsOwnSessionAndPage(t *testing.T) {
	s := newGuardedSite(t, web.Security{})
	_, session := s.setUp(visit{})
	form := url.Values{"name": {"New"}, "login": {"new"}}
	page := s.redirectOf(visit{Line: "POST /people/invite", Form: form, Headers: withCookie(session)})
	_, query, _ := strings.Cut(page, "?")
	for _, other := range []visit{
		{Line: "GET " + page, Headers: withCookie(s.signIn())},
		{Line: "GET /account?" + query, Headers: withCookie(session)},
	} {
		if linkInPage.MatchString(s.expect(other, 200, "no longer kept").Body.String()) {
			t.Errorf("%s shows the link", other.Line)
		}
	}
}

func TestAFailedPostLeadsBackToItsForm(t *testing.T) {
	s := newGuardedSite(t, web.Security{})
	_, session := s.setUp(visit{})
	headers := withCookie(session, "Accept", "text/html", "Referer", "http://localhost:8080/people?q=a")
	post := visit{Line: "POST /people/nobody/disable", Headers: headers}
	page := s.redirectOf(post)
	if !strings.HasPrefix(page, "/people?q=a&result=") {
		t.Errorf("it leads to %s", page)
	}
	s.expect(visit{Line: "GET " + page, Headers: withCookie(session)}, 404, "There is nothing here")

	s.redirectOf(visit{Line: "POST /signout", Headers: withCookie(session)})
	s.expect(visit{Line: "GET " + s.redirectOf(post)}, 200, `name="next" value="/people?q=a"`)
}
