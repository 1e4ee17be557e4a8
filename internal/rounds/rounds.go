// Package rounds is what the background loops share, so that each looks only at what has changed or is due.
package rounds

import (
	"context"
	"sync"
	"time"
)

// Idle is the longest wait between rounds. It bounds how late a time is noticed if the clock jumps.
const Idle = 30 * time.Second

// Changes collects the ids that events have touched. It starts with everything touched.
type Changes struct {
	mu   sync.Mutex
	ids  map[string]bool
	all  bool
	wake chan struct{}
}

// NewChanges makes one.
func NewChanges() *Changes {
	return &Changes{ids: map[string]bool{}, all: true, wake: make(chan struct{}, 1)}
}

// Mark notes an id, or with none everything, and asks for a round.
func (c *Changes) Mark(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if id == "" {
		c.all = true
	} else {
		c.ids[id] = true
	}
	c.Wake()
}

// Wake asks for a round.
func (c *Changes) Wake() { Signal(c.wake) }

// Take returns what was marked, and forgets it.
func (c *Changes) Take() (ids map[string]bool, all bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ids, all = c.ids, c.all
	c.ids, c.all = map[string]bool{}, false
	return ids, all
}

// Repeat calls round after each change, and when the wait that it returns is over, until ctx ends. Unless leastRest is zero,
// it rests for twice as long as it worked, which leaves most of a core to the pages. A round that fails is followed by one over everything.
func (c *Changes) Repeat(ctx context.Context, leastRest time.Duration, round func(context.Context) (time.Duration, error), failed func(error)) {
	for ctx.Err() == nil {
		began := time.Now()
		next, err := round(ctx)
		rest := leastRest
		if rest > 0 {
			rest = max(rest, 2*time.Since(began))
		}
		if err != nil && ctx.Err() == nil {
			failed(err)
			rest = max(rest, time.Second)
			c.Mark("")
		}
		Sleep(ctx, min(rest, Idle), nil)
		Sleep(ctx, next-rest, c.wake)
	}
}

// Signal leaves a token in a channel with room for one, unless one is there.
func Signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// Sleep ends early on a signal, or with ctx.
func Sleep(ctx context.Context, length time.Duration, wake <-chan struct{}) {
	select {
	case <-time.After(length):
	case <-wake:
	case <-ctx.Done():
	}
}

// Alarms holds when things must be looked at again, even if nothing changes.
type Alarms map[string]time.Time

// Ring moves those that are due into changed.
func (a Alarms) Ring(now time.Time, changed map[string]bool) {
	for id, due := range a {
		if !due.After(now) {
			changed[id] = true
			delete(a, id)
		}
	}
}

// Wait says how long it is until the next, and Idle at most.
func (a Alarms) Wait(now time.Time) time.Duration {
	next := Idle
	for _, due := range a {
		next = min(next, due.Sub(now)+time.Millisecond)
	}
	return next
}
