package mirror

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers"
	"example.com/watchbill/store"
)

func (m *Mirror) owner(cluster fleet.Cluster) string {
	if cluster.OperatorsOnly {
		return ""
	}
	m.claiming.RLock()
	defer m.claiming.RUnlock()
	if team, isClaimed := m.claims[cluster.ID]; isClaimed {
		return team
	}
	return m.teams.Owner(cluster.Connection, cluster.Identity)
}

// ownership sums up all that decides teams, so that a start can tell whether the cache still follows it.
func (m *Mirror) ownership() string {
	m.claiming.RLock()
	defer m.claiming.RUnlock()
	owns := map[string][]fleet.Rule{}
	for _, team := range m.teams {
		owns[team.Name] = team.Owns
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%#v %#v", owns, m.claims)))
}

// Claim gives a cluster to a team whatever the rules say, with this transaction. The cluster need not be mirrored yet.
func (m *Mirror) Claim(ctx context.Context, tx *store.Tx, clusterID, team string) error {
	tx.AfterCommit(func() {
		m.claiming.Lock()
		m.claims[clusterID] = team
		m.claiming.Unlock()
		// Should this fail, the next start finds the cache out of step and mends it.
		if err := m.store.Cache.Write(ctx, func(b *store.Batch) error { return b.Reassign(ctx, clusterID, m.owner) }); err != nil {
			m.log.ErrorContext(ctx, "cannot move a cluster in the cache", "cluster", clusterID, "error", err)
		}
	})
	return tx.Claim(ctx, clusterID, team)
}

// ScopeOf is what a provider may let the team touch on a connection. No team stands for operators, who may touch all.
func (m *Mirror) ScopeOf(ctx context.Context, connection, team string) providers.TeamScope {
	return teamScope{
		owns: func(object fleet.Identity) bool { return team == "" || m.ownerOf(ctx, connection, object) == team },
		mayCreate: func(place fleet.Place) bool {
			rules, _ := m.teams.Find(team)
			return team == "" || slices.ContainsFunc(rules.Creates, func(r fleet.Rule) bool { return r.Admits(connection, place) })
		},
	}
}

// ownerOf knows an object as the mirror has it, else as it last had it, else by the rules.
func (m *Mirror) ownerOf(ctx context.Context, connection string, object fleet.Identity) string {
	id := m.store.ClusterID(connection, object.UID)
	cluster, err := m.store.Cache.Cluster(ctx, auth.Everything, id)
	if apperr.CodeOf(err) != apperr.NotFound {
		return cluster.Team
	}
	team, err := m.store.LastOwner(ctx, id)
	if apperr.CodeOf(err) != apperr.NotFound {
		return team
	}
	return m.teams.Owner(connection, object)
}

type teamScope struct {
	owns      func(fleet.Identity) bool
	mayCreate func(fleet.Place) bool
}

func (s teamScope) Owns(object fleet.Identity) bool  { return s.owns(object) }
func (s teamScope) MayCreate(place fleet.Place) bool { return s.mayCreate(place) }
