package store

import (
	"context"

	"example.com/watchbill/internal/fleet"
)

// UnsettledAmong is UnsettledOperations for some ids only.
func (q Queries) UnsettledAmong(ctx context.Context, ids []string) ([]fleet.Operation, error) {
	return all(ctx, q.main, scanWholeOperation,
		`SELECT operation, run, NULL FROM json_each(?) wanted CROSS JOIN operations o ON o.id = wanted.value WHERE +unsettled = 1 ORDER BY n`, toJSON(ids))
}
