package api

import (
	"context"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/service/savedviews"
)

// savedViewsResource is the filtered lists that the caller keeps under a name.
type savedViewsResource struct{ handlers.Services }

func (h savedViewsResource) register(api *API) {
	Resource(api, get("/views", "List the caller's saved views"), h.list)
	Resource(api, create("/views", "Save a view"), h.save)
	Resource(api, remove("/views", "Delete a saved view"), h.delete)
}

func (h savedViewsResource) list(ctx context.Context, caller auth.Caller, _ *struct{}) (lists.Page[lists.SavedView], error) {
	saved, err := h.Store.SavedViews(ctx, caller.ID)
	return WholeList(saved), err
}

func (h savedViewsResource) save(ctx context.Context, caller auth.Caller, in *struct{ Body lists.SavedView }) (lists.SavedView, error) {
	if handlers.LocalPath(in.Body.Address) != in.Body.Address {
		return lists.SavedView{}, apperr.Invalidf("/address", "Give the path of one of Watchbill's pages, such as /clusters?health=attention.")
	}
	return savedviews.Save(ctx, h.Store, caller, in.Body)
}

type viewName struct {
	Name string `query:"name" required:"true"`
}

func (h savedViewsResource) delete(ctx context.Context, caller auth.Caller, in *viewName) (Done, error) {
	return Done{}, savedviews.Delete(ctx, h.Store, caller, in.Name)
}
