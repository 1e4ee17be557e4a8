package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/store"
)

// StopWrites stops every write to every provider, but for cancelling and pausing, or lets them go on.
// Letting them go on also ends the review that follows a restore, and with it the suspension of tokens.
// With a revision it is refused if someone has stopped or resumed them since.
func (s *Service) StopWrites(ctx context.Context, caller fleet.Caller, stop bool, reason, revision string) error {
	if !caller.Can(fleet.Administer, "") {
		return fleet.Errorf(fleet.Forbidden, "Only operators stop and resume writes.")
	}
	if caller.Service && !stop {
		return fleet.Errorf(fleet.Forbidden, "A service token can stop writes, but only a person lets them go on.")
	}
	reason = strings.TrimSpace(reason)
	if err := CheckReason(reason, stop); err != nil {
		return err
	}
	return s.store.Write(ctx, func(tx *store.Tx) error {
		if err := checkStopRevision(ctx, tx, revision); err != nil {
			return err
		}
		var state *fleet.WriteStop
		entry := fleet.AuditEntry{Actor: caller.Actor, Action: "writes.resume", Summary: "Let writes to providers go on.", Detail: reason}
		forTeams := entry
		if stop {
			state = &fleet.WriteStop{By: caller.Actor, Reason: reason, Since: tx.Now}
			entry.Action, entry.Summary = "writes.stop", "Stopped every write to providers: "+reason
			forTeams = entry
		} else if resumed, err := tx.ResumeTokens(ctx); err != nil {
			return err
		} else if resumed > 0 {
			entry.Summary += fmt.Sprintf(" Tokens that were suspended work again: %d.", resumed)
		}
		return errors.Join(tx.SetWriteStop(ctx, state), tx.Audit(ctx, entry),
			tx.AuditForTeams(ctx, forTeams, s.teamsUnder(fleet.Policy{})...))
	})
}

func checkStopRevision(ctx context.Context, tx *store.Tx, revision string) error {
	stop, err := tx.StoredWriteStop(ctx)
	if err != nil {
		return err
	}
	current := fleet.FleetSnapshotOf(fleet.FleetLimits{}, stop)
	seen, err := fleet.DecodeRevision(revision, current)
	switch {
	case err != nil || seen.StoppedAt == current.StoppedAt:
		return err
	case stop != nil:
		return fleet.Errorf(fleet.Conflict, "Nothing was changed. Since you looked, %s has stopped every write: %s", stop.By.Name, stop.Reason)
	}
	who, err := tx.LastActor(ctx, fleet.AuditFilter{Action: "writes.resume"}, nil)
	return cmp.Or(err, fleet.Errorf(fleet.Conflict, "Nothing was changed. Since you looked, %s has resumed writes.", who))
}
