// Package providertest drives a provider a turn at a time, and describes it to the conformance suite.
package providertest

import (
	"bytes"
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers"
)

// The names that tests use: requests come from Team, and Other is the team to keep out of reach.
const (
	Connection = "test"
	Team       = "payments"
	Other      = "search"
)

// Setup says how to reach an upstream.
type Setup struct {
	Definition providers.Definition
	// Settings are the connection's own config keys, and Dir is where its relative paths start.
	Settings map[string]any
	Dir      string
	// Teams' rules name the connection Connection.
	Teams    fleet.Teams
	ReadOnly bool
	// Poll is the time between polls (50 ms if zero), and Tick between looks at an operation (2 ms).
	Poll, Tick time.Duration
	// Patience is how long anything may take before the test fails; a minute if zero.
	Patience time.Duration
	// Upstream is the test's own handle on the simulator or lab.
	Upstream any

	// inMemory replaces the network.
	inMemory http.RoundTripper
	// ownPace leaves the provider its own intervals and budget.
	ownPace bool
}

// Simulated serves a simulator on loopback until the test ends, with its rules for Team and Other.
func Simulated(t testing.TB, definition providers.Definition, simulator providers.Simulator) Setup {
	t.Helper()
	server := httptest.NewServer(simulator)
	t.Cleanup(func() {
		server.CloseClientConnections()
		if err := simulator.Close(); err != nil {
			t.Errorf("closing the simulator: %v", err)
		}
		server.Close()
	})
	return simulatedAt(t, definition, simulator, server.URL)
}

func simulatedAt(t testing.TB, definition providers.Definition, simulator providers.Simulator, url string) Setup {
	t.Helper()
	setup := Setup{Definition: definition, Dir: t.TempDir(), Upstream: simulator}
	var err error
	if setup.Settings, err = simulator.Settings(url, setup.Dir); err != nil {
		t.Fatalf("the simulator's settings: %v", err)
	}
	for _, name := range []string{Team, Other} {
		owns, creates := simulator.Rules(name)
		setup.Teams = append(setup.Teams, fleet.Team{Name: name, Owns: onConnection(owns), Creates: onConnection(creates)})
	}
	return setup
}

func onConnection(rules []fleet.Rule) []fleet.Rule {
	rules = slices.Clone(rules)
	for i := range rules {
		rules[i].Connection = Connection
	}
	return rules
}

// Provider opens the connection without watching it, as for a test of its settings.
func (s Setup) Provider() (providers.Provider, error) {
	return s.Through(func(next http.RoundTripper) http.RoundTripper { return next })
}

// ReadOnlyMessage is what the guard of a read-only connection says.
const ReadOnlyMessage = "The connection is read-only."

// Through opens the connection with a transport of the test's under the read-only guard.
func (s Setup) Through(wrap func(http.RoundTripper) http.RoundTripper) (providers.Provider, error) {
	guard := providers.Guard(func() error {
		if s.ReadOnly {
			return apperr.Errorf(apperr.Forbidden, ReadOnlyMessage)
		}
		return nil
	})
	poll := cmp.Or(s.Poll, 50*time.Millisecond)
	scale := providers.BudgetScale{Period: time.Millisecond}
	if s.ownPace {
		poll = 0
		scale = providers.BudgetScale{}
	}
	return s.Definition.Open(providers.Options{
		Name: Connection, Dir: s.Dir, ReadOnly: s.ReadOnly, Poll: poll, BudgetScale: scale,
		Log:  slog.New(slog.DiscardHandler),
		Wrap: func(next http.RoundTripper) http.RoundTripper { return guard(wrap(cmp.Or(s.inMemory, next))) },
		Decode: func(settings any) error {
			text, err := yaml.Marshal(s.Settings)
			if err != nil {
				return err
			}
			decoder := yaml.NewDecoder(bytes.NewReader(text))
			decoder.KnownFields(true)
			return decoder.Decode(settings)
		},
	})
}

// Conn is an open, watched connection. Use it from the test's goroutine only.
type Conn struct {
	Setup
	T        testing.TB
	Provider providers.Provider
	Sink     *Sink

	traffic traffic
	stop    func()
	started []*Operation
	made    sync.Map // the teams of clusters made here, by UID
}

