package pages

import (
	"errors"
	"net/http"
	"net/url"
	"strconv"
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
	return sendToProvider(c, address, attempt, c.QueryParam("next"))
}

func sendToProvider(c echo.Context, address string, attempt access.SignOnAttempt, next string) error {
	kept := url.Values{"verifier": {attempt.Verifier}, "retries": {strconv.Itoa(attempt.Retries)}}
	if len(next) <= maxNext {
		kept.Set("next", next)
	}
	handlers.WriteCookie(c, signOnCookie, kept.Encode(), signOnLifetime)
	return c.Redirect(http.StatusSeeOther, address)
}

func (h signInPages) finishSignOn(c echo.Context) error {
	kept, _ := url.ParseQuery(handlers.ReadCookie(c, signOnCookie)) // without a verifier the attempt is refused
	attempt := access.SignOnAttempt{Verifier: kept.Get("verifier"), ReturnURL: handlers.OutsideURL(c.Request().Context(), signOnReturnPath)}
	attempt.Retries, _ = strconv.Atoi(kept.Get("retries")) // a missing count is none
	session, err := h.Access.FinishSignOn(c.Request().Context(), attempt, c.QueryParams(), handlers.PeerOf(c).Client)
	if retry, is := errors.AsType[*access.SignOnRetry](err); is {
		return sendToProvider(c, retry.Address, retry.Attempt, kept.Get("next"))
	}
	handlers.WriteCookie(c, signOnCookie, "", -time.Second)
	if err != nil {
		return refuseSignIn(c, kept.Get("next"), err)
	}
	return enter(c, session, kept.Get("next"))
}
