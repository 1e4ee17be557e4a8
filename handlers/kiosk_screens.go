package handlers

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/screens"
	"example.com/watchbill/views"
)

// screenLink is the link that was just made for a screen.
type screenLink struct{ Name, Address string }

func screenOf(id string, posted url.Values) screens.Screen {
	screen := screens.Screen{ID: id, Name: posted.Get("name"), Everything: posted.Get("everything") != ""}
	// Each set of checkboxes has a blank input, so that an error about it has a place to go.
	screen.Teams = slices.DeleteFunc(slices.Clone(posted["team"]), func(team string) bool { return team == "" })
	for _, view := range posted["view"] {
		screen.Views = append(screen.Views, screens.View(view))
	}
	return screen
}

var screenSettings = settingsForm[screens.Screen]{inputs: inputsOfScreen, sets: []string{"team", "view"}}

func inputsOfScreen(screen screens.Screen) url.Values {
	inputs := url.Values{"name": {screen.Name}, "team": screen.Teams}
	if screen.Everything {
		inputs.Set("everything", "yes")
	}
	for _, view := range screen.Views {
		inputs.Add("view", string(view))
	}
	return inputs
}

func (h Kiosk) screenForm(c echo.Context, screen screens.Screen) views.ScreenForm {
	entry := ResultOf(c).Entry
	if entry.Refusal != nil {
		screen = screenOf(screen.ID, entry.Typed)
	}
	return views.ScreenForm{Screen: screen, Teams: h.Service.Teams(Caller(c).Scope), MayShowAll: Caller(c).Can(auth.Administer, ""), Entry: entry}
}

func (h Kiosk) screens(c echo.Context) error {
	if link, isMade := ResultOf(c).Value.(screenLink); isMade {
		return Render(c, http.StatusOK, views.Page{Title: "Provisioning link", Body: views.ScreenLink(link.Name, link.Address)})
	}
	found, err := h.Service.Screens(c.Request().Context(), Caller(c).Scope)
	if err != nil {
		return err
	}
	fresh := screens.Screen{Views: screens.Views}
	if teams := h.Service.Teams(Caller(c).Scope); len(teams) == 1 {
		fresh.Teams = []string{teams[0].Name}
	}
	return Render(c, http.StatusOK, views.Page{Title: "Wall screens", Body: views.ScreensPage(found, h.screenForm(c, fresh), kioskAddress(c))})
}

func kioskAddress(c echo.Context) string {
	return PeerOf(c).Origin + string(views.Link(c.Request().Context(), views.KioskPath))
}

func (h Kiosk) add(c echo.Context) error {
	ctx, screen := c.Request().Context(), screenOf("", c.Request().PostForm)
	if c.FormValue("link") != "" {
		key, err := h.Service.Provision(ctx, Caller(c), screen)
		if err != nil {
			return Refuse(c, views.ScreensPath, err)
		}
		// A browser never sends the part after #, so the key stays out of every log.
		return Show(c, views.ScreensPath, Result{Value: screenLink{screen.Name, kioskAddress(c) + "#" + key}, IsSecret: true})
	}
	if err := h.Service.Pair(ctx, Caller(c), c.FormValue("code"), screen); err != nil {
		return Refuse(c, views.ScreensPath, err)
	}
	Flash(c, "The screen is paired.")
	return Redirect(c, views.ScreensPath)
}

func (h Kiosk) screen(c echo.Context) error {
	screen, err := h.Service.Screen(c.Request().Context(), Caller(c).Scope, c.Param("id"))
	if err != nil {
		return err
	}
	return Render(c, http.StatusOK, views.Page{Title: screen.Name, Body: views.ScreenPage(screen, h.screenForm(c, screen))})
}

func (h Kiosk) repoint(c echo.Context) error {
	ctx, id := c.Request().Context(), c.Param("id")
	refusal := h.Service.Repoint(ctx, Caller(c), screenOf(id, c.Request().PostForm), c.FormValue("revision"))
	if refusal == nil {
		Flash(c, "Saved. The screen follows within seconds.")
		return Redirect(c, views.ScreensPath)
	}
	current, err := h.Service.Screen(ctx, Caller(c).Scope, id)
	if err != nil {
		return refusal
	}
	return screenSettings.refuse(c, c.Request().URL.EscapedPath(), refusal, current)
}

func (h Kiosk) revoke(c echo.Context) error {
	if err := h.Service.Revoke(c.Request().Context(), Caller(c), c.Param("id")); err != nil {
		return err
	}
	Flash(c, "The screen is revoked.")
	return Redirect(c, views.ScreensPath)
}
