package handlers

import (
	"net/http"
	"net/url"
	"time"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/service/access"
)

const (
	signOnReturnPath = "/signon/callback"
	signOnCookie     = "watchbill_signon"
	signOnLifetime   = 15 * time.Minute
	// maxNext keeps the cookie within what browsers store.
	maxNext = 1000
)

func (h SignIn) beginSignOn(c echo.Context) error {
	address, attempt, err := h.Access.BeginSignOn(c.Request().Context(), outsideURL(c.Request().Context(), signOnReturnPath))
	if err != nil {
		return refuseSignIn(c, c.QueryParam("next"), err)
	}
	kept := url.Values{"verifier": {attempt.Verifier}}
	if next := c.QueryParam("next"); len(next) <= maxNext {
		kept.Set("next", next)
	}
	writeCookie(c, signOnCookie, kept.Encode(), signOnLifetime)
	return c.Redirect(http.StatusSeeOther, address)
}

func (h SignIn) finishSignOn(c echo.Context) error {
	kept, _ := url.ParseQuery(readCookie(c, signOnCookie)) // without a verifier the attempt is refused
	writeCookie(c, signOnCookie, "", -time.Second)
	attempt := access.SignOnAttempt{Verifier: kept.Get("verifier"), ReturnURL: outsideURL(c.Request().Context(), signOnReturnPath)}
	session, err := h.Access.FinishSignOn(c.Request().Context(), attempt, c.QueryParams(), PeerOf(c).Client)
	if err != nil {
		return refuseSignIn(c, kept.Get("next"), err)
	}
	return enter(c, session, kept.Get("next"))
}
