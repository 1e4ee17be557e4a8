package mirror

import (
	"context"
	"errors"
	"slices"
	"time"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/internal/rounds"
	"example.com/watchbill/store"
)

const (
	heardFact = "heard"
	// silenceLimit is how long a provider may report nothing before its data counts as old.
	silenceLimit = 2 * time.Minute
	silenceCheck = 15 * time.Second
	silencePart  = "silence"
)

// contact is how a connection has been answering.
type contact struct {
	state           fleet.ConnectionState
	heard, reported time.Time
	failing         map[string]bool
	lastError       string
	lastErrorAt     time.Time
}

func (f *feed) Report(part string, err error) {
	if errors.Is(err, context.Canceled) {
		return
	}
	now := f.mirror.store.Now()
	f.mu.Lock()
	was := f.contact
	if part != silencePart {
		f.reported = now
		delete(f.failing, silencePart)
	}
	if delete(f.failing, part); err != nil {
		f.failing[part], f.lastError, f.lastErrorAt = true, err.Error(), now
	}
	if f.state = fleet.Down; len(f.failing) == 0 {
		f.state, f.heard = fleet.Connected, now
	}
	state, isNews := f.state, f.state != was.state || f.lastError != was.lastError
	f.mu.Unlock()

	if state != was.state {
		f.mirror.log.Info("connection changed", "connection", f.Name, "state", state, "error", err)
	}
	if was.heard.IsZero() && state == fleet.Connected {
		rounds.Signal(f.mirror.firstHeard)
	}
	if isNews {
		f.mirror.store.Publish(fleet.Event{Topic: fleet.TopicConnection, ID: f.Name})
	}
}

// watchForSilence also saves when each connection was heard, so that after a restart the data's age is known.
func (m *Mirror) watchForSilence(ctx context.Context) {
	ticker := time.NewTicker(silenceCheck)
	defer ticker.Stop()
	for isOver := false; !isOver; {
		select {
		case <-ticker.C:
		case <-m.firstHeard:
		case <-ctx.Done():
			isOver = true
		}
		heard := map[string]time.Time{}
		for _, f := range m.feeds {
			f.mu.Lock()
			isSilent := m.store.Now().Sub(f.reported) > silenceLimit
			heard[f.Name] = f.heard
			f.mu.Unlock()
			if isSilent {
				f.Report(silencePart, errors.New("nothing has been heard for two minutes"))
			}
		}
		m.writeAndWait(func(ctx context.Context, b *store.Batch) error { return b.SetFact(ctx, heardFact, heard) })
	}
}

// Connections lists those on which the scope's teams have or may have clusters.
func (m *Mirror) Connections(ctx context.Context, scope fleet.Scope) ([]fleet.Connection, error) {
	counts, err := m.store.ClustersByConnection(ctx, scope)
	connections := []fleet.Connection{}
	for _, f := range m.feeds {
		if counts[f.Name] == 0 && !scope.SeesAll() && !m.isNamedFor(scope, f.Name) {
			continue
		}
		f.mu.Lock()
		c := fleet.Connection{
			ID: f.Name, Name: f.Name, Provider: f.Definition.Name, ProviderTitle: f.Definition.Title, ReadOnly: f.ReadOnly,
			State: f.state, Heard: f.heard, LastError: f.lastError, LastErrorAt: f.lastErrorAt, Clusters: counts[f.Name],
		}
		f.mu.Unlock()
		if scope.SeesAll() {
			c.Endpoint = f.Provider.Endpoint()
		} else if c.LastError != "" {
			// The provider's own words may name another team's objects.
			c.LastError = "Watchbill could not read from it. Operators can see why."
		}
		connections = append(connections, c)
	}
	return connections, err
}

func (m *Mirror) isNamedFor(scope fleet.Scope, connection string) bool {
	names := func(rule fleet.Rule) bool { return rule.Connection == connection }
	return slices.ContainsFunc(m.Teams(scope), func(team fleet.Team) bool {
		return slices.ContainsFunc(team.Owns, names) || slices.ContainsFunc(team.Creates, names)
	})
}

// Unlisted names a connection on which the team may have clusters that have never been mirrored, if there is one.
func (m *Mirror) Unlisted(team string) string {
	scope := fleet.Scope{Roles: map[string]fleet.Role{team: fleet.RoleViewer}}
	for _, f := range m.feeds {
		f.mu.Lock()
		wasHeard := !f.heard.IsZero()
		f.mu.Unlock()
		if !wasHeard && m.isNamedFor(scope, f.Name) {
			return f.Name
		}
	}
	return ""
}

// State says whether the connection's data is current.
func (m *Mirror) State(connection string) fleet.ConnectionState {
	for _, f := range m.feeds {
		if f.Name == connection {
			f.mu.Lock()
			defer f.mu.Unlock()
			return f.state
		}
	}
	return fleet.Down
}
