package faults

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"
)

// ErrorWriter answers with the fault's Status, in the vendor's own format.
type ErrorWriter func(http.ResponseWriter, *http.Request, Fault)

// Injector holds the faults that are switched on. A simulator embeds one, and the zero value is ready to use.
type Injector struct {
	mu     sync.Mutex
	faults []Fault
}

// Inject switches a fault on. Of several faults that match a request, the earliest applies.
func (in *Injector) Inject(f Fault) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.faults = append(in.faults, f)
}

// ClearFaults switches all faults off.
func (in *Injector) ClearFaults() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.faults = nil
}

// WithFaults puts the faults in front of next. It belongs after authentication, so that a challenge uses up no fault,
// and outside the simulator's lock, so that a Delay holds up no other request.
func (in *Injector) WithFaults(next http.Handler, writeError ErrorWriter) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fault, found := in.take(r)
		if !found {
			next.ServeHTTP(w, r)
			return
		}
		select {
		case <-time.After(fault.Delay):
			fault.serve(w, r, next, writeError)
		case <-r.Context().Done():
		}
	})
}

func (in *Injector) take(r *http.Request) (Fault, bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for i := range in.faults {
		fault := &in.faults[i]
		if !fault.matches(r) {
			continue
		}
		if fault.Skip > 0 {
			fault.Skip--
			continue
		}
		taken := *fault
		if fault.Times == 1 {
			in.faults = slices.Delete(in.faults, i, i+1)
		} else if fault.Times > 1 {
			fault.Times--
		}
		return taken, true
	}
	return Fault{}, false
}

func (f Fault) serve(w http.ResponseWriter, r *http.Request, next http.Handler, writeError ErrorWriter) {
	replacesAnswer := f.Drop || f.Status != 0
	if replacesAnswer && f.AfterActing {
		next.ServeHTTP(httptest.NewRecorder(), r)
	}
	switch {
	case f.Drop:
		panic(http.ErrAbortHandler)
	case f.Status != 0:
		writeError(w, r, f)
	case f.Rewrite != nil:
		answer := httptest.NewRecorder()
		next.ServeHTTP(answer, r)
		maps.Copy(w.Header(), answer.Header())
		w.Header().Del("Content-Length")
		w.WriteHeader(answer.Code)
		_, _ = w.Write(f.Rewrite(answer.Body.Bytes())) // A client that went away needs no answer.
	default:
		next.ServeHTTP(w, r)
	}
}
