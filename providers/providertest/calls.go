package providertest

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"example.com/watchbill/internal/platform/reconcile"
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
		setup := InMemory(t, l.Definition, simulator)
		counter := &callCounter{next: setup.Transport}
		setup.Transport = counter
		setup.realIntervals = true
		setup.Tick = time.Second
		setup.Patience = 10 * time.Minute
		c := Open(t, setup)

		time.Sleep(70 * time.Second)
		idle, writes := counter.read()
		if idle > l.Idle || writes > 0 {
			t.Errorf("left alone, it made %d calls in a minute and %d writes; want at most %d and none", idle, writes, l.Idle)
		}
		l.overload(c, 61*time.Second)
		most, _ := counter.read()
		if most > l.Most || most < l.Most*2/3 {
			t.Errorf("overloaded, it made %d calls in a minute; want close to %d and no more", most, l.Most)
		}
		t.Logf("calls in the busiest minute: %d idle, %d overloaded", idle, most)
	})
}

// overload has many people and operations use the connection without a break.
func (l Calls) overload(c *Conn, duration time.Duration) {
	op := c.Start(c.Plan(l.Change))
	c.Await("the change to be sent", func() bool {
		op.Advance()
		return op.Run.Step == len(op.plan.Steps)
	})
	request := c.Request(l.Change)
	values := received(l.Change.Values)
	clusters := c.Clusters()

	ctx, cancel := context.WithTimeout(c.T.Context(), duration)
	defer cancel()
	var users sync.WaitGroup
	repeat := func(use func()) {
		users.Go(func() {
			for reconcile.Sleep(ctx, 100*time.Millisecond, nil) {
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

// callCounter is a transport that notes when each request passes.
type callCounter struct {
	next http.RoundTripper

	mu     sync.Mutex
	times  []time.Time
	writes int
}

func (c *callCounter) RoundTrip(request *http.Request) (*http.Response, error) {
	c.mu.Lock()
	c.times = append(c.times, time.Now())
	if providers.IsWrite(request) {
		c.writes++
	}
	c.mu.Unlock()
	return c.next.RoundTrip(request)
}

// read gives the most calls that any minute so far has held, and all the writes.
func (c *callCounter) read() (most, writes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for first, start := range c.times {
		end, _ := slices.BinarySearchFunc(c.times, start.Add(time.Minute), time.Time.Compare)
		most = max(most, end-first)
	}
	return most, c.writes
}
