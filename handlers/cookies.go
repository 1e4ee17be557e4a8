package handlers

import (
	"net/http"
	"net/url"
	"time"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/views"
)

// SessionCookie names the cookie that has a browser's session.
const SessionCookie = "watchbill_session"

// SessionSecret returns the secret of the browser's session, if it sent one.
func SessionSecret(c echo.Context) string { return ReadCookie(c, SessionCookie) }

// guardedCookie is out of reach of scripts and of other sites' forms. Where it can, it takes the
// __Host- prefix, which stops a neighbouring subdomain from planting one.
func guardedCookie(c echo.Context, name string) *http.Cookie {
	cookie := &http.Cookie{ //nolint:gosec // plain HTTP is served on loopback
		Name: name, Path: string(views.Link(c.Request().Context(), "/")),
		HttpOnly: true, Secure: PeerOf(c).IsHTTPS(), SameSite: http.SameSiteLaxMode,
	}
	if cookie.Secure && cookie.Path == "/" {
		cookie.Name = "__Host-" + name
	}
	return cookie
}

// ReadCookie returns the value that WriteCookie set, or else "".
func ReadCookie(c echo.Context, name string) string {
	cookie, err := c.Cookie(guardedCookie(c, name).Name)
	if err != nil {
		return ""
	}
	return cookie.Value
}

// WriteCookie sets a cookie for so long. A negative lifetime removes it.
func WriteCookie(c echo.Context, name, value string, lifetime time.Duration) {
	cookie := guardedCookie(c, name)
	cookie.Value = value
	cookie.MaxAge = int(lifetime.Seconds())
	c.SetCookie(cookie)
}

// TellScript leaves a value, which is no secret, for a script of the next page.
func TellScript(c echo.Context, cookie, value string) {
	c.SetCookie(&http.Cookie{ //nolint:gosec // it is there for a script to read
		Name: cookie, Value: url.QueryEscape(value),
		Path: string(views.Link(c.Request().Context(), "/")), SameSite: http.SameSiteLaxMode,
	})
}
