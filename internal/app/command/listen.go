package command

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/watchbill/internal/model/pubsub"
)

const shutdownDeadline = 10 * time.Second

// heapFloor is never written, so it takes no memory itself. The live heap is so small that
// without it the collector runs every few pages, and takes a quarter of their time.
const heapFloor = 16 << 20

// serve answers on the listener and does the background work until ctx ends, then lets what is under way finish.
func (a *app) serve(ctx context.Context, listener net.Listener, started func(context.Context) error) error {
	defer runtime.KeepAlive(make([]byte, heapFloor))
	defer a.store.Subscribe(func(events []pubsub.Event) { a.server.Publish(events...) })()
	server := &http.Server{
		Handler: a.server, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 64 << 10, ErrorLog: slog.NewLogLogger(a.log.Handler(), slog.LevelDebug),
	}
	stopped := context.WithoutCancel(ctx)
	group, ctx := errgroup.WithContext(ctx)
	for _, run := range a.background {
		group.Go(func() error { run(ctx); return nil })
	}
	group.Go(func() error { return server.Serve(listener) })
	group.Go(func() error { return started(ctx) })
	group.Go(func() error {
		<-ctx.Done()
		a.server.Close()
		grace, cancel := context.WithTimeout(stopped, shutdownDeadline)
		defer cancel()
		return server.Shutdown(grace)
	})
	if err := group.Wait(); !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, context.Canceled) {
		return err
	}
	return a.store.NoticeRestore(stopped)
}
