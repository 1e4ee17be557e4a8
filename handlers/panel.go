package handlers

import (
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/views"
)

type panelPage struct{ console }

// Routes opens a secret by POST alone, so that no link, prefetch or history entry does.
func (h panelPage) Routes() []Route {
	return []Route{
		{Method: http.MethodGet, Path: "/panel", Handle: h.show},
		{Method: http.MethodPost, Path: "/panel", Handle: h.show},
	}
}

func (h panelPage) show(c echo.Context) (err error) {
	ctx, caller := c.Request().Context(), Caller(c)
	target, reveal := fleet.ActionID(c.QueryParam("id")).Target(), c.Request().Method == http.MethodPost
	var p views.Panel
	page, offered := views.Page{Section: connectionsPath}, h.change.ConnectionPanels(caller.Scope, target.Connection)
	if target.Cluster != "" {
		if p.Cluster, err = h.cluster(ctx, caller.Scope, target.Cluster); err != nil {
			return err
		}
		page.Section, offered = clustersPath, p.Cluster.Panels
	}
	i := slices.IndexFunc(offered, func(ref fleet.PanelRef) bool { return ref.ID == target.ID() })
	if i < 0 {
		return fleet.ErrNotFound
	}
	p.Ref, p.IsClosed = offered[i], offered[i].Secret && !reveal

	status := http.StatusOK
	if !p.IsClosed && p.Ref.Unavailable == "" {
		panel, err := h.change.Panel(ctx, caller, p.Ref.ID, reveal)
		if fleet.CodeOf(err) == fleet.Internal {
			return err
		} else if err != nil {
			status, p.Problem = ProblemOf(err).Status, ProblemOf(err).Detail
		}
		p.Blocks = panel.Blocks
	}
	page.Title, page.Body = p.Ref.Title, views.PanelPage(p)
	return Render(c, status, page)
}
