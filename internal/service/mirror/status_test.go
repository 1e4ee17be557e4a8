package mirror

import (
	"errors"
	"log/slog"
	"testing"
	"time"

	"pgregory.net/rapid"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/service/connections"
	"example.com/watchbill/internal/service/ownership"
	"example.com/watchbill/providers"
	"example.com/watchbill/store"
	"example.com/watchbill/store/storetest"
)

type polling struct {
	providers.Provider
	every time.Duration
}

func (p polling) PollInterval() time.Duration { return p.every }

func unstarted(t *testing.T, s *store.Store, connection connections.Connection) *Mirror {
	connection.Name = "main"
	teams := fleet.Teams{{Name: "red", Owns: []fleet.Rule{{Connection: "main"}}}}
	owners, err := ownership.New(t.Context(), s, teams, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	m, err := New(t.Context(), s, owners, connections.Registry{connection}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestOnlyItsProviderBringsAConnectionUp(t *testing.T) {
	m := unstarted(t, storetest.Open(t), connections.Connection{})
	rapid.Check(t, func(t *rapid.T) {
		f := m.feeds[0]
		f.syncStatus = newSyncStatus(time.Time{}, time.Now())
		var provider, cache error
		var hasAnswered, wasCurrent bool
		for range 8 {
			outcome := rapid.SampledFrom([]error{nil, errors.New("failed")}).Draw(t, "outcome")
			if rapid.Bool().Draw(t, "from the provider") {
				provider, hasAnswered = outcome, hasAnswered || outcome == nil
				f.Report("clusters", outcome)
			} else {
				cache = outcome
				m.reportCache(outcome)
			}
			want := fleet.Connecting
			if provider != nil || cache != nil {
				want = fleet.Down
			} else if hasAnswered {
				want, wasCurrent = fleet.Connected, true
			}
			if m.State("main") != want || (m.Unlisted("red") == "") != wasCurrent {
				t.Fatalf("it is %s, want %s; unlisted: %q", m.State("main"), want, m.Unlisted("red"))
			}
		}
	})
}

func TestASlowPollIsNotSilence(t *testing.T) {
	for every, allowed := range map[time.Duration]time.Duration{30 * time.Second: 2 * time.Minute, 3 * time.Minute: 7 * time.Minute} {
		s, now := storetest.Open(t), time.Now()
		s.Now = func() time.Time { return now }
		m := unstarted(t, s, connections.Connection{Provider: polling{every: every}})
		m.feeds[0].Report("clusters", nil)
		for _, step := range []struct {
			passes time.Duration
			want   fleet.ConnectionState
		}{{allowed, fleet.Connected}, {time.Second, fleet.Down}} {
			now = now.Add(step.passes)
			m.feeds[0].checkSilence()
			m.reportCache(nil)
			if m.State("main") != step.want {
				t.Errorf("with a poll of %s it is %s, want %s", every, m.State("main"), step.want)
			}
		}
	}
}

func TestAConnectionWhoseDataIsDroppedCountsAsNeverRead(t *testing.T) {
	s := storetest.Open(t)
	unstarted(t, s, connections.Connection{Settings: "here"})
	lastSync := map[string]time.Time{"main": time.Now()}
	if err := s.Cache.Write(t.Context(), func(b *store.Batch) error { return b.SetFact(t.Context(), lastSyncFact, lastSync) }); err != nil {
		t.Fatal(err)
	}
	for _, start := range []struct{ settings, unlisted string }{{"here", ""}, {"elsewhere", "main"}, {"elsewhere", "main"}} {
		if got := unstarted(t, s, connections.Connection{Settings: start.settings}).Unlisted("red"); got != start.unlisted {
			t.Errorf("at %s, %q is unlisted", start.settings, got)
		}
	}
}
