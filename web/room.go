package web

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/pubsub"
	"example.com/watchbill/internal/platform/reconcile"
	"example.com/watchbill/views"
)

const (
	renderGap  = 250 * time.Millisecond
	retryAfter = 2 * time.Second
)

// room renders one view once for all who share its scope.
type room struct {
	subject
	hub     *hub
	stop    context.CancelFunc
	dirty   chan struct{}
	viewers map[*viewer]struct{} // guarded by the hub's lock
	latest  atomic.Pointer[edition]
	// watch is nil while the view is being drawn, as what it will show is not yet known.
	watch atomic.Pointer[pubsub.Dependencies]
}

// edition is one state of a view.
type edition struct {
	number    int
	fragments []views.Fragment
	// problem says why the view could not be drawn.
	problem string
	// changes brings the edition before this one up to date; whole brings any.
	changes, whole func() *websocket.PreparedMessage
}

func (r *room) hear(event pubsub.Event) {
	if len(r.dirty) == 0 && r.view.DependsOn(r.request, event) && !r.watch.Load().AreUnaffectedBy(event) {
		reconcile.Signal(r.dirty)
	}
}

func (r *room) run(ctx context.Context) {
	// Opening a page does not count as a change, so the first one after it is also sent at once.
	retry := r.refresh(ctx)
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.dirty:
		case <-retry:
		}
		rested := time.After(renderGap)
		retry = r.refresh(ctx)
		select {
		case <-ctx.Done():
			return
		case <-rested:
		}
	}
}

// refresh draws the view and wakes its viewers if it differs. After a failure it says when to try again.
func (r *room) refresh(ctx context.Context) (retry <-chan time.Time) {
	fragments, err := r.render(ctx)
	if ctx.Err() != nil {
		return nil
	}
	previous := r.latest.Load()
	isFirst := previous == nil
	if isFirst {
		previous = &edition{}
	}
	next := &edition{number: previous.number + 1, fragments: fragments}
	if err != nil {
		problem := handlers.ProblemOf(err)
		next.problem = problem.Detail
		if problem.Code == apperr.Internal || problem.Code == apperr.Unavailable {
			retry = time.After(retryAfter)
			if previous.problem == "" {
				r.hub.log.ErrorContext(ctx, "live view failed", "view", r.request.Address, "error", err)
			}
		}
	}
	changed := differing(previous.fragments, fragments)
	if len(changed) == 0 && next.problem == previous.problem && !isFirst {
		return retry
	}
	next.changes, next.whole = r.prepare(changed, next.problem), r.prepare(differing(nil, fragments), next.problem)
	r.latest.Store(next)
	r.hub.wake(r)
	return retry
}

func (r *room) render(ctx context.Context) (fragments []views.Fragment, err error) {
	defer recoverInto(&err)
	r.hub.renders <- struct{}{}
	defer func() { <-r.hub.renders }()
	r.watch.Store(nil)
	page, err := r.view.View(ctx, r.request)
	if err != nil {
		return nil, err
	}
	r.watch.Store(page.Watch)
	return views.Fragments(ctx, page.Body)
}

func (r *room) prepare(html []string, problem string) func() *websocket.PreparedMessage {
	return sync.OnceValue(func() *websocket.PreparedMessage {
		return prepared(message{Type: "fragments", View: r.request.Address, HTML: html, Problem: problem})
	})
}

// differing returns the smallest elements that turn the old fragments into the new.
func differing(old, fresh []views.Fragment) (html []string) {
	for i, fragment := range fresh {
		if i >= len(old) || old[i].ID() != fragment.ID() {
			i = slices.IndexFunc(old, func(other views.Fragment) bool { return other.ID() == fragment.ID() })
		}
		if i < 0 || old[i].Shell != fragment.Shell {
			html = append(html, fragment.HTML)
		} else {
			html = append(html, differing(old[i].Parts, fragment.Parts)...)
		}
	}
	return html
}
