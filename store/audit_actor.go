package store

import (
	"context"
	"encoding/json"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/lists"
)

// LastActor names who made the latest entry that fits the filter, and whose detail matches unless that is nil.
// It looks only among the newest, and says "Someone" if none is there.
func (q Queries) LastActor(
	ctx context.Context, filter filters.Audit, matches func(detail json.RawMessage) bool,
) (string, error) {
	filter.Paging = lists.Paging{Limit: lists.MaxPageSize, Uncounted: true}
	page, err := q.AuditLog(ctx, auth.Everything, filter)
	for _, entry := range page.Items {
		detail, _ := entry.Detail.(json.RawMessage)
		if matches == nil || matches(detail) {
			return entry.Actor.Name, nil
		}
	}
	return "Someone", err
}
