package store

import (
	"context"
	"encoding/json"

	"example.com/watchbill/internal/fleet"
)

// LastActor names who made the latest entry that fits the filter, and whose detail matches unless that is nil.
// It looks only among the newest, and says "Someone" if none is there.
func (q Queries) LastActor(
	ctx context.Context, filter fleet.AuditFilter, matches func(detail json.RawMessage) bool,
) (string, error) {
	filter.Paging = fleet.Paging{Limit: fleet.MaxPageSize, Uncounted: true}
	page, err := q.AuditLog(ctx, fleet.Everything, filter)
	for _, entry := range page.Items {
		detail, _ := entry.Detail.(json.RawMessage)
		if matches == nil || matches(detail) {
			return entry.Actor.Name, nil
		}
	}
	return "Someone", err
}
