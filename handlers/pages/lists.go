package pages

import (
	"github.com/labstack/echo/v4"

	"example.com/watchbill/handlers"
	"example.com/watchbill/handlers/export"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/lists"
)

// pagingOf says which page of a list the request is for. A page's size is fixed.
func pagingOf(r handlers.Request) lists.Paging {
	return lists.Paging{Cursor: r.Query.Get("cursor")}
}

func (h *Pages) files() export.Files { return export.Files{Services: h.Services} }

// download answers with a list's export, under the filters in the query.
func download[F any](source export.Source[F]) echo.HandlerFunc {
	return func(c echo.Context) error {
		file, err := source(c.Request().Context(), handlers.Caller(c), filters.Parse[F](c.QueryParams()))
		return sendFile(c, file, err)
	}
}

// sendFile sends an export, unless making it failed.
func sendFile(c echo.Context, file export.File, err error) error {
	if err != nil {
		return err
	}
	file.Send(c.Request().Context(), c.Response())
	return nil
}
