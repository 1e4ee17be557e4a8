package pages

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/service/access"
	"example.com/watchbill/views"
)

// signInPages is the ways in and out.
type signInPages struct{ *Pages }

func (h signInPages) routes() []handlers.Route {
	return []handlers.Route{
		{Method: http.MethodGet, Path: handlers.SignInPath, Handle: h.show, Public: true},
		{Method: http.MethodPost, Path: handlers.SignInPath, Handle: h.signIn, Public: true},
		{Method: http.MethodGet, Path: access.LinkPath(":secret"), Handle: h.showLink, Public: true},
		{Method: http.MethodPost, Path: access.LinkPath(":secret"), Handle: h.useLink, Public: true},
		{Method: http.MethodGet, Path: "/signon", Handle: h.beginSignOn, Public: true},
		{Method: http.MethodGet, Path: signOnReturnPath, Handle: h.finishSignOn, Public: true},
		{Method: http.MethodPost, Path: handlers.SignOutPath, Handle: h.signOut},
	}
}

func (h signInPages) show(c echo.Context) error {
	if _, isSignedIn := handlers.CallerFrom(c.Request().Context()); isSignedIn {
		return handlers.Redirect(c, handlers.LocalPath(c.QueryParam("next")))
	}
	ways, err := h.Access.Ways(c.Request().Context())
	if err != nil {
		return err
	}
	body := views.SignIn(views.SignInWays(ways), handlers.LocalPath(c.QueryParam("next")), handlers.ResultOf(c).Entry)
	return handlers.Render(c, http.StatusOK, views.Page{Title: "Sign in", Body: body})
}

func refuseSignIn(c echo.Context, next string, refusal error) error {
	return handlers.Refuse(c, views.Address(handlers.SignInPath, "next", handlers.LocalPath(next)), refusal)
}

func (h signInPages) signIn(c echo.Context) (err error) {
	var session access.Issued
	if ctx, role := c.Request().Context(), c.FormValue("role"); role != "" {
		session, err = h.Access.SignInAs(ctx, role, handlers.PeerOf(c).Client)
	} else {
		session, err = h.Access.SignIn(ctx, c.FormValue("login"), c.FormValue("password"), handlers.PeerOf(c).Client)
	}
	if err != nil {
		return refuseSignIn(c, c.FormValue("next"), err)
	}
	return enter(c, session, c.FormValue("next"))
}

func enter(c echo.Context, session access.Issued, next string) error {
	handlers.WriteCookie(c, handlers.SessionCookie, session.Secret, session.Expires.Sub(session.Created))
	return handlers.Redirect(c, handlers.LocalPath(next))
}

func (h signInPages) showLink(c echo.Context) error {
	owner, err := h.Access.LinkOwner(c.Request().Context(), c.Param("secret"))
	if err != nil {
		return err
	}
	body := views.Welcome(owner, access.MinPassword, handlers.ResultOf(c).Entry)
	return handlers.Render(c, http.StatusOK, views.Page{Title: "Welcome", Body: body})
}

func (h signInPages) useLink(c echo.Context) error {
	password, err := newPassword(c)
	if err != nil {
		return handlers.Refuse(c, c.Request().URL.EscapedPath(), err)
	}
	welcome := access.Welcome{Login: c.FormValue("login"), Name: c.FormValue("name"), Password: password}
	session, err := h.Access.UseLink(c.Request().Context(), c.Param("secret"), welcome, handlers.PeerOf(c).Client)
	if err != nil {
		return handlers.Refuse(c, c.Request().URL.EscapedPath(), err)
	}
	return enter(c, session, "/")
}

func newPassword(c echo.Context) (string, error) {
	if c.FormValue("password") != c.FormValue("again") {
		return "", apperr.Invalidf("/again", "The two passwords differ.")
	}
	return c.FormValue("password"), nil
}

func (h signInPages) signOut(c echo.Context) error {
	if err := h.Access.SignOut(c.Request().Context(), handlers.Caller(c)); err != nil {
		return err
	}
	handlers.WriteCookie(c, handlers.SessionCookie, "", -time.Second)
	handlers.Flash(c, "You are signed out.")
	return handlers.Redirect(c, handlers.SignInPath)
}
