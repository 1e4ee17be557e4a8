package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/history"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/policies"
	"example.com/watchbill/internal/model/repairs"
	"example.com/watchbill/internal/model/revisions"
	"example.com/watchbill/store"
)

// StopWrites stops every write to every provider, but for cancelling and pausing, or lets them go on.
// Letting them go on also ends the review that follows a restore, and with it the suspension of tokens.
// With a revision it is refused if someone has stopped or resumed them since.
func (s *Service) StopWrites(ctx context.Context, caller auth.Caller, stop bool, reason, revision string) error {
	if !caller.Can(auth.Administer, "") {
		return apperr.Errorf(apperr.Forbidden, "Only operators stop and resume writes.")
	}
	if caller.Service && !stop {
		return apperr.Errorf(apperr.Forbidden, "A service token can stop writes, but only a person lets them go on.")
	}
	reason = strings.TrimSpace(reason)
	if err := CheckReason(reason, stop); err != nil {
		return err
	}
	return s.store.Write(ctx, func(tx *store.Tx) error {
		if err := checkStopRevision(ctx, tx, revision); err != nil {
			return err
		}
		var state *ops.WriteStop
		entry := history.AuditEntry{Actor: caller.Actor, Action: "writes.resume", Summary: "Let writes to providers go on.", Detail: reason}
		forTeams := entry
		if stop {
			state = &ops.WriteStop{By: caller.Actor, Reason: reason, Since: tx.Now}
			entry.Action, entry.Summary = "writes.stop", "Stopped every write to providers: "+reason
			forTeams = entry
		} else if resumed, err := tx.ResumeTokens(ctx); err != nil {
			return err
		} else if resumed > 0 {
			entry.Summary += fmt.Sprintf(" Tokens that were suspended work again: %d.", resumed)
		}
		return errors.Join(tx.SetWriteStop(ctx, state), tx.Audit(ctx, entry),
			tx.AuditForTeams(ctx, forTeams, s.teamsUnder(policies.Policy{})...))
	})
}

func checkStopRevision(ctx context.Context, tx *store.Tx, revision string) error {
	stop, err := tx.StoredWriteStop(ctx)
	if err != nil {
		return err
	}
	current := repairs.FleetSnapshotOf(repairs.FleetLimits{}, stop)
	seen, err := revisions.Decode(revision, current)
	switch {
	case err != nil || seen.StoppedAt == current.StoppedAt:
		return err
	case stop != nil:
		return apperr.Errorf(apperr.Conflict, "Nothing was changed. Since you looked, %s has stopped every write: %s", stop.By.Name, stop.Reason)
	}
	who, err := tx.LastActor(ctx, filters.Audit{Action: "writes.resume"}, nil)
	return cmp.Or(err, apperr.Errorf(apperr.Conflict, "Nothing was changed. Since you looked, %s has resumed writes.", who))
}
