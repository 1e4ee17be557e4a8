package handlers

import (
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/store"
	"example.com/watchbill/views"
)

const savedViewsPath = "/views"

type savedViews struct{ store *store.Store }

func (h savedViews) Routes() []Route {
	return []Route{
		{Method: http.MethodGet, Path: savedViewsPath, Handle: h.show},
		{Method: http.MethodPost, Path: savedViewsPath, Handle: h.save},
		{Method: http.MethodPost, Path: savedViewsPath + "/delete", Handle: h.remove},
	}
}

func (savedViews) Nav() []Nav {
	return []Nav{{NavLink: views.NavLink{Title: "Saved views", Path: savedViewsPath}, Order: 60, InMenu: true}}
}

func (h savedViews) show(c echo.Context) error {
	saved, err := h.store.SavedViews(c.Request().Context(), Caller(c).ID)
	if err != nil {
		return err
	}
	body := views.SavedViews(saved, c.QueryParam("address"), ResultOf(c).Entry)
	return Render(c, http.StatusOK, views.Page{Title: "Saved views", Body: body})
}

func (h savedViews) edit(c echo.Context, edit func([]lists.SavedView) ([]lists.SavedView, error)) error {
	if Caller(c).ReadOnly {
		return apperr.Errorf(apperr.Forbidden, "This token is read-only.")
	}
	return h.store.EditSavedViews(c.Request().Context(), Caller(c).ID, edit)
}

func (h savedViews) save(c echo.Context) error {
	view := lists.SavedView{Name: c.FormValue("name"), Address: localPath(c.FormValue("address"))}
	if err := h.edit(c, view.AddTo); err != nil {
		return Refuse(c, views.Address(savedViewsPath, "address", view.Address), err)
	}
	Flash(c, "The view is saved.")
	return Redirect(c, view.Address)
}

func (h savedViews) remove(c echo.Context) error {
	err := h.edit(c, func(saved []lists.SavedView) ([]lists.SavedView, error) {
		return slices.DeleteFunc(saved, func(view lists.SavedView) bool { return view.Name == c.FormValue("name") }), nil
	})
	if err != nil {
		return err
	}
	return Redirect(c, savedViewsPath)
}
