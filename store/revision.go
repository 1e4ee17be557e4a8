package store

import (
	"context"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/revisions"
)

// CheckRevision refuses to replace settings that are no longer as the revision has them. The refusal says how they
// have changed, and who made the latest entry of history. Settings that are the same in words count as the same.
func CheckRevision[T any](
	ctx context.Context, tx *Tx, revision string, current T, inWords func(T) string, history filters.Audit,
) error {
	seen, err := revisions.Decode(revision, current)
	if err != nil || inWords(seen) == inWords(current) {
		return err
	}
	who, err := tx.LastActor(ctx, history, nil)
	if err != nil {
		return err
	}
	return apperr.Errorf(apperr.Conflict, "%s changed this since you saw it, from “%s” to “%s”, so nothing was saved.",
		who, inWords(seen), inWords(current))
}
