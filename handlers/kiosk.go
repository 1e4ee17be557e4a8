package handlers

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/pubsub"
	"example.com/watchbill/internal/model/screens"
	"example.com/watchbill/internal/service/kiosk"
	"example.com/watchbill/static"
	"example.com/watchbill/views"
)

// screenKeyHeader carries a screen's key. No guard reads it, so the key opens the board and nothing else.
const screenKeyHeader = "Watchbill-Screen"

// Kiosk is the wall screen, and the pages on which admins manage screens.
type Kiosk struct{ Service *kiosk.Service }

// Routes lists its routes.
func (h Kiosk) Routes() []Route {
	return []Route{
		// The first entry is for /ws?view=/kiosk. The second takes over the page, which has no console around it.
		{Method: http.MethodGet, Path: views.KioskPath, Live: &Live{View: h.ownBoard, On: summaryTopics}, Public: true},
		{Method: http.MethodGet, Path: views.KioskPath, Handle: h.page, Public: true},
		{Method: http.MethodGet, Path: views.KioskPath + "/board", Handle: h.board, Public: true},
		{Method: http.MethodGet, Path: views.ScreensPath, Handle: h.screens},
		{Method: http.MethodPost, Path: views.ScreensPath, Handle: h.add},
		{Method: http.MethodGet, Path: views.ScreensPath + "/:id", Handle: h.screen},
		{Method: http.MethodPost, Path: views.ScreensPath + "/:id", Handle: h.repoint},
		{Method: http.MethodPost, Path: views.ScreensPath + "/:id/revoke", Handle: h.revoke},
	}
}

// Nav adds it to the account menu.
func (Kiosk) Nav() []Nav {
	return []Nav{
		{NavLink: views.NavLink{Title: "Kiosk", Path: views.KioskPath}, Order: 3, InMenu: true},
		{NavLink: views.NavLink{Title: "Wall screens", Path: views.ScreensPath}, Order: 4, InMenu: true, For: auth.Scope.MayAddScreens},
	}
}

func (h Kiosk) ownBoard(ctx context.Context, r Request) (views.Page, error) {
	board, err := h.Service.Board(ctx, r.Caller.Scope, "", screens.Views)
	watch := pubsub.DependsOn(pubsub.FieldHealth, board.Troubled, board.Tiles)
	return views.Page{Title: "Kiosk", Body: views.KioskBoard(board), Watch: watch}, err
}

// page shows a signed-in caller their own fleet. In a frame, or once it has been a screen, only a screen's key counts.
func (h Kiosk) page(c echo.Context) error {
	caller, isSignedIn := CallerFrom(c.Request().Context())
	if !isSignedIn || c.Request().Header.Get("Sec-Fetch-Dest") == "iframe" || c.QueryParams().Has("screen") {
		AllowFraming(c, h.Service.FrameOrigins)
		return RenderPart(c, http.StatusOK, views.KioskDocument(nil))
	}
	page, err := h.ownBoard(c.Request().Context(), Request{Caller: caller})
	if err != nil {
		return err
	}
	return RenderPart(c, http.StatusOK, views.KioskDocument(page.Body))
}

// board is what the page asks for every two seconds. Each answer checks the key anew, and is the whole state.
func (h Kiosk) board(c echo.Context) error {
	ctx := c.Request().Context()
	c.Response().Header().Set("Watchbill-Version", static.Version)
	caller, isSignedIn := CallerFrom(ctx)
	screen, scope := screens.Screen{Views: screens.Views}, caller.Scope
	if key := c.Request().Header.Get(screenKeyHeader); key != "" {
		paired, code, err := h.Service.Identify(ctx, key, PeerOf(c).Network())
		switch {
		case apperr.CodeOf(err) == apperr.Forbidden:
			return c.NoContent(http.StatusGone)
		case err != nil:
			return err
		case code != "":
			return RenderPart(c, http.StatusOK, views.KioskPairing(code, PeerOf(c).Origin+string(views.Link(ctx, views.ScreensPath))))
		}
		screen, scope = paired, paired.Scope()
	} else if !isSignedIn {
		return c.NoContent(http.StatusUnauthorized)
	}
	board, err := h.Service.Board(ctx, scope, screen.Name, screen.Views)
	if err != nil {
		return err
	}
	return RenderPart(c, http.StatusOK, views.KioskBoard(board))
}
