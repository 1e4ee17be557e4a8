package handlers

import (
	"context"
	"net/http"
	"net/url"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/notices"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/service/change"
	"example.com/watchbill/internal/service/notify"
	"example.com/watchbill/views"
)

const notificationsPath = "/notifications"

// Notifications is the page of where notices go.
type Notifications struct{ Notify *notify.Service }

// Routes lists its routes.
func (h Notifications) Routes() []Route {
	return []Route{
		{Method: http.MethodGet, Path: notificationsPath, Handle: h.show},
		{Method: http.MethodPost, Path: notificationsPath + "/:id/test", Handle: h.test},
	}
}

// Nav puts it in the menu of those who may see it.
func (Notifications) Nav() []Nav {
	return []Nav{{NavLink: views.NavLink{Title: "Notifications", Path: notificationsPath}, Order: 35, InMenu: true, For: auth.Scope.SeesAll}}
}

func (h Notifications) show(c echo.Context) error {
	destinations, err := h.Notify.Destinations(c.Request().Context(), Caller(c).Scope)
	if err != nil {
		return err
	}
	var untold []string
	for _, team := range h.Notify.Teams {
		if !h.Notify.WouldTell(team.Name) {
			untold = append(untold, team.Name)
		}
	}
	body := views.Notifications(destinations, untold, Caller(c).Can(auth.Administer, ""), ResultOf(c).Entry)
	return Render(c, http.StatusOK, views.Page{Title: "Notifications", Body: body})
}

func (h Notifications) test(c echo.Context) error {
	if err := h.Notify.Test(c.Request().Context(), Caller(c), c.Param("id")); err != nil {
		return Refuse(c, notificationsPath, err)
	}
	Flash(c, c.Param("id")+" took the test.")
	return Redirect(c, notificationsPath)
}

// PlanSection warns before a gate is turned on that nobody would hear of.
func (h Notifications) PlanSection(_ context.Context, plan ops.Plan, _ views.Entry) (section templ.Component, _ error) {
	if plan.Gates && !h.Notify.WouldTell(plan.Team) {
		section = views.NobodyTold()
	}
	return section, nil
}

// ReadSubmission has nothing to read.
func (Notifications) ReadSubmission(url.Values, *change.Submission) error { return nil }

// Resources adds it to the API.
func (h Notifications) Resources(api *API) {
	list := func(ctx context.Context, caller auth.Caller, _ *struct{}) (lists.Page[notices.Destination], error) {
		destinations, err := h.Notify.Destinations(ctx, caller.Scope)
		return WholeList(destinations), err
	}
	Resource(api, Endpoint{Method: http.MethodGet, Path: notificationsPath, Summary: "List where notices go, and how that is going"}, list)
	Resource(api, Endpoint{Method: http.MethodPost, Path: notificationsPath + "/{id}/test", Summary: "Send a test to the destination of this name"},
		func(ctx context.Context, caller auth.Caller, in *ByID) (lists.Page[notices.Destination], error) {
			if err := h.Notify.Test(ctx, caller, in.ID); err != nil {
				return lists.Page[notices.Destination]{}, err
			}
			return list(ctx, caller, nil)
		})
}
