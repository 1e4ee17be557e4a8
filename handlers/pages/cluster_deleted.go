package pages

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/history"
	"example.com/watchbill/views"
)

// deleted loads the page of a cluster that is not in the mirror, from the store alone.
func (h *Pages) deleted(ctx context.Context, scope auth.Scope, id string) (d views.DeletedCluster, err error) {
	if d.DeletedCluster, err = h.Store.DeletedCluster(ctx, scope, id); err != nil {
		return d, err
	}
	d.IsConnected = h.Mirror.State(d.Connection) == fleet.Connected
	d.HasRecycleBin = h.Change.HasRecycleBin(d.Connection)
	d.History, err = h.history(ctx, scope, id)
	return d, err
}

// isDeleted reports whether the target's cluster has a page as a deleted one.
func (h *Pages) isDeleted(ctx context.Context, scope auth.Scope, target fleet.Target) bool {
	_, err := h.Store.DeletedCluster(ctx, scope, target.Cluster)
	return err == nil
}

func deletedPage(d views.DeletedCluster) views.Page {
	return views.Page{Title: d.Name, Body: views.DeletedClusterPage(d), Scripts: panelScripts}
}

func (h clusterPage) showDeleted(c echo.Context) error {
	ctx, scope := c.Request().Context(), handlers.Caller(c).Scope
	d, err := h.deleted(ctx, scope, c.Param("id"))
	if err != nil {
		return err
	}
	if d.HasRecycleBin {
		d.Bin = h.askRecycleBin(ctx, scope, d.DeletedCluster)
	}
	return handlers.RenderLive(c, http.StatusOK, deletedPage(d))
}

func (h clusterPage) refreshRecycled(c echo.Context) error {
	ctx, scope := c.Request().Context(), handlers.Caller(c).Scope
	cluster, err := h.Store.DeletedCluster(ctx, scope, c.Param("id"))
	if err != nil {
		return err
	}
	return handlers.RenderPart(c, http.StatusOK, views.RecycleBinPanel(h.askRecycleBin(ctx, scope, cluster)))
}

// askRecycleBin does not fail, because the cluster's history needs no provider.
func (h clusterPage) askRecycleBin(ctx context.Context, scope auth.Scope, cluster history.DeletedCluster) *views.RecycleBinAnswer {
	recycled, err := h.Change.Recycled(ctx, scope, cluster)
	if err != nil {
		return &views.RecycleBinAnswer{Problem: handlers.ProblemOf(err).Detail}
	}
	return &views.RecycleBinAnswer{Recycled: recycled}
}
