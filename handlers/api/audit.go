package api

import (
	"context"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/history"
	"example.com/watchbill/internal/model/lists"
)

// auditResource is the audit log.
type auditResource struct{ handlers.Services }

func (h auditResource) register(api *API) {
	Resource(api, get("/audit", "List audit entries, newest first"), h.list)
}

type auditQuery struct {
	filters.Audit
	Paged
}

func (h auditResource) list(ctx context.Context, caller auth.Caller, in *auditQuery) (lists.Page[history.AuditEntry], error) {
	in.Audit.Paging = in.Paged.Paging()
	return h.Store.AuditLog(ctx, caller.Scope, in.Audit)
}
