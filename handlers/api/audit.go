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
	Search string `query:"q" doc:"Whole words of the summary or the actor's name."`
	Team   string `query:"team"`
	Action string `query:"action" doc:"An action, or the noun before its dot."`
	Actor  string `query:"actor" doc:"An account's id."`
	Object string `query:"object" doc:"The id of what was acted on."`
	Since  string `query:"since" doc:"A date in UTC or an RFC 3339 time, included."`
	Until  string `query:"until" doc:"A date in UTC or an RFC 3339 time, included."`
	Paged
}

func (h auditResource) list(ctx context.Context, caller auth.Caller, in *auditQuery) (lists.Page[history.AuditEntry], error) {
	return h.Store.AuditLog(ctx, caller.Scope, filters.Audit{
		Search: in.Search, Team: in.Team, Action: in.Action, Actor: in.Actor, Object: in.Object,
		Since: in.Since, Until: in.Until, Paging: in.Paging(),
	})
}
