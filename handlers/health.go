package handlers

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/store"
)

// Health answers a supervisor's probes. A provider that is down fails neither.
type Health struct{ Store *store.Store }

// Routes lists the probes.
func (h Health) Routes() []Route {
	return []Route{
		{Method: http.MethodGet, Path: "/healthz", Handle: alive, Public: true},
		{Method: http.MethodGet, Path: "/readyz", Handle: h.ready, Public: true},
	}
}

func alive(c echo.Context) error { return c.String(http.StatusOK, "ok\n") }

func (h Health) ready(c echo.Context) error {
	if err := h.Store.Ping(c.Request().Context()); err != nil {
		return err
	}
	return alive(c)
}
