package pages

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/service/savedviews"
	"example.com/watchbill/views"
)

const savedViewsPath = "/views"

type savedViews struct{ *Pages }

func (h savedViews) routes() []handlers.Route {
	return []handlers.Route{
		{Method: http.MethodGet, Path: savedViewsPath, Handle: h.show},
		{Method: http.MethodPost, Path: savedViewsPath, Handle: h.save},
		{Method: http.MethodPost, Path: savedViewsPath + "/delete", Handle: h.remove},
	}
}

func (h savedViews) show(c echo.Context) error {
	saved, err := h.Store.SavedViews(c.Request().Context(), handlers.Caller(c).ID)
	if err != nil {
		return err
	}
	body := views.SavedViews(saved, c.QueryParam("address"), handlers.ResultOf(c).Entry)
	return handlers.Render(c, http.StatusOK, views.Page{Title: "Saved views", Body: body})
}

func (h savedViews) save(c echo.Context) error {
	view := lists.SavedView{Name: c.FormValue("name"), Address: handlers.LocalPath(c.FormValue("address"))}
	if _, err := savedviews.Save(c.Request().Context(), h.Store, handlers.Caller(c), view); err != nil {
		return handlers.Refuse(c, views.Address(savedViewsPath, "address", view.Address), err)
	}
	handlers.Flash(c, "The view is saved.")
	return handlers.Redirect(c, view.Address)
}

func (h savedViews) remove(c echo.Context) error {
	err := savedviews.Delete(c.Request().Context(), h.Store, handlers.Caller(c), c.FormValue("name"))
	if err != nil {
		return err
	}
	return handlers.Redirect(c, savedViewsPath)
}
