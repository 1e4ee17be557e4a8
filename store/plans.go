package store

import (
	"context"
	"time"

	"example.com/watchbill/internal/fleet"
)

// SealedPlan is a stored plan and its encrypted secrets, if it has any.
type SealedPlan struct {
	fleet.Plan
	Sealed []byte
}

// AddPlan keeps a plan until it is submitted or expires.
func (tx *Tx) AddPlan(ctx context.Context, plan SealedPlan) error {
	return tx.main.run(ctx, `INSERT INTO plans VALUES (?, ?, ?, ?, ?)`, plan.ID, plan.Author.ID, millis(plan.Expires), plan.Sealed, toJSON(plan.Plan))
}

// Plan returns a plan that has not been submitted, to its author only.
func (q Queries) Plan(ctx context.Context, author, id string) (SealedPlan, error) {
	return one(ctx, q.main, func(scan scanner) (p SealedPlan, err error) {
		err = scan(fromJSON{&p.Plan}, &p.Sealed)
		return p, err
	}, `SELECT plan, sealed FROM plans WHERE id = ? AND author = ?`, id, author)
}

// RemovePlan forgets a plan that has become an operation.
func (tx *Tx) RemovePlan(ctx context.Context, id string) error {
	return tx.main.run(ctx, `DELETE FROM plans WHERE id = ?`, id)
}

// expiredPlansKept lets someone who comes back late start again from what they typed.
const expiredPlansKept = 7 * 24 * time.Hour

// PrunePlans wipes the secrets of expired plans, and forgets those that expired long ago.
func (tx *Tx) PrunePlans(ctx context.Context) error {
	if err := tx.main.run(ctx, `DELETE FROM plans WHERE expires < ?`, millis(tx.Now.Add(-expiredPlansKept))); err != nil {
		return err
	}
	return tx.main.run(ctx, `UPDATE plans SET sealed = NULL WHERE expires < ? AND sealed NOT NULL`, millis(tx.Now))
}
