package store_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/pubsub"
	"example.com/watchbill/store"
	"example.com/watchbill/store/storetest"
)

func cluster(name, team string) fleet.Cluster {
	return fleet.Cluster{
		ID: fleet.ClusterID("main", name), Connection: "main", Provider: "capi", Team: team, Key: name,
		Identity: fleet.Identity{UID: name, Name: name}, Status: fleet.Status{Health: fleet.Healthy},
	}
}

func put[R fleet.Record](t testing.TB, s *store.Store, records ...R) {
	t.Helper()
	err := s.Cache.Write(t.Context(), func(b *store.Batch) error {
		for _, record := range records {
			encoded, err := store.Encode(record)
			if err == nil {
				err = b.Put(t.Context(), "main", "all", encoded)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func names(t testing.TB, s *store.Store, filter filters.Clusters) (names []string) {
	t.Helper()
	page, err := s.Cache.Clusters(t.Context(), auth.Everything, filter)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range page.Items {
		names = append(names, c.Name)
	}
	return names
}

func TestClustersSearchAndSortAsPeopleExpect(t *testing.T) {
	s := storetest.Open(t)
	for i, c := range []struct{ name, version string }{
		{"Ёмкость", "v1.10.0"}, {"витрина", "v1.9.3"}, {"Журнал", "1.31.0"}, {"a_100%", "v1.3.7"}, {"Billing-eu", "v1.9.12"},
	} {
		row := cluster(c.name, "")
		row.Version, row.Created = c.version, time.Unix(int64(1000+i), 0)
		if i < 2 {
			row.Health, row.Since = fleet.Failed, time.Unix(int64(9-i), 0)
		}
		put(t, s, row)
	}
	for filter, want := range map[filters.Clusters]string{
		{}:                                  "a_100% Billing-eu витрина Ёмкость Журнал",
		{Sort: "-created"}:                  "Billing-eu a_100% Журнал витрина Ёмкость",
		{Sort: " Version"}:                  "a_100% витрина Billing-eu Ёмкость Журнал",
		{Sort: "unhealthy"}:                 "витрина Ёмкость a_100% Billing-eu Журнал",
		{Version: "1.3"}:                    "a_100%",
		{Version: "V1.9"}:                   "Billing-eu витрина",
		{Search: "ЕМКОС"}:                   "Ёмкость",
		{Search: " EU  lling"}:              "Billing-eu",
		{Search: "%"}:                       "a_100%",
		{Search: `ing-e`}:                   "Billing-eu",
		{Search: `" OR NOT (`}:              "",
		{Health: "Attention", Search: "ин"}: "витрина",
	} {
		if got := strings.Join(names(t, s, filter), " "); got != want {
			t.Errorf("%+v gives %q, want %q", filter, got, want)
		}
	}
}

func TestOnlyRealChangesAreAnnounced(t *testing.T) {
	s := storetest.Open(t)
	var topics []pubsub.Topic
	defer s.Subscribe(func(events []pubsub.Event) {
		for _, event := range events {
			topics = append(topics, event.Topic)
		}
	})()
	for range 2 {
		put(t, s, cluster("shop", "red"))
		put(t, s, fleet.Member{Cluster: "shop", Key: "m1"})
	}
	if diff := cmp.Diff([]pubsub.Topic{pubsub.TopicCluster, pubsub.TopicParts}, topics); diff != "" {
		t.Error(diff)
	}
}

func TestReusedNameInheritsNothing(t *testing.T) {
	s := storetest.Open(t)
	first := cluster("shop", "red")
	put[fleet.Record](t, s, first, fleet.Member{Cluster: "shop", Key: "old"})
	second := cluster("shop", "blue")
	second.ID, second.Created = fleet.ClusterID("main", "another uid"), time.Now().Add(time.Second)
	put(t, s, second)

	if _, err := s.Cache.Detail(t.Context(), auth.Everything, first.ID); apperr.CodeOf(err) != apperr.NotFound {
		t.Errorf("the first cluster is still there: %v", err)
	}
	if detail, err := s.Cache.Detail(t.Context(), auth.Everything, second.ID); err != nil || len(detail.Members) > 0 {
		t.Errorf("the second has %v: %v", detail, err)
	}
	if team, err := s.LastOwner(t.Context(), first.ID); team != "red" {
		t.Errorf("the first is remembered as %q's: %v", team, err)
	}
}
