// Package watch keeps the mirror current from several kinds of object at once. It
// retries each watch, reports their health as one, and starts them all again
// when the server comes to offer another version or other namespaces.
package watch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"example.com/watchbill/internal/platform/reconcile"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/kube/connection"
)

const (
	heartbeat = 15 * time.Second
	// LongestRetry is the longest wait after a failure.
	LongestRetry = 15 * time.Second
)

var errNotListed = errors.New("not listed yet")

// Watcher runs the feeds of one discovered API.
type Watcher struct {
	Conn *connection.Conn
	API  connection.API
	Sink providers.Sink

	// feeding ends when the watcher does.
	feeding context.Context
	// ready is closed once all feeds are known, so that the first one listed does not pass for all.
	ready   chan struct{}
	running sync.WaitGroup

	mu sync.Mutex
	// problems has an entry for each source that is not current.
	problems map[string]error
}

// Run watches until ctx ends. After each discovery it calls setUp, which adds the feeds.
func Run(ctx context.Context, conn *connection.Conn, sink providers.Sink, setUp func(*Watcher)) {
	ctx = providers.Watching(ctx)
	delays := newBackoff()
	for ctx.Err() == nil {
		if found, err := conn.Rediscover(ctx); err == nil {
			delays.Reset()
			w := &Watcher{Conn: conn, API: found, Sink: sink, ready: make(chan struct{}), problems: map[string]error{}}
			w.run(ctx, setUp)
		} else if ctx.Err() == nil {
			sink.Report(conn.Product.Title, err)
		}
		reconcile.Sleep(ctx, delays.NextBackOff(), nil)
	}
}

// run returns when ctx ends, or when the server has come to offer something else.
func (w *Watcher) run(ctx context.Context, setUp func(*Watcher)) {
	feeding, stop := context.WithCancel(ctx)
	defer w.running.Wait()
	defer stop()
	w.feeding = feeding
	setUp(w)
	close(w.ready)
	for reconcile.Sleep(ctx, heartbeat, nil) {
		// A quiet watch and a dead one look alike, so the server is asked.
		now, err := w.Conn.Rediscover(ctx)
		if err == nil && (now.Version != w.API.Version || !slices.Equal(now.Namespaces, w.API.Namespaces)) {
			w.Conn.ForgetSchemas()
			w.Conn.Log.Info("the served API has changed", "version", now.Version)
			return
		}
		w.Report(ctx, "server", err)
	}
}

// Go runs a task beside the feeds, until its context ends. Call it from setUp, from a feed or from another task.
func (w *Watcher) Go(task func(context.Context)) {
	w.running.Go(func() {
		<-w.ready
		task(w.feeding)
	})
}

// FeedOf is the namespace under which another is watched: itself, or "" for all.
func (w *Watcher) FeedOf(namespace string) string {
	if w.API.Namespaces[0] == "" {
		return ""
	}
	return namespace
}

// Report notes a source's problem, or with nil that it has none. The sink hears of the
// first problem, or that all is current once every source has been listed.
func (w *Watcher) Report(ctx context.Context, source string, problem error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	if problem == nil {
		delete(w.problems, source)
	} else {
		w.problems[source] = problem
	}
	for _, source := range slices.Sorted(maps.Keys(w.problems)) {
		if err := w.problems[source]; !errors.Is(err, errNotListed) {
			w.Sink.Report(w.Conn.Product.Title, err)
			return
		}
	}
	if len(w.problems) == 0 {
		w.Sink.Report(w.Conn.Product.Title, nil)
	}
}

func newBackoff() *backoff.ExponentialBackOff {
	delays := backoff.NewExponentialBackOff()
	delays.MaxInterval = LongestRetry
	return delays
}
