package pages

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/views"
)

const notificationsPath = "/notifications"

// notificationsPage is the page of where notices go.
type notificationsPage struct{ *Pages }

func (h notificationsPage) routes() []handlers.Route {
	return []handlers.Route{
		{Method: http.MethodGet, Path: notificationsPath, Handle: h.show},
		{Method: http.MethodPost, Path: notificationsPath + "/:id/test", Handle: h.test},
	}
}

func (h notificationsPage) show(c echo.Context) error {
	destinations, err := h.Notify.Destinations(c.Request().Context(), handlers.Caller(c).Scope)
	if err != nil {
		return err
	}
	var unnotified []string
	for _, team := range h.Notify.Teams {
		if !h.Notify.WouldTell(team.Name) {
			unnotified = append(unnotified, team.Name)
		}
	}
	body := views.Notifications(destinations, unnotified, handlers.Caller(c).Can(auth.Administer, ""), handlers.ResultOf(c).Entry)
	return handlers.Render(c, http.StatusOK, views.Page{Title: "Notifications", Body: body})
}

func (h notificationsPage) test(c echo.Context) error {
	if err := h.Notify.Test(c.Request().Context(), handlers.Caller(c), c.Param("id")); err != nil {
		return handlers.Refuse(c, notificationsPath, err)
	}
	handlers.Flash(c, c.Param("id")+" took the test.")
	return handlers.Redirect(c, notificationsPath)
}
