package repair

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/store"
)

const (
	// coveredAtOnce bounds a transaction while a large fleet is first read.
	coveredAtOnce = 200
	// ungatingLag is how long after its operation the loss of a gate may still reach the mirror.
	ungatingLag = 5 * time.Minute
)

// watchGates keeps the coverage current, and flags the gates that are lost outside Watchbill.
func (s *Service) watchGates(ctx context.Context) {
	touched, due := newChanges(), alarms{}
	defer s.store.Subscribe(func(events []fleet.Event) {
		for _, e := range events {
			if e.Topic == fleet.TopicCluster || e.Topic == fleet.TopicParts || e.Topic == fleet.TopicConnection && s.isCurrent(e.ID) {
				touched.mark(e.Cluster)
			}
		}
	})()
	s.repeat(ctx, touched, min(time.Second, s.steady/4), func(ctx context.Context) (_ time.Duration, err error) {
		changed, all := touched.take()
		due.ring(s.store.Now(), changed)
		ids := slices.Collect(maps.Keys(changed))
		if all {
			if ids, err = s.store.ClustersToCover(ctx); err != nil {
				return 0, err
			}
		}
		for batch := range slices.Chunk(ids, coveredAtOnce) {
			began := time.Now()
			if err := s.coverAll(ctx, batch, due); err != nil || ctx.Err() != nil {
				return 0, err
			}
			sleep(ctx, time.Since(began), nil)
		}
		return due.wait(s.store.Now()), nil
	})
}

func (s *Service) coverAll(ctx context.Context, clusterIDs []string, due alarms) error {
	return s.store.Write(ctx, func(tx *store.Tx) (err error) {
		for i := 0; i < len(clusterIDs) && err == nil; i++ {
			err = s.cover(ctx, tx, clusterIDs[i], due)
		}
		return err
	})
}

func (s *Service) cover(ctx context.Context, tx *store.Tx, clusterID string, due alarms) error {
	before, err := tx.CoverageOf(ctx, clusterID)
	if err != nil {
		return err
	}
	cluster, err := tx.Outline(ctx, clusterID)
	switch {
	case errors.Is(err, fleet.ErrNotFound):
		if len(before) == 0 || !s.isCurrent(before[0].Connection) {
			return nil
		}
		return tx.SetCoverage(ctx, clusterID, nil)
	case err != nil:
		return err
	}
	after := fleet.CoverageOf(cluster)
	if !s.isCurrent(cluster.Connection) {
		// Gates that are missing may only be unread, but a new owner holds at once.
		after = slices.Clone(before)
		for i := range after {
			after[i].Team = cluster.Team
		}
	}
	for i := range after {
		if was := pointTo(before, func(c *fleet.Coverage) bool { return c.Group == after[i].Group }); was != nil && after[i].Mode != fleet.Gated {
			if err := s.noticeLoss(ctx, tx, *was, &after[i], due); err != nil {
				return err
			}
		}
	}
	if slices.Equal(before, after) {
		return nil
	}
	return tx.SetCoverage(ctx, clusterID, after)
}

// noticeLoss flags a loss only once it has lasted: a gate goes just before its group does, and while it is being replaced.
func (s *Service) noticeLoss(ctx context.Context, tx *store.Tx, was fleet.Coverage, now *fleet.Coverage, due alarms) error {
	now.Ungated, now.Lost = was.Ungated, was.Lost
	if was.Mode == fleet.Gated {
		if isOurs, err := tx.WasUngatedHere(ctx, now.Connection, now.ClusterID, tx.Now.Add(-ungatingLag)); isOurs || err != nil {
			return err
		}
		now.Ungated = tx.Now.UTC()
	}
	if now.Ungated.IsZero() || now.Lost {
		return nil
	}
	if confirmed := now.Ungated.Add(s.steady); confirmed.After(tx.Now) {
		due[now.ClusterID] = confirmed
		return nil
	}
	now.Lost = true
	return tx.Audit(ctx, fleet.AuditEntry{
		Actor: fleet.Watchbill, Action: "gate.lose", Team: now.Team, Object: now.ClusterID, Detail: now,
		Summary: fmt.Sprintf("Repairs of %s in %s no longer wait for approval: the group was made %s outside Watchbill.", now.GroupName, now.ClusterName, now.Mode),
	})
}

// AcceptLoss stops flagging a group whose gate was lost outside Watchbill.
func (s *Service) AcceptLoss(ctx context.Context, caller fleet.Caller, clusterID, group string) (accepted fleet.Coverage, err error) {
	err = s.store.Write(ctx, func(tx *store.Tx) error {
		coverage, err := tx.CoverageOf(ctx, clusterID)
		if err != nil {
			return err
		}
		c := pointTo(coverage, func(c *fleet.Coverage) bool { return c.Group == group })
		if c == nil {
			return fleet.ErrNotFound
		}
		if err := caller.Require(fleet.Administer, c.Team); err != nil {
			return err
		}
		if !c.Lost {
			return fleet.Errorf(fleet.Conflict, "This group has no lost gate to accept.")
		}
		c.Ungated, c.Lost = time.Time{}, false
		accepted = *c
		return errors.Join(tx.SetCoverage(ctx, clusterID, coverage), tx.Audit(ctx, fleet.AuditEntry{
			Actor: caller.Actor, Action: "gate.accept", Team: c.Team, Object: clusterID, Detail: c,
			Summary: fmt.Sprintf("Accepted that %s in %s is %s.", c.GroupName, c.ClusterName, c.Mode),
		}))
	})
	return accepted, err
}
