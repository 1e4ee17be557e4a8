package store_test

import (
	"testing"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/store"
	"example.com/watchbill/store/storetest"
)

func viewerOf(team string) auth.Scope {
	return auth.Scope{Roles: map[string]auth.Role{team: auth.RoleViewer}}
}

func unlist(t *testing.T, s *store.Store, c fleet.Cluster) {
	t.Helper()
	if err := s.Cache.Write(t.Context(), func(b *store.Batch) error { return b.Remove(t.Context(), "main", c.Ref()) }); err != nil {
		t.Fatal(err)
	}
}

func isRememberedFor(t *testing.T, s *store.Store, team, id string) bool {
	t.Helper()
	_, err := s.DeletedCluster(t.Context(), viewerOf(team), id)
	if err != nil && apperr.CodeOf(err) != apperr.NotFound {
		t.Fatal(err)
	}
	return err == nil
}

func addSucceeded(t *testing.T, s *store.Store, c fleet.Cluster, action, group string) ops.Operation {
	t.Helper()
	now := time.Now().UTC().Truncate(time.Millisecond)
	op := ops.Operation{
		ID: fleet.NewID(), State: ops.StateSucceeded, Connection: c.Connection, ClusterID: c.ID, ClusterName: c.Name, Team: c.Team,
		Plan:    &ops.Plan{Action: fleet.Target{Connection: c.Connection, Cluster: c.ID, Action: action, Group: group}.ID()},
		Created: time.Now(), Ended: now,
	}
	if err := s.Write(t.Context(), func(tx *store.Tx) error { return tx.AddOperation(t.Context(), op, nil) }); err != nil {
		t.Fatal(err)
	}
	return op
}

func TestADeletedClusterIsRememberedForItsTeamUntilItComesBack(t *testing.T) {
	s, shop := storetest.Open(t), cluster("shop", "red")
	shop.Kind, shop.Namespace = "MySQL", "sales"
	put(t, s, shop)
	unlist(t, s, shop)

	got, err := s.DeletedCluster(t.Context(), viewerOf("red"), shop.ID)
	if err != nil || got.Name != "shop" || got.Kind != "MySQL" || got.Where() != "sales" || !got.IsSeen || got.Deleted.IsZero() {
		t.Errorf("it is remembered as %+v: %v", got, err)
	}
	if isRememberedFor(t, s, "blue", shop.ID) || s.ClusterName(t.Context(), viewerOf("blue"), shop.ID) != "" {
		t.Error("another team is told of it")
	}
	put(t, s, shop)
	if isRememberedFor(t, s, "red", shop.ID) {
		t.Error("it counts as deleted after it has come back")
	}
	shop.Key = "renamed"
	put(t, s, shop)
	if isRememberedFor(t, s, "red", shop.ID) {
		t.Error("it counts as deleted after a change of key")
	}
}

func TestAnUnrecordedDeletionIsToldFromOperations(t *testing.T) {
	s, shop := storetest.Open(t), cluster("shop", "red")
	addSucceeded(t, s, shop, "delete", "pool")
	got, err := s.DeletedCluster(t.Context(), viewerOf("red"), shop.ID)
	if err != nil || got.Name != "shop" || got.IsSeen {
		t.Errorf("after only a group was deleted, it is told as %+v: %v", got, err)
	}

	deletion := addSucceeded(t, s, shop, "delete", "")
	got, err = s.DeletedCluster(t.Context(), viewerOf("red"), shop.ID)
	if err != nil || !got.IsSeen || got.Deletion.ID != deletion.ID || !got.Deleted.Equal(deletion.Ended) {
		t.Errorf("after it was deleted, it is told as %+v: %v", got, err)
	}
	if isRememberedFor(t, s, "blue", shop.ID) {
		t.Error("another team is told of it")
	}
}

func TestAClusterThatMovedIsNotDeletedForItsFormerTeam(t *testing.T) {
	s, shop := storetest.Open(t), cluster("shop", "red")
	addSucceeded(t, s, shop, "scale", "")
	shop.Team = "blue"
	put(t, s, shop)
	if isRememberedFor(t, s, "red", shop.ID) {
		t.Error("the former team is told that it is gone")
	}
	unlist(t, s, shop)
	if isRememberedFor(t, s, "red", shop.ID) || !isRememberedFor(t, s, "blue", shop.ID) {
		t.Error("it is not remembered for just its last team")
	}
}
