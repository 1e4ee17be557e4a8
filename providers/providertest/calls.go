package providertest

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"example.com/watchbill/providers"
)

// Calls checks a provider's calls a minute. The provider keeps its real intervals and budget, and
// talks to its simulator in memory, on a clock that skips the waiting.
type Calls struct {
	Definition providers.Definition
	// Start makes a simulator in which Team owns something, and whose work takes longer than ten minutes.
	Start func(t *testing.T) providers.Simulator
	// Change is on a cluster. Its form is asked for, and its operation followed, over and over.
	Change Ask
	// Idle and Most are the documented calls in any minute: when nobody asks for anything, and at all.
	Idle, Most int
}

// Run leaves the connection alone, and then asks more of it than it may send.
func (l Calls) Run(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		simulator := l.Start(t)
		t.Cleanup(func() { _ = simulator.Close() })
		meter := &meter{upstream: simulator}
		setup := simulatedAt(t, l.Definition, simulator, "http://127.0.0.1")
		setup.inMemory, setup.ownPace, setup.Tick, setup.Patience = meter, true, time.Second, 10*time.Minute
		c := Open(t, setup)

		time.Sleep(70 * time.Second)
		idle, writes := meter.read()
		if idle > l.Idle || writes > 0 {
			t.Errorf("left alone, it made %d calls in a minute and %d writes; want at most %d and none", idle, writes, l.Idle)
		}
		l.press(c, 61*time.Second)
		most, _ := meter.read()
		if most > l.Most || most < l.Most*2/3 {
			t.Errorf("pressed, it made %d calls in a minute; want close to %d and no more", most, l.Most)
		}
		t.Logf("calls in the busiest minute: %d idle, %d pressed", idle, most)
	})
}

// press has many people and operations use the connection without a break.
func (l Calls) press(c *Conn, duration time.Duration) {
	op := c.Start(c.Plan(l.Change))
	c.Await("the change to be sent", func() bool { op.Advance(); return op.Run.Step == len(op.plan.Steps) })
	request, values, clusters := c.Request(l.Change), received(l.Change.Values), c.Clusters()

	ctx, cancel := context.WithTimeout(c.T.Context(), duration)
	defer cancel()
	var users sync.WaitGroup
	repeat := func(use func()) {
		users.Go(func() {
			for providers.Sleep(ctx, 100*time.Millisecond) {
				use()
			}
		})
	}
	for range 4 {
		job := providers.Job{Plan: op.Job().Plan, Run: new(stored(op.Run))}
		repeat(func() { providers.Driver{Provider: c.Provider, Job: job}.Advance(ctx) })
	}
	repeat(func() { _, _, _ = providers.Fill(ctx, c.Provider, request, values) })
	if paneler, ok := c.Provider.(providers.Paneler); ok {
		opened := providers.Request{Name: paneler.Panels(request.Cluster)[0].Name, Cluster: request.Cluster, Scope: request.Scope}
		repeat(func() { _, _ = paneler.Panel(ctx, opened) })
	}
	if refresher, ok := c.Provider.(providers.Refresher); ok {
		repeat(func() {
			for _, cluster := range clusters {
				refresher.Refresh(cluster.Key)
			}
		})
	}
	users.Wait()
}

// meter is a transport that hands requests to a simulator, and notes when.
type meter struct {
	upstream http.Handler

	mu     sync.Mutex
	times  []time.Time
	writes int
}

func (m *meter) RoundTrip(request *http.Request) (*http.Response, error) {
	m.mu.Lock()
	if m.times = append(m.times, time.Now()); providers.IsWrite(request) {
		m.writes++
	}
	m.mu.Unlock()
	received, answer := request.Clone(request.Context()), httptest.NewRecorder()
	received.RequestURI, received.Body = request.URL.RequestURI(), cmp.Or[io.ReadCloser](request.Body, http.NoBody)
	m.upstream.ServeHTTP(answer, received)
	response := answer.Result()
	response.Request = request
	return response, nil
}

// read gives the most calls that any minute so far has held, and all the writes.
func (m *meter) read() (most, writes int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for first, start := range m.times {
		end, _ := slices.BinarySearchFunc(m.times, start.Add(time.Minute), time.Time.Compare)
		most = max(most, end-first)
	}
	return most, m.writes
}
