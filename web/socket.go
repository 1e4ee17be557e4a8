package web

import (
	"context"
	"net/http"
	"net/url"
	"sync"

	"github.com/gorilla/websocket"
	"github.com/labstack/echo/v4"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/pubsub"
)

const (
	maxViewers = 20_000
	// maxSocketsPerAccount is far above the tabs and eventClients of one person or service.
	maxSocketsPerAccount = 200
	maxViewAddress       = 2048
)

// With no CheckOrigin, the upgrader refuses a page of any other host.
var upgrader = websocket.Upgrader{ReadBufferSize: 256, WriteBufferPool: &sync.Pool{}}

// serveSocket answers /ws?view=PAGE-URL with that page's fragments, /ws?format=json with
// events, and /ws alone with what is live on every page.
func (s *Server) serveSocket(c echo.Context) error {
	v := &viewer{caller: handlers.Caller(c), recheck: handlers.RecheckOf(c), wake: make(chan struct{}, 1)}
	var pages []livePage
	switch c.QueryParam("format") {
	case "json":
		v.events = make(chan *pubsub.Event, maxBacklog)
		v.overflowed = make(chan struct{}, 1)
	case "":
		pages = []livePage{{s.frame, handlers.Request{Caller: auth.Caller{Scope: v.caller.Scope}}}}
		if address := c.QueryParam("view"); address != "" {
			page, err := s.livePageAt(c.Request().Context(), address, v.caller)
			if err != nil {
				return err
			}
			pages = append(pages, page)
		}
	default:
		return apperr.Invalidf("format", "The only format is json.")
	}
	err := s.hub.reserve(v.caller.ID)
	if err != nil {
		return err
	}
	v.conn, err = upgrader.Upgrade(c.Response(), c.Request(), nil) // it answers a failure itself
	if err == nil {
		s.hub.join(v, pages)
	} else {
		s.hub.release(v.caller.ID)
	}
	return nil
}

func (s *Server) livePageAt(ctx context.Context, address string, caller auth.Caller) (livePage, error) {
	page, err := url.Parse(address)
	if err != nil || len(address) > maxViewAddress {
		return livePage{}, apperr.Invalidf("view", "The view must be a page's address, such as /clusters.")
	}
	page.Path = s.withoutBase(page.Path)
	page.RawPath = ""
	match := s.echo.NewContext(nil, nil)
	s.echo.Router().Find(http.MethodGet, page.Path, match)
	for _, route := range s.routes {
		if route.Live != nil && route.Path == match.Path() {
			return livePage{route.Live, route.Live.Request(ctx, caller, page, match.Param("id"))}, nil
		}
	}
	return livePage{}, apperr.Errorf(apperr.NotFound, "No live page has that address.")
}
