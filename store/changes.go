package store

import (
	"context"

	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
)

// ChangesOf returns what listed operations changed, by id, with scripts and env values masked.
func (q Queries) ChangesOf(ctx context.Context, listed []ops.Operation) (map[string][]form.Change, error) {
	ids := make([]string, len(listed))
	for i, op := range listed {
		ids[i] = op.ID
	}
	changes := map[string][]form.Change{}
	err := q.main.each(ctx, func(scan scanner) error {
		var id string
		var plan ops.Plan
		err := scan(&id, fromJSON{&plan.Changes})
		changes[id] = plan.ForViewers().Changes
		return err
	}, `SELECT id, plan -> 'changes' FROM operations WHERE id IN (SELECT value FROM json_each(?))`, toJSON(ids))
	return changes, err
}