// Open opens the connection, watches it until the test ends, and waits until it is up.
func Open(t testing.TB, setup Setup) *Conn {
	t.Helper()
	c := &Conn{Setup: setup, T: t, Sink: &Sink{}}
	c.watch()
	t.Cleanup(func() { c.stop() })
	c.awaitConnected()
	return c
}

func (c *Conn) watch() {
	c.T.Helper()
	provider, err := c.Through(c.traffic.wrap)
	if err != nil {
		c.T.Fatalf("opening the connection: %v", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	c.Sink.forgetReports()
	watching.Go(func() { provider.Watch(ctx, c.Sink) })
	c.Provider, c.stop = provider, func() { cancel(); watching.Wait() }
}

func (c *Conn) awaitConnected() {
	c.T.Helper()
	c.Await("the connection to be up", func() bool {
		state, _ := c.Sink.State()
		return state == fleet.Connected
	})
}

// Restart replaces the provider with a new one, which remembers nothing. The mirror stays.
func (c *Conn) Restart() {
	c.T.Helper()
	c.stop()
	c.watch()
	c.awaitConnected()
}

// Await fails the test unless the condition comes to hold.
func (c *Conn) Await(what string, holds func() bool) {
	c.T.Helper()
	if !c.Eventually(holds) {
		state, err := c.Sink.State()
		c.T.Fatalf("gave up waiting for %s (the connection is %s; error: %v)", what, state, err)
	}
}

// Eventually reports whether the condition comes to hold in time.
func (c *Conn) Eventually(holds func() bool) bool {
	deadline := time.Now().Add(cmp.Or(c.Patience, time.Minute))
	for !holds() {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(cmp.Or(c.Tick, 2*time.Millisecond))
	}
	return true
}

// Clusters lists the mirror's clusters, each with its id and team.
func (c *Conn) Clusters() []*fleet.Detail {
	all := c.Sink.Clusters()
	for _, cluster := range all {
		cluster.ID, cluster.Connection, cluster.Provider = fleet.ClusterID(Connection, cluster.UID), Connection, c.Definition.Name
		if !cluster.OperatorsOnly {
			cluster.Team = c.owner(cluster.Identity)
		}
	}
	return all
}

// Find returns the cluster with that name or key as it is mirrored now, or nil.
func (c *Conn) Find(name string) *fleet.Detail {
	for _, cluster := range c.Clusters() {
		if cluster.Name == name || cluster.Key == name {
			return cluster
		}
	}
	return nil
}

// Cluster waits until the cluster with that name or key is mirrored and meets every condition.
func (c *Conn) Cluster(name string, conditions ...func(*fleet.Detail) bool) *fleet.Detail {
	c.T.Helper()
	var cluster *fleet.Detail
	if !c.Eventually(func() bool {
		cluster = c.Find(name)
		return cluster != nil && !slices.ContainsFunc(conditions, func(holds func(*fleet.Detail) bool) bool { return !holds(cluster) })
	}) {
		c.T.Fatalf("the cluster %q did not appear as expected; the mirror has %s", name, providers.JSON(cluster))
	}
	return cluster
}

// Is is a condition for Cluster.
func Is(health fleet.Health) func(*fleet.Detail) bool {
	return func(cluster *fleet.Detail) bool { return cluster.Health == health }
}

func (c *Conn) owner(object fleet.Identity) string {
	if team, madeHere := c.made.Load(object.UID); madeHere {
		return team.(string)
	}
	return c.Teams.Owner(Connection, object)
}

// Scope is what the team may touch: what its rules match, and what it created through this Conn.
func (c *Conn) Scope(team string) providers.TeamScope { return scope{c, team} }

type scope struct {
	conn *Conn
	team string
}

func (s scope) Owns(object fleet.Identity) bool { return s.conn.owner(object) == s.team }

func (s scope) MayCreate(place fleet.Place) bool {
	team, _ := s.conn.Teams.Find(s.team)
	return slices.ContainsFunc(team.Creates, func(rule fleet.Rule) bool { return rule.Admits(Connection, place) })
}
