package conformance

import (
	"context"
	"net/http"
	"runtime"
	"slices"
	"sync"

	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	pt "example.com/watchbill/providers/providertest"
)

// writeRecorder sits in the provider's transport, under the read-only guard.
// It records the writes of plans and operations, and cuts them.
type writeRecorder struct {
	// run reads the operation's run from the store.
	run func() ops.Run

	mu       sync.Mutex
	cuts     []pt.Cut
	writes   []string
	accepted map[int]int // by step
	crashed  bool
}

type recordedKey struct{}

// recorded marks the calls whose writes are recorded, to tell them from the watcher's upkeep.
func recorded(ctx context.Context) context.Context {
	return context.WithValue(ctx, recordedKey{}, true)
}

func (w *writeRecorder) wrap(next http.RoundTripper) http.RoundTripper {
	return pt.RoundTripper(func(request *http.Request) (*http.Response, error) {
		if request.Context().Value(recordedKey{}) == nil || !providers.IsWrite(request) {
			return next.RoundTrip(request)
		}
		return w.write(next, request, w.run().Step)
	})
}

func (w *writeRecorder) write(next http.RoundTripper, request *http.Request, step int) (*http.Response, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var loss pt.Loss
	due := slices.IndexFunc(w.cuts, func(cut pt.Cut) bool { return cut.Step == step })
	if due >= 0 {
		loss = w.cuts[due].Loss
	}
	response, status, err := loss.Send(next, request)
	if status != 0 {
		w.writes = append(w.writes, request.Method+" "+request.URL.Path)
	}
	if status/100 == 2 {
		w.accepted[step]++
	}
	if due < 0 || err == nil {
		return response, err
	}
	w.cuts = slices.Delete(w.cuts, due, due+1)
	if loss.IsCrash() {
		// The worker dies where it stands, so nothing that it has learned is saved.
		w.crashed = true
		runtime.Goexit()
	}
	return nil, err
}

func (w *writeRecorder) cut(cuts []pt.Cut) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cuts = slices.Clone(cuts)
}

func (w *writeRecorder) hasCutsLeft() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.cuts) > 0
}

// takeCrash reports a crash once.
func (w *writeRecorder) takeCrash() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	crashed := w.crashed
	w.crashed = false
	return crashed
}

// sent lists the writes that reached the upstream.
func (w *writeRecorder) sent() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.writes)
}

func (w *writeRecorder) acceptedAt(step int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.accepted[step]
}
