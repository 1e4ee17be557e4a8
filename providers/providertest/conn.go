// Package providertest drives a provider step by step, and describes it to the conformance suite.
package providertest

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers"
)

// Conn is an open, watched connection. Use it from the test's goroutine only.
type Conn struct {
	Setup
	T        testing.TB
	Provider providers.Provider
	Sink     *Sink

	traffic traffic
	stop    func()
	started []*Operation
	created sync.Map // the teams of clusters made here, by UID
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
	c.Provider = provider
	c.stop = func() {
		cancel()
		watching.Wait()
	}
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

// Await fails the test unless the condition becomes true.
func (c *Conn) Await(what string, condition func() bool) {
	c.T.Helper()
	if !c.Eventually(condition) {
		state, err := c.Sink.State()
		c.T.Fatalf("gave up waiting for %s (the connection is %s; error: %v)", what, state, err)
	}
}

// Eventually reports whether the condition becomes true in time.
func (c *Conn) Eventually(condition func() bool) bool {
	deadline := time.Now().Add(cmp.Or(c.Patience, time.Minute))
	for !condition() {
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
		cluster.ID = fleet.ClusterID(Connection, cluster.UID)
		cluster.Connection = Connection
		cluster.Provider = c.Definition.Name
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
	appeared := c.Eventually(func() bool {
		cluster = c.Find(name)
		return cluster != nil && MeetsAll(cluster, conditions)
	})
	if !appeared {
		c.T.Fatalf("the cluster %q did not appear as expected; the mirror has %s", name, providers.JSON(cluster))
	}
	return cluster
}

// MeetsAll reports whether the cluster meets every condition.
func MeetsAll(cluster *fleet.Detail, conditions []func(*fleet.Detail) bool) bool {
	for _, condition := range conditions {
		if !condition(cluster) {
			return false
		}
	}
	return true
}

// Is is a condition for Cluster.
func Is(health fleet.Health) func(*fleet.Detail) bool {
	return func(cluster *fleet.Detail) bool { return cluster.Health == health }
}

func (c *Conn) owner(object fleet.Identity) string {
	if team, madeHere := c.created.Load(object.UID); madeHere {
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
