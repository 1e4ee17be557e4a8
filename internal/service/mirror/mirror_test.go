package mirror_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/service/connections"
	"example.com/watchbill/internal/service/mirror"
	"example.com/watchbill/internal/service/ownership"
	"example.com/watchbill/providers"
	"example.com/watchbill/store"
	"example.com/watchbill/store/storetest"
)

// handover is a provider that lends its sink to the test.
type handover struct {
	providers.Provider
	sinks chan providers.Sink
}

func (handover) Endpoint() string { return "somewhere" }

func (h handover) Watch(ctx context.Context, sink providers.Sink) {
	h.sinks <- sink
	<-ctx.Done()
}

var (
	red   = fleet.Team{Name: "red", Owns: []fleet.Rule{{Connection: "main", Namespace: "red-*"}}}
	blue  = fleet.Team{Name: "blue", Owns: []fleet.Rule{{Connection: "main", Labels: map[string]string{"owner": "blue"}}}}
	inRed = auth.Scope{Roles: map[string]auth.Role{"red": auth.RoleAdmin}}
)

// started is a mirror that runs, with the service that decides its teams.
type started struct {
	*mirror.Mirror
	owners *ownership.Service
}

func start(t *testing.T, s *store.Store, teams ...fleet.Team) (_ started, sink providers.Sink, stop func()) {
	provider := handover{sinks: make(chan providers.Sink, 1)}
	registry := connections.Registry{{Name: "main", Provider: provider}}
	owners, err := ownership.New(t.Context(), s, teams, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	m, err := mirror.New(t.Context(), s, owners, registry, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { m.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return started{m, owners}, <-provider.sinks, stop
}

func cluster(name, namespace, owner string) fleet.Cluster {
	return fleet.Cluster{Key: name, Identity: fleet.Identity{
		UID: name, Name: name, Place: fleet.Place{Namespace: namespace}, Labels: map[string]string{"owner": owner},
	}}
}

func list(sink providers.Sink, failure error, records ...fleet.Record) {
	sink.Report("clusters", sink.Replace("clusters", func(put func(...fleet.Record)) error {
		put(records...)
		return failure
	}))
	_ = sink.Replace("nothing", func(func(...fleet.Record)) error { return nil }) // returns once all before it is written
}

func wantOwners(t *testing.T, s *store.Store, want string) {
	t.Helper()
	page, err := s.Cache.Clusters(t.Context(), auth.Everything, filters.Clusters{})
	var owners []string
	for _, c := range page.Items {
		owners = append(owners, c.Name+":"+c.Team)
	}
	if got := strings.Join(owners, " "); err != nil || got != want {
		t.Errorf("the cache holds %q, want %q: %v", got, want, err)
	}
}

func TestRulesGiveClustersToExactlyOneTeam(t *testing.T) {
	s := storetest.Open(t)
	m, sink, stop := start(t, s, red, blue)
	management := cluster("e", "red-1", "")
	management.OperatorsOnly = true
	list(sink, nil, cluster("a", "RED-1", ""), cluster("b", "x", "blue"), cluster("c", "red-1", "blue"), cluster("d", "x", ""), management)
	wantOwners(t, s, "a:red b:blue c: d: e:")

	if err := m.owners.Move(t.Context(), auth.Caller{Scope: inRed}, fleet.ClusterID("main", "a"),
		"blue"); apperr.CodeOf(err) != apperr.Forbidden {
		t.Error("a team admin moved a cluster:", err)
	}
	if err := m.owners.Move(t.Context(), auth.Caller{Scope: auth.Everything}, fleet.ClusterID("main", "d"), "red"); err != nil {
		t.Fatal(err)
	}
	stop()
	start(t, s, red)
	wantOwners(t, s, "a:red b: c:red d:red e:")
}

func TestOnlyAWholeListingRemovesClusters(t *testing.T) {
	s := storetest.Open(t)
	m, sink, _ := start(t, s, red)
	list(sink, nil, cluster("a", "red-1", ""), cluster("b", "red-1", ""))
	list(sink, errors.New("page 2 of blue's namespace timed out"), cluster("a", "red-1", ""))
	wantOwners(t, s, "a:red b:red")

	connections, _ := m.Connections(t.Context(), inRed)
	if c := connections[0]; c.State != fleet.Down || c.LastSync.IsZero() || c.Clusters != 2 || strings.Contains(c.LastError, "blue") {
		t.Errorf("a team is shown %+v", c)
	}
	if others, _ := m.Connections(t.Context(), auth.Scope{Roles: map[string]auth.Role{"green": auth.RoleAdmin}}); len(others) > 0 {
		t.Errorf("a team with nothing there is shown %+v", others)
	}

	list(sink, nil, cluster("a", "red-1", ""))
	wantOwners(t, s, "a:red")
	if gone := (fleet.Identity{UID: "b"}); !m.owners.ScopeOf(t.Context(), "main", "red").Owns(gone) ||
		m.owners.ScopeOf(t.Context(), "main", "blue").Owns(gone) {
		t.Error("a deleted cluster is not remembered as its team's alone")
	}
}

func TestOutsideWorkJoinsTheHistoryOnceAndOursNever(t *testing.T) {
	s := storetest.Open(t)
	_, sink, _ := start(t, s, red)
	note := func(key string, state ops.State) {
		sink.Note(ops.Activity{Cluster: "a", Key: key, Title: key, State: state})
		list(sink, nil, cluster("a", "red-1", ""))
	}
	list(sink, nil, cluster("a", "red-1", ""))
	note("theirs", ops.StateRunning)
	note("ours", ops.StateRunning)
	err := s.Write(t.Context(), func(tx *store.Tx) error {
		return tx.AddOperation(t.Context(),
			ops.Operation{ID: "op", Connection: "main", Created: tx.Now, Run: ops.Run{Tasks: []string{"ours"}}}, nil)
	})
	note("ours", ops.StateSucceeded)
	note("theirs", ops.StateSucceeded)

	page, listErr := s.Operations(t.Context(), inRed, filters.Operations{})
	if err = errors.Join(err, listErr); err != nil || page.Total != 1 {
		t.Fatal(page, err)
	}
	if op := page.Items[0]; op.Title != "theirs" || op.Origin != ops.FromOutside || op.State != ops.StateSucceeded {
		t.Errorf("%+v", op)
	}
}

func TestASizeOutlivesARestart(t *testing.T) {
	s := storetest.Open(t)
	sized := func(name string, usage fleet.Usage) fleet.Cluster {
		c := cluster(name, "red-1", "")
		c.Usage = usage
		return c
	}
	_, sink, stop := start(t, s, red)
	list(sink, nil, sized("old", fleet.Usage{CPU: 8}))
	stop()
	_, sink, _ = start(t, s, red)
	list(sink, nil, sized("old", fleet.Usage{Unmeasured: 1}), sized("new", fleet.Usage{Unmeasured: 1}))
	for name, want := range map[string]fleet.Usage{"old": {CPU: 8}, "new": {Unmeasured: 1}} {
		if c, err := s.Cache.Cluster(t.Context(), auth.Everything, fleet.ClusterID("main", name)); err != nil || c.Usage != want {
			t.Errorf("%s uses %+v, want %+v: %v", name, c.Usage, want, err)
		}
	}
}
