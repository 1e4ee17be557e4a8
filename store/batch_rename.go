package store

import "context"

var cacheRenames = []string{
	`UPDATE records SET connection = ?2,
		record = iif(kind = 'cluster', CAST(json_set(CAST(record AS TEXT), '$.connection', ?2) AS BLOB), record)
		WHERE connection = ?1`,
	`UPDATE clusters SET connection = ?2 WHERE connection = ?1`,
	// The new name may have counts of zero left over.
	`UPDATE OR REPLACE tallies SET connection = ?2 WHERE connection = ?1`,
}

// RenameConnection keeps what was mirrored from a connection under its new name, which must have nothing.
func (b *Batch) RenameConnection(ctx context.Context, from, to string) error {
	return b.cache.runAll(ctx, cacheRenames, from, to)
}
