package api

import (
	"context"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/notices"
)

// notificationsResource is where notices go.
type notificationsResource struct{ handlers.Services }

func (h notificationsResource) register(api *API) {
	Resource(api, get("/notifications", "List where notices go, and how that is going"), h.list)
	Resource(api, post("/notifications/{id}/test", "Send a test to the destination of this name"), h.test)
}

func (h notificationsResource) list(ctx context.Context, caller auth.Caller, _ *struct{}) (lists.Page[notices.Destination], error) {
	destinations, err := h.Notify.Destinations(ctx, caller.Scope)
	return WholeList(destinations), err
}

func (h notificationsResource) test(ctx context.Context, caller auth.Caller, in *ByID) (lists.Page[notices.Destination], error) {
	if err := h.Notify.Test(ctx, caller, in.ID); err != nil {
		return lists.Page[notices.Destination]{}, err
	}
	return h.list(ctx, caller, nil)
}
