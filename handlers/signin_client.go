package handlers

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/service/access"
	"example.com/watchbill/views"
)

// Peer is the other end of a request, as far as the connection and any listed proxy vouch for it.
type Peer struct {
	access.Client
	// Origin is the scheme and host under which the peer reached Watchbill.
	Origin string
}

type peerKey struct{}

// SetPeer records where the request comes from.
func SetPeer(c echo.Context, peer Peer) {
	c.SetRequest(c.Request().WithContext(context.WithValue(c.Request().Context(), peerKey{}, peer)))
}

// PeerOf returns what SetPeer was given.
func PeerOf(c echo.Context) Peer { return peerFrom(c.Request().Context()) }

func peerFrom(ctx context.Context) Peer {
	peer, _ := ctx.Value(peerKey{}).(Peer)
	return peer
}

// outsideURL is the whole address of a path, as the peer knows Watchbill.
func outsideURL(ctx context.Context, path string) string {
	return peerFrom(ctx).Origin + string(views.Link(ctx, path))
}

// IsHTTPS reports whether the browser's own connection is encrypted.
func (p Peer) IsHTTPS() bool { return strings.HasPrefix(p.Origin, "https:") }

// ContentPolicy is the Content-Security-Policy of every answer, but for who may frame it.
const ContentPolicy = "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors "

// AllowFraming lets these origins show this one answer in a frame. It is only for a page that
// can change nothing and was not opened with a person's session.
func AllowFraming(c echo.Context, origins []string) {
	if len(origins) > 0 {
		c.Response().Header().Set(echo.HeaderContentSecurityPolicy, ContentPolicy+strings.Join(origins, " "))
		c.Response().Header().Del(echo.HeaderXFrameOptions)
	}
}

const sessionCookie = "watchbill_session"

// SessionSecret returns the secret of the browser's session, if it sent one.
func SessionSecret(c echo.Context) string { return readCookie(c, sessionCookie) }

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

func readCookie(c echo.Context, name string) string {
	cookie, err := c.Cookie(guardedCookie(c, name).Name)
	if err != nil {
		return ""
	}
	return cookie.Value
}

// writeCookie sets a cookie for so long. A negative lifetime removes it.
func writeCookie(c echo.Context, name, value string, lifetime time.Duration) {
	cookie := guardedCookie(c, name)
	cookie.Value, cookie.MaxAge = value, int(lifetime.Seconds())
	c.SetCookie(cookie)
}
