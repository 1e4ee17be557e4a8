package pages

import (
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/service/audit"
	"example.com/watchbill/views"
)

// commentForms is where comments on operations and repairs are posted.
type commentForms struct{ *Pages }

func (h commentForms) routes() []handlers.Route {
	return []handlers.Route{
		{Method: http.MethodPost, Path: views.OperationPath(":id") + "/comments", Handle: h.comment(audit.OnOperation, views.OperationPath)},
		{Method: http.MethodPost, Path: views.RepairPath(":id") + "/comments", Handle: h.comment(audit.OnRepair, views.RepairPath)},
	}
}

func (h commentForms) comment(on audit.Subject, pathOf func(id string) string) echo.HandlerFunc {
	return func(c echo.Context) error {
		page := pathOf(url.PathEscape(c.Param("id")))
		err := h.Audit.Comment(c.Request().Context(), handlers.Caller(c), on, c.Param("id"), c.FormValue("text"))
		if err == nil {
			return handlers.Redirect(c, page)
		}
		refused, err := handlers.RefusedResult(c, err)
		if err != nil {
			return err
		}
		return handlers.Show(c, page, handlers.Result{Value: refusedComment(refused.Entry), Status: refused.Status})
	}
}

// refusedComment is kept apart from a result's Entry, which is for the page's other forms.
type refusedComment views.Entry
