package poll_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"example.com/watchbill/providers"
	"example.com/watchbill/providers/poll"
)

// recorder is a sink that lists what happens, each event with its time on the test's fake clock.
type recorder struct {
	providers.Sink
	start time.Time

	mu     sync.Mutex
	events []string
}

func (r *recorder) add(event string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, fmt.Sprint(time.Since(r.start), " ", event))
}

func (r *recorder) Report(part string, err error) { r.add(fmt.Sprint(part, ": ", err)) }

func TestPolling(t *testing.T) {
	for name, tc := range map[string]struct {
		config   poll.Config
		pollTime time.Duration
		err      error
		// refreshes are asked for before the start, and late after five seconds.
		refreshes, late []string
		want            []string
	}{
		"each poll is reported, and the last is cut short": {
			pollTime: 6 * time.Second,
			want:     []string{"6s fleet: <nil>"},
		},
		"a failed poll waits as long as it was asked to": {
			err:  errors.New("throttled"),
			want: []string{"0s fleet: throttled", "15s fleet: throttled"},
		},
		"the queue has each key once and is bounded": {
			refreshes: []string{"a", "a", "b", "c", "d"},
			want:      []string{"0s fleet: <nil>", "0s [a b c]", "10s fleet: <nil>"},
		},
		"what is over the budget waits for the next pause": {
			config:    poll.Config{RefreshBudget: 2},
			refreshes: []string{"a", "b", "c"},
			want:      []string{"0s fleet: <nil>", "0s [a b]", "10s fleet: <nil>", "10s [c]"},
		},
		"batches keep their gap, which delays no poll": {
			config:    poll.Config{RefreshGap: 7 * time.Second},
			refreshes: []string{"a"},
			late:      []string{"b"},
			want:      []string{"0s fleet: <nil>", "0s [a]", "7s [b]", "10s fleet: <nil>"},
		},
		"a refresh can bring the poll forward": {
			late: []string{"new"},
			want: []string{"0s fleet: <nil>", "5s [new]", "5s fleet: <nil>", "15s fleet: <nil>"},
		},
		"a refresh waits for a slow poll": {
			pollTime: 8 * time.Second,
			late:     []string{"a"},
			want:     []string{"8s fleet: <nil>", "8s [a]"},
		},
		"a concurrent refresh does not": {
			config:   poll.Config{Concurrent: true},
			pollTime: 8 * time.Second,
			late:     []string{"a"},
			want:     []string{"5s [a]", "8s fleet: <nil>"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				tc.config.Part = "fleet"
				tc.config.Interval = 10 * time.Second
				tc.config.QueueSize = 3
				poller := poll.New(tc.config)
				ask := func(keys []string) {
					for _, key := range keys {
						poller.Refresh(key)
					}
				}
				ask(tc.refreshes)
				time.AfterFunc(5*time.Second, func() { ask(tc.late) })

				ctx, cancel := context.WithTimeout(t.Context(), 19*time.Second)
				defer cancel()
				sink := &recorder{start: time.Now()}
				poller.Run(ctx, sink, poll.Source{
					Poll: func(context.Context) error {
						time.Sleep(tc.pollTime)
						return tc.err
					},
					Refresh: func(_ context.Context, keys []string) bool {
						sink.add(fmt.Sprint(keys))
						return slices.Contains(keys, "new")
					},
					RetryAfter: func(error) time.Duration { return 15 * time.Second },
				})
				if !slices.Equal(sink.events, tc.want) {
					t.Errorf("got %q, want %q", sink.events, tc.want)
				}
			})
		})
	}
}
