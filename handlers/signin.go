package handlers

import (
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/service/access"
	"example.com/watchbill/views"
)

const signOutPath = "/signout"

// AccessFeatures are the pages for signing in and for managing accounts.
func AccessFeatures(service *access.Service) []Feature {
	return []Feature{SignIn{service}, People{service}}
}

// SignIn is the ways in and out.
type SignIn struct{ Access *access.Service }

// Routes lists its routes.
func (h SignIn) Routes() []Route {
	return []Route{
		{Method: http.MethodGet, Path: SignInPath, Handle: h.show, Public: true},
		{Method: http.MethodPost, Path: SignInPath, Handle: h.signIn, Public: true},
		{Method: http.MethodGet, Path: access.LinkPath(":secret"), Handle: h.showLink, Public: true},
		{Method: http.MethodPost, Path: access.LinkPath(":secret"), Handle: h.useLink, Public: true},
		{Method: http.MethodGet, Path: "/signon", Handle: h.beginSignOn, Public: true},
		{Method: http.MethodGet, Path: signOnReturnPath, Handle: h.finishSignOn, Public: true},
		{Method: http.MethodPost, Path: signOutPath, Handle: h.signOut},
	}
}

// Nav ends the account menu.
func (SignIn) Nav() []Nav {
	return []Nav{{NavLink: views.NavLink{Title: "Sign out", Path: signOutPath, Post: true}, Order: 1000, InMenu: true}}
}

func (h SignIn) show(c echo.Context) error {
	if _, isSignedIn := CallerFrom(c.Request().Context()); isSignedIn {
		return Redirect(c, localPath(c.QueryParam("next")))
	}
	ways, err := h.Access.Ways(c.Request().Context())
	if err != nil {
		return err
	}
	body := views.SignIn(views.SignInWays(ways), localPath(c.QueryParam("next")), ResultOf(c).Entry)
	return Render(c, http.StatusOK, views.Page{Title: "Sign in", Body: body})
}

func refuseSignIn(c echo.Context, next string, refusal error) error {
	return Refuse(c, views.Address(SignInPath, "next", localPath(next)), refusal)
}

func (h SignIn) signIn(c echo.Context) (err error) {
	var session access.Issued
	if ctx, role := c.Request().Context(), c.FormValue("role"); role != "" {
		session, err = h.Access.SignInAs(ctx, role, PeerOf(c).Client)
	} else {
		session, err = h.Access.SignIn(ctx, c.FormValue("login"), c.FormValue("password"), PeerOf(c).Client)
	}
	if err != nil {
		return refuseSignIn(c, c.FormValue("next"), err)
	}
	return enter(c, session, c.FormValue("next"))
}

func enter(c echo.Context, session access.Issued, next string) error {
	writeCookie(c, sessionCookie, session.Secret, session.Expires.Sub(session.Created))
	return Redirect(c, localPath(next))
}

// localPath returns next if it can only lead to a page of Watchbill's, and otherwise the overview.
func localPath(next string) string {
	address, err := url.Parse(next)
	if err != nil || !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") ||
		strings.Contains(address.Path, `\`) || strings.Contains(address.Path, "/.") {
		return "/"
	}
	return next
}

func (h SignIn) showLink(c echo.Context) error {
	owner, err := h.Access.LinkOwner(c.Request().Context(), c.Param("secret"))
	if err != nil {
		return err
	}
	return Render(c, http.StatusOK, views.Page{Title: "Welcome", Body: views.Welcome(owner, access.MinPassword, ResultOf(c).Entry)})
}

func (h SignIn) useLink(c echo.Context) error {
	password, err := newPassword(c)
	if err != nil {
		return Refuse(c, c.Request().URL.EscapedPath(), err)
	}
	welcome := access.Welcome{Login: c.FormValue("login"), Name: c.FormValue("name"), Password: password}
	session, err := h.Access.UseLink(c.Request().Context(), c.Param("secret"), welcome, PeerOf(c).Client)
	if err != nil {
		return Refuse(c, c.Request().URL.EscapedPath(), err)
	}
	return enter(c, session, "/")
}

func newPassword(c echo.Context) (string, error) {
	if c.FormValue("password") != c.FormValue("again") {
		return "", apperr.Invalidf("/again", "The two passwords differ.")
	}
	return c.FormValue("password"), nil
}

func (h SignIn) signOut(c echo.Context) error {
	if err := h.Access.SignOut(c.Request().Context(), Caller(c)); err != nil {
		return err
	}
	writeCookie(c, sessionCookie, "", -time.Second)
	Flash(c, "You are signed out.")
	return Redirect(c, SignInPath)
}
