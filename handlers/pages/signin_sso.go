package pages

import (
	"net/http"
	"net/url"
	"time"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/service/access"
)

const (
	signOnReturnPath = "/signon/callback"
	signOnCookie     = "watchbill_signon"
	signOnLifetime   = 15 * time.Minute
	// maxNext keeps the cookie within what browsers store.
	maxNext = 1000
)

func (h signInPages) beginSignOn(c echo.Context) error {
	address, attempt, err := h.Access.BeginSignOn(c.Request().Context(), handlers.OutsideURL(c.Request().Context(), signOnReturnPath))
	if err != nil {
		return refuseSignIn(c, c.QueryParam("next"), err)
	}
	kept := url.Values{"verifier": {attempt.Verifier}}
	if next := c.QueryParam("next"); len(next) <= maxNext {
		kept.Set("next", next)
	}
	handlers.WriteCookie(c, signOnCookie, kept.Encode(), signOnLifetime)
	return c.Redirect(http.StatusSeeOther, address)
}

func (h signInPages) finishSignOn(c echo.Context) error {
	kept, _ := url.ParseQuery(handlers.ReadCookie(c, signOnCookie)) // without a verifier the attempt is refused
	handlers.WriteCookie(c, signOnCookie, "", -time.Second)
	attempt := access.SignOnAttempt{Verifier: kept.Get("verifier"), ReturnURL: handlers.OutsideURL(c.Request().Context(), signOnReturnPath)}
	session, err := h.Access.FinishSignOn(c.Request().Context(), attempt, c.QueryParams(), handlers.PeerOf(c).Client)
	if err != nil {
		return refuseSignIn(c, kept.Get("next"), err)
	}
	return enter(c, session, kept.Get("next"))
}
