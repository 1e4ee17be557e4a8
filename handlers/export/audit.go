package export

import (
	"context"
	"encoding/json"
	"strconv"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/history"
	"example.com/watchbill/internal/model/lists"
)

var auditColumns = []column[history.AuditEntry]{
	{"id", func(e history.AuditEntry) string { return strconv.FormatInt(e.ID, 10) }},
	{"at", func(e history.AuditEntry) string { return timeCell(e.At) }},
	{"actor", func(e history.AuditEntry) string { return e.Actor.Name }},
	{"actor_id", func(e history.AuditEntry) string { return e.Actor.ID }},
	{"action", func(e history.AuditEntry) string { return e.Action }},
	{"team", func(e history.AuditEntry) string { return e.Team }},
	{"object", func(e history.AuditEntry) string { return e.Object }},
	{"summary", func(e history.AuditEntry) string { return e.Summary }},
	{"detail", func(e history.AuditEntry) string {
		detail, _ := e.Detail.(json.RawMessage)
		return string(detail)
	}},
}

// Audit exports the audit log as CSV.
func (f Files) Audit(ctx context.Context, caller auth.Caller, filter filters.Audit) (File, error) {
	return csvFile("audit", auditColumns, f.auditLog(ctx, caller, filter))
}

// AuditLines exports the audit log as JSON Lines.
func (f Files) AuditLines(ctx context.Context, caller auth.Caller, filter filters.Audit) (File, error) {
	return jsonLinesFile("audit", f.auditLog(ctx, caller, filter))
}

func (f Files) auditLog(ctx context.Context, caller auth.Caller, filter filters.Audit) lister[history.AuditEntry] {
	return func(paging lists.Paging) (lists.Page[history.AuditEntry], error) {
		filter.Paging = paging
		return f.Store.AuditLog(ctx, caller.Scope, filter)
	}
}
