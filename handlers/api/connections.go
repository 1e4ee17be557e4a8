package api

import (
	"context"
	"slices"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/lists"
)

// connectionsResource is the connections and what they offer.
type connectionsResource struct{ handlers.Services }

func (h connectionsResource) register(api *API) {
	Resource(api, get("/connections", "List connections and their state"), h.list)
	Resource(api, get("/connections/{id}/actions", "List a connection's actions"), ofConnection(h, h.Change.ConnectionActions))
	Resource(api, get("/connections/{id}/panels", "List a connection's panels"), ofConnection(h, h.Change.ConnectionPanels))
}

type connectionsQuery struct {
	Provider string `query:"provider"`
	Paged
}

func (h connectionsResource) list(ctx context.Context, caller auth.Caller, in *connectionsQuery) (lists.Page[fleet.Connection], error) {
	connections, err := h.Mirror.Connections(ctx, caller.Scope)
	connections = slices.DeleteFunc(connections, func(c fleet.Connection) bool { return in.Provider != "" && c.Provider != in.Provider })
	page := lists.Page[fleet.Connection]{Total: len(connections)}
	page.Items = connections[slices.IndexFunc(connections, func(c fleet.Connection) bool { return c.ID == in.Cursor })+1:]
	if size := in.Paging().Size(); len(page.Items) > size {
		page.Items, page.Next = page.Items[:size], page.Items[size-1].ID
	}
	return page, err
}

func ofConnection[T any](h connectionsResource, list func(auth.Scope, string) []T) handler[ByID, lists.Page[T]] {
	return func(ctx context.Context, caller auth.Caller, in *ByID) (lists.Page[T], error) {
		connections, err := h.Mirror.Connections(ctx, caller.Scope)
		if err == nil && !slices.ContainsFunc(connections, func(c fleet.Connection) bool { return c.ID == in.ID }) {
			err = apperr.ErrNotFound
		}
		return WholeList(list(caller.Scope, in.ID)), err
	}
}
