package monitoring

import (
	"net/http"

	"github.com/labstack/echo/v4"
)

func alive(c echo.Context) error { return c.String(http.StatusOK, "ok\n") }

// ready does not fail for a provider that is down.
func (h *Monitor) ready(c echo.Context) error {
	if err := h.store.Ping(c.Request().Context()); err != nil {
		return err
	}
	return alive(c)
}
