package pages

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/views"
)

const (
	hitsPerKind = 6
	// actionClusters is how many of the clusters found have their actions searched.
	actionClusters = 3
)

// searchPage finds anything that the caller may see. With "part" in the query it answers the palette.
type searchPage struct{ *Pages }

func (h searchPage) routes() []handlers.Route {
	return []handlers.Route{{Method: http.MethodGet, Path: "/search", Handle: h.show}}
}

type finder func(ctx context.Context, caller auth.Caller, text string) ([]views.Hit, error)

func (h searchPage) show(c echo.Context) error {
	text := strings.TrimSpace(c.QueryParam("q"))
	var found []views.Findings
	for i, kind := range []struct {
		title string
		find  finder
	}{{"Go to", h.pages}, {"Clusters", h.clusters}, {"Actions", h.actions}, {"Members", h.members}, {"Operations", h.operations}} {
		if text == "" && i > 0 {
			break
		}
		hits, err := kind.find(c.Request().Context(), handlers.Caller(c), text)
		if err != nil {
			return err
		}
		if len(hits) > 0 {
			found = append(found, views.Findings{Title: kind.title, Hits: hits})
		}
	}
	if c.QueryParams().Has("part") {
		return handlers.RenderPart(c, http.StatusOK, views.SearchResults(found))
	}
	return handlers.Render(c, http.StatusOK, views.Page{Title: "Search", Body: views.SearchPage(text, found)})
}

func (h searchPage) pages(ctx context.Context, caller auth.Caller, text string) (hits []views.Hit, err error) {
	saved, err := h.Store.SavedViews(ctx, caller.ID)
	for _, view := range saved {
		if holdsWords(text, view.Name) {
			hits = append(hits, views.Hit{Title: view.Name, About: "Saved view", Address: view.Address})
		}
	}
	for _, entry := range navigationFor(caller.Scope) {
		if !entry.link.Post && holdsWords(text, entry.link.Title) {
			hits = append(hits, views.Hit{Title: entry.link.Title, Address: entry.link.Path})
		}
	}
	return hits, err
}

func (h searchPage) findClusters(ctx context.Context, scope auth.Scope, text string, limit int) ([]fleet.Cluster, error) {
	page, err := h.Store.Cache.Clusters(ctx, scope, filters.Clusters{Search: text, Paging: lists.Paging{Limit: limit, Uncounted: true}})
	return page.Items, err
}

func (h searchPage) clusters(ctx context.Context, caller auth.Caller, text string) (hits []views.Hit, err error) {
	clusters, err := h.findClusters(ctx, caller.Scope, text, hitsPerKind)
	for _, c := range clusters {
		hits = append(hits, views.Hit{Title: c.Name, About: c.Kind + " · " + c.Connection, Address: views.ClusterPath(c.ID), Status: views.Health(c.Health)})
	}
	return hits, err
}

func (h searchPage) actions(ctx context.Context, caller auth.Caller, text string) (hits []views.Hit, err error) {
	offer := func(action fleet.Action, about string) {
		if len(hits) < hitsPerKind && action.Unavailable == "" && holdsWords(text, action.Title, action.Name, about) {
			hits = append(hits, views.Hit{Title: action.Title, About: about, Address: views.OfferAddress(action)})
		}
	}
	clusters, err := h.clustersNamedIn(ctx, caller.Scope, text)
	if err != nil {
		return nil, err
	}
	for _, listed := range clusters {
		cluster, err := h.Store.Cache.Detail(ctx, caller.Scope, listed.ID)
		if err != nil {
			continue // it has gone since it was listed
		}
		actions := h.Change.Actions(caller.Scope, cluster)
		slices.SortStableFunc(actions, func(a, b fleet.Action) int { return strings.Compare(a.Member, b.Member) }) // members' last
		for _, action := range actions {
			offer(action, strings.TrimSuffix(cluster.Name+" · "+cmp.Or(action.Member, views.GroupName(cluster, action.Group)), " · "))
		}
	}
	f, err := h.fleetOf(ctx, caller.Scope)
	for _, o := range h.offers(f) {
		offer(o.Action, strings.TrimSuffix(o.Connection.Name+" · "+o.ID.Target().Team, " · "))
	}
	return hits, err
}

// clustersNamedIn takes the longest word that is part of a cluster's name for that name, as in "scale shop".
func (h searchPage) clustersNamedIn(ctx context.Context, scope auth.Scope, text string) ([]fleet.Cluster, error) {
	words := strings.Fields(text)
	slices.SortStableFunc(words, func(a, b string) int { return len(b) - len(a) })
	for _, word := range words[:min(len(words), 4)] {
		if clusters, err := h.findClusters(ctx, scope, word, actionClusters); err != nil || len(clusters) > 0 {
			return clusters, err
		}
	}
	return nil, nil
}

func (h searchPage) members(ctx context.Context, caller auth.Caller, text string) (hits []views.Hit, err error) {
	members, err := h.Store.Cache.FindMembers(ctx, caller.Scope, text, hitsPerKind)
	for _, m := range members {
		address := views.Address(views.ClusterPath(m.ClusterID), "q", m.Name) + "#members"
		hits = append(hits, views.Hit{Title: m.Name, About: m.ClusterName, Address: address, Status: views.Health(m.Health)})
	}
	return hits, err
}

func (h searchPage) operations(ctx context.Context, caller auth.Caller, text string) (hits []views.Hit, err error) {
	page, err := h.Store.Operations(ctx, caller.Scope, filters.Operations{Search: text, Paging: lists.Paging{Limit: hitsPerKind, Uncounted: true}})
	for _, op := range page.Items {
		hits = append(hits, views.Hit{Title: op.Title, About: op.ClusterName, Address: views.OperationPath(op.ID), Status: views.State(op.State)})
	}
	return hits, err
}
