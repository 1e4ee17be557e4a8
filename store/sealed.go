package store

import (
	"context"
	"errors"

	"example.com/watchbill/internal/fleet"
)

// Sealed is an encrypted value, with the id that it was sealed for.
type Sealed struct {
	Owner string
	Value []byte
}

func scanSealed(scan scanner) (s Sealed, err error) {
	err = scan(&s.Owner, &s.Value)
	return s, err
}

const sealedInOperations = `SELECT id, sealed FROM operations INDEXED BY operations_unsettled WHERE unsettled = 1 AND sealed NOT NULL`

// FirstReleaseSealed lists what the first release encrypted. It recorded nothing else by which to know its key.
func (q Queries) FirstReleaseSealed(ctx context.Context) ([]Sealed, error) {
	return all(ctx, q.main, scanSealed, sealedInOperations+`
		UNION ALL SELECT id, renewal FROM people WHERE renewal NOT NULL
		UNION ALL SELECT id, sealed FROM `+scans("plans", "once, after an upgrade")+` WHERE sealed NOT NULL`)
}

// WasServed reports whether a start has ever got as far as recording its config, by when it had a key.
func (q Queries) WasServed(ctx context.Context) (bool, error) {
	return one(ctx, q.main, column[bool], `SELECT EXISTS (SELECT 1 FROM settings WHERE name = 'config_outline')`)
}

// EndUnreadable ends the requests and plans whose secrets went with a lost key, before anyone approves them in vain.
// Nothing may be running yet.
func (tx *Tx) EndUnreadable(ctx context.Context, isReadable func(Sealed) bool) error {
	sealed, err := all(ctx, tx.main, scanSealed, sealedInOperations)
	if err != nil {
		return err
	}
	isLost := map[string]bool{}
	for _, secrets := range sealed {
		isLost[secrets.Owner] = !isReadable(secrets)
	}
	return errors.Join(
		tx.endOperations(ctx, ending{
			why: "The key to its secrets was lost", unstarted: fleet.StateOutdated,
			applies: func(op fleet.Operation) bool { return isLost[op.ID] && !op.HasStarted },
		}),
		tx.main.run(ctx, `DELETE FROM `+scans("plans", "only with a new key")+` WHERE sealed NOT NULL`))
}
