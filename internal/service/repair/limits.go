package repair

import (
	"context"
	"errors"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/history"
	"example.com/watchbill/internal/model/repairs"
	"example.com/watchbill/internal/model/revisions"
	"example.com/watchbill/store"
)

// SetFleetLimits sets the operators' guardrails. With a revision it keeps what others have changed since, and says what that is.
func (s *Service) SetFleetLimits(
	ctx context.Context, caller auth.Caller, sent repairs.FleetLimits, revision string,
) (kept []string, err error) {
	if !caller.Can(auth.Administer, "") {
		return nil, apperr.Errorf(apperr.Forbidden, "Only operators set the fleet's limits.")
	}
	if err := sent.Check(); err != nil {
		return nil, err
	}
	err = s.store.Write(ctx, func(tx *store.Tx) error {
		before, err := tx.FleetLimits(ctx)
		if err != nil {
			return err
		}
		current := repairs.FleetSnapshotOf(before, s.store.WriteStop())
		seen, err := revisions.Decode(revision, current)
		if err != nil {
			return err
		}
		merged, err := mergeSettings(limitFields, seen.Limits, sent, before, func(name string) (string, error) {
			differs := func(before, after map[string]any) bool { return before[name] != after[name] }
			return lastToChange(ctx, tx, filters.Audit{Action: "repair_limits.set"}, differs)
		})
		if err != nil {
			return err
		}
		kept = merged.kept
		after, err := merged.result(limitFields, current)
		if err != nil || after == before {
			return err
		}
		if caller.Service && (after.MaxInFlight > before.MaxInFlight || after.ZoneFailures > before.ZoneFailures) {
			return needsPerson("raise the fleet's limits")
		}
		return errors.Join(tx.SetFleetLimits(ctx, after), tx.Audit(ctx, history.AuditEntry{
			Actor: caller.Actor, Action: "repair_limits.set", Summary: "Changed the fleet's limits on repairs.",
			Detail: map[string]any{"before": before, "after": after},
		}))
	})
	return kept, err
}
