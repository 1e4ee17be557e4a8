package providertest

import (
	"bytes"
	"cmp"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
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
	// Transport, if set, replaces the network.
	Transport http.RoundTripper

	// realIntervals leaves the provider its own intervals and budget.
	realIntervals bool
}

// Simulated serves a simulator on loopback until the test ends, with its rules for Team and Other.
func Simulated(t testing.TB, definition providers.Definition, simulator providers.Simulator) Setup {
	t.Helper()
	server := httptest.NewServer(simulator)
	t.Cleanup(func() {
		server.CloseClientConnections()
		closeSimulator(t, simulator)
		server.Close()
	})
	return simulatedAt(t, definition, simulator, server.URL)
}

func closeSimulator(t testing.TB, simulator providers.Simulator) {
	if err := simulator.Close(); err != nil {
		t.Errorf("closing the simulator: %v", err)
	}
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
	if s.realIntervals {
		poll = 0
		scale = providers.BudgetScale{}
	}
	return s.Definition.Open(providers.Options{
		Name: Connection, Dir: s.Dir, ReadOnly: s.ReadOnly, Poll: poll, BudgetScale: scale,
		Log:  slog.New(slog.DiscardHandler),
		Wrap: func(next http.RoundTripper) http.RoundTripper { return guard(wrap(cmp.Or(s.Transport, next))) },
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
