package api

import (
	"context"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/history"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/service/audit"
)

// commentsResource is the comments on operations and repairs.
type commentsResource struct{ handlers.Services }

func (h commentsResource) register(api *API) {
	for _, on := range []audit.Subject{audit.OnOperation, audit.OnRepair} {
		noun := string(on)
		path := "/" + noun + "s/{id}/comments"
		Resource(api, get(path, "List the "+noun+"'s comments; each summary is one's text"), h.list(on))
		Resource(api, create(path, "Comment on the "+noun), h.add(on))
	}
}

// NewComment is what someone has to say.
type NewComment struct {
	Text string `json:"text"`
}

type commentRequest struct {
	ByID
	Body NewComment
}

func (h commentsResource) list(on audit.Subject) handler[ByID, lists.Page[history.AuditEntry]] {
	return func(ctx context.Context, caller auth.Caller, in *ByID) (lists.Page[history.AuditEntry], error) {
		comments, err := h.Audit.Comments(ctx, caller.Scope, on, in.ID)
		return WholeList(comments), err
	}
}

func (h commentsResource) add(on audit.Subject) handler[commentRequest, lists.Page[history.AuditEntry]] {
	return func(ctx context.Context, caller auth.Caller, in *commentRequest) (lists.Page[history.AuditEntry], error) {
		if err := h.Audit.Comment(ctx, caller, on, in.ID, in.Body.Text); err != nil {
			return lists.Page[history.AuditEntry]{}, err
		}
		return h.list(on)(ctx, caller, &in.ByID)
	}
}
