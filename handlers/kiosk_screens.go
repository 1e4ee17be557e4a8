package handlers

import (
	"net/http"
	"slices"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/views"
)

func postedScreen(c echo.Context) fleet.Screen {
	posted := c.Request().PostForm
	screen := fleet.Screen{ID: c.Param("id"), Name: posted.Get("name"), Everything: posted.Get("everything") != ""}
	// Each set of checkboxes has a blank input, so that an error about it has a place to go.
	screen.Teams = slices.DeleteFunc(slices.Clone(posted["team"]), func(team string) bool { return team == "" })
	for _, view := range posted["view"] {
		screen.Views = append(screen.Views, fleet.ScreenView(view))
	}
	return screen
}

func (h Kiosk) screenForm(c echo.Context, screen fleet.Screen, refusal error, entry views.Entry) views.ScreenForm {
	if refusal != nil {
		screen = postedScreen(c)
	}
	return views.ScreenForm{Screen: screen, Teams: h.Service.Teams(Caller(c).Scope), MayShowAll: Caller(c).Can(fleet.Administer, ""), Entry: entry}
}

func (h Kiosk) screens(c echo.Context, refusal error) error {
	screens, err := h.Service.Screens(c.Request().Context(), Caller(c).Scope)
	if err != nil {
		return err
	}
	fresh := fleet.Screen{Views: fleet.ScreenViews}
	if teams := h.Service.Teams(Caller(c).Scope); len(teams) == 1 {
		fresh.Teams = []string{teams[0].Name}
	}
	return renderEntry(c, refusal, "Wall screens", func(entry views.Entry) templ.Component {
		return views.ScreensPage(screens, h.screenForm(c, fresh, refusal, entry), kioskAddress(c))
	})
}

func kioskAddress(c echo.Context) string {
	return PeerOf(c).Origin + string(views.Link(c.Request().Context(), views.KioskPath))
}

func (h Kiosk) add(c echo.Context) error {
	ctx, screen := c.Request().Context(), postedScreen(c)
	if c.FormValue("link") != "" {
		key, err := h.Service.Provision(ctx, Caller(c), screen)
		if err != nil {
			return h.screens(c, err)
		}
		// A browser never sends the part after #, so the key stays out of every log.
		return Render(c, http.StatusOK, views.Page{Title: "Provisioning link", Body: views.ScreenLink(screen.Name, kioskAddress(c)+"#"+key)})
	}
	if err := h.Service.Pair(ctx, Caller(c), c.FormValue("code"), screen); err != nil {
		return h.screens(c, err)
	}
	Flash(c, "The screen is paired.")
	return Redirect(c, views.ScreensPath)
}

func (h Kiosk) screen(c echo.Context, refusal error) error {
	screen, err := h.Service.Screen(c.Request().Context(), Caller(c).Scope, c.Param("id"))
	if err != nil {
		return err
	}
	return renderEntry(c, refusal, screen.Name, func(entry views.Entry) templ.Component {
		return views.ScreenPage(screen, h.screenForm(c, screen, refusal, entry))
	})
}

func (h Kiosk) repoint(c echo.Context) error {
	if err := h.Service.Repoint(c.Request().Context(), Caller(c), postedScreen(c)); err != nil {
		return h.screen(c, err)
	}
	Flash(c, "Saved. The screen follows within seconds.")
	return Redirect(c, views.ScreensPath)
}

func (h Kiosk) revoke(c echo.Context) error {
	if err := h.Service.Revoke(c.Request().Context(), Caller(c), c.Param("id")); err != nil {
		return err
	}
	Flash(c, "The screen is revoked.")
	return Redirect(c, views.ScreensPath)
}
