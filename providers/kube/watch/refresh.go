package watch

import (
	"context"
	"sync"
	"time"

	"example.com/watchbill/internal/platform/reconcile"
	"example.com/watchbill/providers/kube"
)

const (
	// refreshInterval also gathers the burst of events that one change causes.
	refreshInterval = 500 * time.Millisecond
	refreshTimeout  = 30 * time.Second
)

// A Refresher has single objects of a feed read and mirrored again. That is for records
// that depend on other objects, or on the time. The zero value is ready to use.
type Refresher struct {
	// mirroring keeps a read from overwriting what the watch has brought since it began.
	mirroring sync.Mutex

	mu  sync.Mutex
	due map[string]time.Time
	// reading is the key of the object being read, until the watch overtakes that read.
	reading string
}

// At asks for the object with that key to be mirrored again at a time, unless the watch brings it sooner.
// It does nothing for the zero time.
func (r *Refresher) At(key string, at time.Time) {
	if at.IsZero() {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.due == nil {
		r.due = map[string]time.Time{}
	}
	if earlier, asked := r.due[key]; !asked || at.Before(earlier) {
		r.due[key] = at
	}
}

// Soon asks for the object to be mirrored again now.
func (r *Refresher) Soon(key string) { r.At(key, time.Now()) }

// watched mirrors an object that the watch has brought. A feed without a Refresher has nil.
func (r *Refresher) watched(meta kube.Metadata, mirror func()) {
	if r == nil {
		mirror()
		return
	}
	r.mirroring.Lock()
	defer r.mirroring.Unlock()
	key := kube.Key(meta.Namespace, meta.Name)
	r.mu.Lock()
	delete(r.due, key)
	if r.reading == key {
		r.reading = ""
	}
	r.mu.Unlock()
	mirror()
}

func (r *Refresher) dueNow() (keys []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	for key, at := range r.due {
		if !at.After(now) {
			keys = append(keys, key)
		}
	}
	return keys
}

// startReading reports false if the watch has brought the object meanwhile.
func (r *Refresher) startReading(key string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, asked := r.due[key]
	delete(r.due, key)
	r.reading = key
	return asked
}

func (r *Refresher) finishReading(key string, mirror func()) {
	r.mirroring.Lock()
	defer r.mirroring.Unlock()
	r.mu.Lock()
	overtaken := r.reading != key
	r.mu.Unlock()
	if !overtaken {
		mirror()
	}
}

func (f Feed[T]) runRefresher(ctx context.Context, w *Watcher) {
	for reconcile.Sleep(ctx, refreshInterval, nil) {
		for _, key := range f.Refresher.dueNow() {
			if f.Refresher.startReading(key) {
				f.refresh(ctx, w, key)
			}
		}
	}
}

func (f Feed[T]) refresh(ctx context.Context, w *Watcher, key string) {
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	namespace, name := kube.SplitKey(key)
	object := new(T)
	err := w.Conn.Client.Get(ctx, f.Resource.Named(namespace, name), object)
	switch {
	case kube.IsGone(err):
		// The watch removes it.
	case err != nil || (*object).Meta().Name != name:
		f.Refresher.At(key, time.Now().Add(LongestRetry))
	default:
		f.Refresher.finishReading(key, func() { w.Sink.Put(f.source(w.FeedOf(namespace)), f.take(object, false)...) })
	}
}
