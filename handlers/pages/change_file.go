package pages

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/handlers"
	"example.com/watchbill/views"
)

// changeFiles exports any plan as the file that `watchbill apply` reads.
type changeFiles struct{ *Pages }

func (h changeFiles) routes() []handlers.Route {
	return []handlers.Route{{Method: http.MethodGet, Path: views.ChangeFilePath(":id"), Handle: h.download}}
}

func (h changeFiles) download(c echo.Context) error {
	withSensitive := c.QueryParam("sensitive") == "true"
	file, err := h.files().ChangeFile(c.Request().Context(), handlers.Caller(c), c.Param("id"), withSensitive)
	return sendFile(c, file, err)
}
