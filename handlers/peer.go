package handlers

import (
	"context"
	"strings"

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
func PeerOf(c echo.Context) Peer { return PeerFrom(c.Request().Context()) }

// PeerFrom is PeerOf for a context.
func PeerFrom(ctx context.Context) Peer {
	peer, _ := ctx.Value(peerKey{}).(Peer)
	return peer
}

// OutsideURL is the whole address of a path, as the peer knows Watchbill.
func OutsideURL(ctx context.Context, path string) string {
	return PeerFrom(ctx).Origin + string(views.Link(ctx, path))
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
