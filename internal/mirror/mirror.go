// Package mirror keeps the cache current with every connection, and decides which team owns each cluster.
package mirror

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/providers"
	"example.com/watchbill/store"
)

// Connection is an open provider and what the config says of it.
type Connection struct {
	Name       string
	Definition providers.Definition
	Provider   providers.Provider
	ReadOnly   bool
	// Settings stands for what it is connected to. What was mirrored under other settings is dropped.
	Settings string
}

// Mirror copies what providers see into the store.
type Mirror struct {
	store  *store.Store
	teams  fleet.Teams
	log    *slog.Logger
	feeds  []*feed
	writes chan write
	// firstHeard asks for the times of contact to be saved at once.
	firstHeard chan struct{}

	claiming sync.RWMutex
	claims   map[string]string
}

// New brings the cache in line with the config, so that nothing is served under earlier rules.
func New(ctx context.Context, s *store.Store, teams fleet.Teams, connections []Connection, log *slog.Logger) (*Mirror, error) {
	claims, err := s.Claims(ctx)
	if err != nil {
		return nil, err
	}
	m := &Mirror{store: s, teams: teams, log: log, claims: claims, writes: make(chan write, batchSize), firstHeard: make(chan struct{}, 1)}
	var heard map[string]time.Time
	if err := s.CacheFact(ctx, heardFact, &heard); err != nil {
		return nil, err
	}
	for _, connection := range connections {
		m.feeds = append(m.feeds, newFeed(m, connection, heard[connection.Name]))
	}
	return m, m.applyConfig(ctx)
}

// Run watches every connection until ctx ends.
func (m *Mirror) Run(ctx context.Context) {
	var watchers, writer sync.WaitGroup
	writing, stopWriting := context.WithCancel(context.WithoutCancel(ctx))
	writer.Go(func() { m.writeUntil(writing, ctx.Done()) })
	for _, f := range m.feeds {
		watchers.Go(func() { f.Provider.Watch(ctx, f) })
	}
	watchers.Go(func() { m.watchForSilence(ctx) })
	watchers.Wait()
	stopWriting()
	writer.Wait()
}

// Connection returns the connection of that name.
func (m *Mirror) Connection(name string) (Connection, error) {
	for _, f := range m.feeds {
		if f.Name == name {
			return f.Connection, nil
		}
	}
	return Connection{}, fleet.ErrNotFound
}

// Teams lists the teams that the scope may see.
func (m *Mirror) Teams(scope fleet.Scope) (visible fleet.Teams) {
	for _, team := range m.teams {
		if scope.Can(fleet.See, team.Name) {
			visible = append(visible, team)
		}
	}
	return visible
}

// Refresh asks a polling provider to look at the cluster soon. It returns at once.
func (m *Mirror) Refresh(cluster fleet.Cluster) {
	if connection, err := m.Connection(cluster.Connection); err == nil {
		if refresher, ok := connection.Provider.(providers.Refresher); ok {
			refresher.Refresh(cluster.Key)
		}
	}
}
