package repair

import (
	"bytes"
	"context"
	"errors"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/history"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/pubsub"
	"example.com/watchbill/internal/model/repairs"
	"example.com/watchbill/internal/service/change"
	"example.com/watchbill/providers"
	"example.com/watchbill/store"
)

// inWard runs act on a cluster's repairs, brought up to date, in one transaction.
func (s *Service) inWard(ctx context.Context, clusterID string, act func(*store.Tx, *ward) error) error {
	return s.store.Write(ctx, func(tx *store.Tx) error {
		around, err := s.survey(ctx, tx)
		if err != nil {
			return err
		}
		_, err = s.tend(ctx, tx, around, clusterID, act)
		return err
	})
}

func (s *Service) survey(ctx context.Context, tx *store.Tx) (around *surroundings, err error) {
	if tx.Now.Before(s.lastSeen.Add(-time.Second)) {
		s.started = tx.Now
	}
	s.lastSeen = tx.Now
	around = &surroundings{now: tx.Now.UTC(), started: s.started, steady: s.steady, stop: s.store.WriteStop()}
	if around.limits, err = tx.FleetLimits(ctx); err != nil {
		return nil, err
	}
	around.census, err = tx.OpenRepairCounts(ctx)
	return around, err
}

// tend reads a ward, applies the rules around act, which may be nil, and stores what changed.
func (s *Service) tend(ctx context.Context, tx *store.Tx, around *surroundings, clusterID string, act func(*store.Tx, *ward) error) (*ward, error) {
	w, stored, err := s.read(ctx, tx, around, clusterID)
	if err != nil {
		return nil, err
	}
	earlier := map[string][]repairs.Repair{}
	for _, fault := range w.unraised() {
		if earlier[fault.Group] == nil {
			if earlier[fault.Group], err = tx.EarlierRepairs(ctx, clusterID, fault.Group, w.now.Add(-historyShown)); err != nil {
				return nil, err
			}
		}
		w.raise(fault, earlier[fault.Group])
	}
	if w.advance(); act != nil {
		if err := act(tx, w); err != nil {
			return nil, err
		}
		w.advance()
	}
	return w, save(ctx, tx, w, stored)
}

// read also returns the repairs as they are stored, by id.
func (s *Service) read(ctx context.Context, tx *store.Tx, around *surroundings, clusterID string) (*ward, map[string]repairs.Repair, error) {
	w, stored := &ward{surroundings: around, operations: map[string]*ops.Operation{}}, map[string]repairs.Repair{}
	repairs, err := tx.CurrentRepairs(ctx, clusterID)
	if err != nil {
		return nil, nil, err
	}
	var connection, team string
	for _, r := range repairs {
		stored[r.ID], w.repairs = r, append(w.repairs, &r)
		connection, team = r.Connection, r.Team
		if r.IsApproved() && r.Operation != "" {
			op, err := tx.Operation(ctx, auth.Everything, r.Operation)
			if err != nil {
				return nil, nil, err
			}
			w.operations[op.ID] = &op
		}
	}
	if w.cluster, err = s.store.Cache.Detail(ctx, auth.Everything, clusterID); err == nil {
		connection, team, w.roll = w.cluster.Connection, w.cluster.Team, rollOf(w.cluster)
	} else if !errors.Is(err, apperr.ErrNotFound) {
		return nil, nil, err
	}
	configured, _ := s.mirror.Connection(connection) // one that is not there has no members to hold
	w.isCurrent, w.isReadOnly = s.isCurrent(connection), configured.ReadOnly
	w.settings, err = tx.RepairSettingsOf(ctx, team, clusterID)
	return w, stored, err
}

// isCurrent reports whether the mirror can be believed about a connection. One that has
// left the config has taken its clusters with it.
func (s *Service) isCurrent(connection string) bool {
	_, err := s.mirror.Connection(connection)
	return err != nil || s.mirror.State(connection) == fleet.Connected
}

func save(ctx context.Context, tx *store.Tx, w *ward, stored map[string]repairs.Repair) (err error) {
	for _, op := range w.admitted {
		err = errors.Join(err, change.AdmitRepair(ctx, tx, op))
	}
	for _, c := range w.cancelled {
		err = errors.Join(err, change.CancelUnsent(ctx, tx, c.operation, c.why))
	}
	for _, r := range w.repairs {
		before, wasStored := stored[r.ID]
		if wasStored && bytes.Equal(providers.JSON(before), providers.JSON(r)) {
			continue
		}
		if wasStored && before.Team != r.Team {
			tx.Publish(pubsub.Event{Topic: pubsub.TopicRepair, ID: r.ID, Cluster: r.ClusterID, Team: before.Team})
		}
		if r.Incident != "" && r.Incident != before.Incident {
			err = errors.Join(err, announceIncident(ctx, tx, w, r))
		}
		err = errors.Join(err, tx.SaveRepair(ctx, *r))
	}
	for _, e := range w.entries {
		err = errors.Join(err, tx.Audit(ctx, history.AuditEntry{
			Actor: e.actor, Action: "repair." + e.verb, Team: e.repair.Team, Object: e.repair.ID, Summary: e.summary, Detail: e.shown,
		}))
	}
	return err
}

// announceIncident writes one entry a team for an incident, however many repairs it comes to hold.
func announceIncident(ctx context.Context, tx *store.Tx, w *ward, r *repairs.Repair) error {
	w.record(r, auth.Watchbill, "hold", "An incident holds %s. %s", name(r), r.IncidentHold().Reason)
	if isKnown, err := tx.IsKnownIncident(ctx, r.Team, r.Incident); isKnown || err != nil {
		return err
	}
	return tx.Audit(ctx, history.AuditEntry{
		Actor: auth.Watchbill, Action: "incident.open", Team: r.Team, Object: r.Incident,
		Summary: r.IncidentTitle() + ". " + r.IncidentHold().Reason, Detail: r.Evidence,
	})
}
