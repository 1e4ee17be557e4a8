package store

import (
	"context"

	"example.com/watchbill/internal/model/ops"
)

// UnsettledAmong is UnsettledOperations for some ids only.
func (q Queries) UnsettledAmong(ctx context.Context, ids []string) ([]ops.Operation, error) {
	return all(ctx, q.main, scanWholeOperation,
		`SELECT operation, run, NULL FROM json_each(?) wanted CROSS JOIN operations o ON o.id = wanted.value
			WHERE +unsettled = 1 ORDER BY n`, toJSON(ids))
}

// OperationsByID returns those of the operations that exist, without their plans.
func (q Queries) OperationsByID(ctx context.Context, ids []string) (map[string]ops.Operation, error) {
	found := map[string]ops.Operation{}
	err := q.main.each(ctx, func(scan scanner) error {
		op, err := scanWholeOperation(scan)
		found[op.ID] = op
		return err
	}, `SELECT operation, run, NULL FROM json_each(?) wanted CROSS JOIN operations o ON o.id = wanted.value`, toJSON(ids))
	return found, err
}

// UnsettledOn is UnsettledOperations for one cluster, or with no id for those that are on none, such as roll-outs.
func (q Queries) UnsettledOn(ctx context.Context, clusterID string) ([]ops.Operation, error) {
	return all(ctx, q.main, scanWholeOperation, `
		SELECT operation, run, NULL FROM operations INDEXED BY operations_unsettled_by_cluster
		WHERE unsettled = 1 AND cluster_id = ? ORDER BY n`, clusterID)
}
