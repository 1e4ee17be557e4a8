package change

import (
	"context"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/store"
)

// The limits keep one account from filling the disk. A plan holds each value about four times.
const (
	mebibyte       = 1 << 20
	maxPlanSize    = 4 * mebibyte
	maxRolloutSize = 16 * mebibyte
)

var (
	// maxOpenPlans bounds an account's plans that are neither submitted nor expired.
	maxOpenPlans = store.Footprint{Count: 5_000, Size: 48 * mebibyte}
	// maxDailySubmissions bounds what an account adds to the history in a day.
	maxDailySubmissions = store.Footprint{Count: 20_000, Size: 100 * mebibyte}
)

func exceeds(used, limit store.Footprint) bool {
	return used.Count > limit.Count || used.Size > limit.Size
}

func checkSize(plan store.SealedPlan) error {
	limit, advice := maxPlanSize, "Shorten its longest values."
	if len(plan.Parts) > 0 {
		limit, advice = maxRolloutSize, "Change fewer clusters at once."
	}
	if size := plan.Size(); size > limit {
		return apperr.Errorf(apperr.Invalid, "This plan would take up %.1f MiB, and the limit is %d MiB. %s",
			float64(size)/mebibyte, limit/mebibyte, advice)
	}
	return nil
}

// keepPlan stores a plan within its author's limits. Expired plans, which are kept only to be started from, make room first.
func keepPlan(ctx context.Context, tx *store.Tx, plan store.SealedPlan) error {
	if err := tx.AddPlan(ctx, plan); err != nil {
		return err
	}
	used, err := tx.PlansOf(ctx, plan.Author.ID)
	if err != nil || !exceeds(used, maxOpenPlans) {
		return err
	}
	if err := tx.RemoveExpiredPlansOf(ctx, plan.Author.ID); err != nil {
		return err
	}
	used, err = tx.PlansOf(ctx, plan.Author.ID)
	if err != nil || !exceeds(used, maxOpenPlans) {
		return err
	}
	return apperr.Errorf(apperr.TooMany,
		"An account may have %s plans, of %d MiB in all, that it has not submitted. Each stops counting after an hour.",
		english.Number(maxOpenPlans.Count), maxOpenPlans.Size/mebibyte)
}

func countSubmission(ctx context.Context, tx *store.Tx, plan store.SealedPlan) error {
	used, err := tx.CountSubmission(ctx, plan.Author.ID, plan.Size())
	if err != nil || !exceeds(used, maxDailySubmissions) {
		return err
	}
	return apperr.Errorf(apperr.TooMany,
		"An account may submit %s plans, of %d MiB in all, in one day. The count starts again at midnight UTC.",
		english.Number(maxDailySubmissions.Count), maxDailySubmissions.Size/mebibyte)
}
