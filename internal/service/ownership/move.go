package ownership

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/history"
	"example.com/watchbill/internal/model/policies"
	"example.com/watchbill/store"
)

// Move gives a cluster to another team, or to none. Its history stays with the team that made it.
func (s *Service) Move(ctx context.Context, caller auth.Caller, clusterID, team string) error {
	return s.MoveFrom(ctx, caller, clusterID, team, "")
}

// MoveFrom is Move, unless the cluster has left the team that the revision holds.
func (s *Service) MoveFrom(ctx context.Context, caller auth.Caller, clusterID, team, revision string) error {
	cluster, err := s.store.Cache.Cluster(ctx, caller.Scope, clusterID)
	if err != nil {
		return err
	}
	_, exists := s.teams.Find(team)
	switch {
	case !caller.Manages():
		return apperr.Errorf(apperr.Forbidden, "Only operators move a cluster to another team, and not with a service token.")
	case team != "" && !exists:
		return apperr.Invalidf("/team", "There is no team %q.", team)
	case cluster.OperatorsOnly:
		return apperr.Errorf(apperr.Conflict, "This cluster is for operators only.")
	}
	return s.store.Write(ctx, func(tx *store.Tx) error {
		claims, err := tx.Claims(ctx)
		if err != nil {
			return err
		}
		// The cache follows a move only after it has committed.
		if claimed, isClaimed := claims[clusterID]; isClaimed {
			cluster.Team = claimed
		}
		inWords := func(team string) string { return cmp.Or(team, "no team") }
		history := filters.Audit{Object: clusterID, Action: "cluster.move"}
		if err := store.CheckRevision(ctx, tx, revision, cluster.Team, inWords, history); err != nil {
			return err
		}
		if err := checkKeepsRules(ctx, tx.Queries, caller, cluster, team); err != nil {
			return err
		}
		return errors.Join(s.Claim(ctx, tx, clusterID, team), auditMove(ctx, tx, caller.Actor, cluster, team))
	})
}

// checkKeepsRules lets only a person move a cluster out from under a rule.
func checkKeepsRules(ctx context.Context, q store.Queries, caller auth.Caller, cluster fleet.Cluster, to string) error {
	if caller.IsPerson() || to == cluster.Team {
		return nil
	}
	floor, err := q.ChangePolicy(ctx, "")
	if err != nil {
		return err
	}
	lost := slices.DeleteFunc(floor.Rules, func(rule policies.Rule) bool { return rule.CoversTeam(to) })
	if cluster.Team != "" {
		own, err := q.ChangePolicy(ctx, cluster.Team)
		if err != nil {
			return err
		}
		lost = append(lost, own.Rules...)
	}
	for _, rule := range lost {
		if rule.Covers(cluster.Team, cluster.Identity) {
			return apperr.Errorf(apperr.Forbidden, "This would take %s out of the rule “%s”, which needs an operator who signs in.",
				cluster.Name, rule.Name)
		}
	}
	return nil
}

// auditMove tells operators of both ends, and each team only of its own.
func auditMove(ctx context.Context, tx *store.Tx, by auth.Actor, cluster fleet.Cluster, to string) error {
	const action = "cluster.move"
	err := tx.Audit(ctx, history.AuditEntry{
		Actor: by, Action: action, Object: cluster.ID,
		Summary: fmt.Sprintf("Moved %s from %s to %s.", cluster.Name, cmp.Or(cluster.Team, "no team"), cmp.Or(to, "no team")),
		Detail:  map[string]string{"before": cluster.Team, "after": to},
	})
	if err != nil || to == cluster.Team {
		return err
	}
	out := history.AuditEntry{Actor: by, Action: action, Summary: fmt.Sprintf("Moved %s out of %s.", cluster.Name, cluster.Team)}
	in := history.AuditEntry{Actor: by, Action: action, Object: cluster.ID, Summary: fmt.Sprintf("Moved %s into %s.", cluster.Name, to)}
	return errors.Join(tx.AuditForTeams(ctx, out, cluster.Team), tx.AuditForTeams(ctx, in, to))
}
