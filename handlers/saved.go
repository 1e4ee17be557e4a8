package handlers

import (
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/store"
	"example.com/watchbill/views"
)

const savedViewsPath = "/views"

type savedViews struct{ store *store.Store }

func (h savedViews) Routes() []Route {
	return []Route{
		{Method: http.MethodGet, Path: savedViewsPath, Handle: func(c echo.Context) error { return h.show(c, http.StatusOK, views.Entry{}) }},
		{Method: http.MethodPost, Path: savedViewsPath, Handle: h.save},
		{Method: http.MethodPost, Path: savedViewsPath + "/delete", Handle: h.remove},
	}
}

func (savedViews) Nav() []Nav {
	return []Nav{{NavLink: views.NavLink{Title: "Saved views", Path: savedViewsPath}, Order: 60, InMenu: true}}
}

func (h savedViews) show(c echo.Context, status int, entry views.Entry) error {
	saved, err := h.store.SavedViews(c.Request().Context(), Caller(c).ID)
	if err != nil {
		return err
	}
	return Render(c, status, views.Page{Title: "Saved views", Body: views.SavedViews(saved, c.FormValue("address"), entry)})
}

func (h savedViews) edit(c echo.Context, edit func([]fleet.SavedView) ([]fleet.SavedView, error)) error {
	if Caller(c).ReadOnly {
		return fleet.Errorf(fleet.Forbidden, "This token is read-only.")
	}
	return h.store.EditSavedViews(c.Request().Context(), Caller(c).ID, edit)
}

func (h savedViews) save(c echo.Context) error {
	view := fleet.SavedView{Name: c.FormValue("name"), Address: localPath(c.FormValue("address"))}
	refusal := h.edit(c, view.AddTo)
	if refusal == nil {
		Flash(c, "The view is saved.")
		return Redirect(c, view.Address)
	}
	entry, err := refusedEntry(c, refusal)
	if err != nil {
		return err
	}
	return h.show(c, ProblemOf(refusal).Status, entry)
}

func (h savedViews) remove(c echo.Context) error {
	err := h.edit(c, func(saved []fleet.SavedView) ([]fleet.SavedView, error) {
		return slices.DeleteFunc(saved, func(view fleet.SavedView) bool { return view.Name == c.FormValue("name") }), nil
	})
	if err != nil {
		return err
	}
	return Redirect(c, savedViewsPath)
}
