package handlers

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/history"
	"example.com/watchbill/views"
)

// deleted loads the page of a cluster that is not in the mirror, from the store alone.
func (h console) deleted(ctx context.Context, scope auth.Scope, id string) (d views.DeletedCluster, err error) {
	if d.DeletedCluster, err = h.store.DeletedCluster(ctx, scope, id); err != nil {
		return d, err
	}
	d.IsConnected = h.mirror.State(d.Connection) == fleet.Connected
	d.HasRecycleBin = h.change.HasRecycleBin(d.Connection)
	d.History, err = h.history(ctx, scope, id)
	return d, err
}

// isDeleted reports whether the target's cluster has a page as a deleted one.
func (h console) isDeleted(ctx context.Context, scope auth.Scope, target fleet.Target) bool {
	_, err := h.store.DeletedCluster(ctx, scope, target.Cluster)
	return err == nil
}

func deletedPage(d views.DeletedCluster) views.Page {
	return views.Page{Title: d.Name, Body: views.DeletedClusterPage(d), Scripts: panelScripts}
}

func (h clusterPage) showDeleted(c echo.Context) error {
	ctx, scope := c.Request().Context(), Caller(c).Scope
	d, err := h.deleted(ctx, scope, c.Param("id"))
	if err != nil {
		return err
	}
	if d.HasRecycleBin {
		d.Bin = h.askRecycleBin(ctx, scope, d.DeletedCluster)
	}
	return render(c, http.StatusOK, deletedPage(d), true)
}

func (h clusterPage) refreshRecycled(c echo.Context) error {
	ctx, scope := c.Request().Context(), Caller(c).Scope
	cluster, err := h.store.DeletedCluster(ctx, scope, c.Param("id"))
	if err != nil {
		return err
	}
	return RenderPart(c, http.StatusOK, views.RecycleBinPanel(h.askRecycleBin(ctx, scope, cluster)))
}

// askRecycleBin does not fail, because the cluster's history needs no provider.
func (h clusterPage) askRecycleBin(ctx context.Context, scope auth.Scope, cluster history.DeletedCluster) *views.RecycleBinAnswer {
	recycled, err := h.change.Recycled(ctx, scope, cluster)
	if err != nil {
		return &views.RecycleBinAnswer{Problem: ProblemOf(err).Detail}
	}
	return &views.RecycleBinAnswer{Recycled: recycled}
}
