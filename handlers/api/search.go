package api

import (
	"context"

	"example.com/watchbill/handlers"
	"example.com/watchbill/handlers/search"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/lists"
)

// searchResource finds anything that the caller may see.
type searchResource struct{ handlers.Services }

func (h searchResource) register(api *API) {
	Resource(api, get("/search", "Find saved views, clusters, actions, members and operations"), h.find)
}

type searchQuery struct {
	Search string `query:"q" doc:"Words to find. Without any, the caller's saved views are listed."`
}

func (h searchResource) find(ctx context.Context, caller auth.Caller, in *searchQuery) (lists.Page[search.Hit], error) {
	hits, err := search.Find(ctx, h.Services, caller, in.Search)
	return WholeList(hits), err
}
