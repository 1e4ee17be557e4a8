package ack_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/ack"
	"example.com/watchbill/providers/ack/sim"
	pt "example.com/watchbill/providers/providertest"
)

// wire stands between a connection and its simulator, in memory.
type wire struct {
	sim *sim.Server

	mu    sync.Mutex
	calls []time.Time
	// instead answers the calls for which it reports true.
	instead func(http.ResponseWriter, *http.Request) bool
}

func (w *wire) RoundTrip(r *http.Request) (*http.Response, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calls = append(w.calls, time.Now())
	answer := httptest.NewRecorder()
	if r = r.Clone(r.Context()); r.Body == nil {
		r.Body = http.NoBody
	}
	if w.instead == nil || !w.instead(answer, r) {
		w.sim.ServeHTTP(answer, r)
	}
	return answer.Result(), nil
}

// answer forgets the calls so far, and from now on answers those whose action or path has the text.
func (w *wire) answer(text string, with http.HandlerFunc) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calls, w.instead = nil, func(answer http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.Header.Get("x-acs-action")+" "+r.URL.Path, text) {
			return false
		}
		with(answer, r)
		return true
	}
}

func (w *wire) sent() []time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.calls
}

// inRealTime runs a test with the connection's real intervals and limits, on synctest's clock.
func inRealTime(t *testing.T, test func(t *testing.T, w world, between *wire)) {
	t.Parallel()
	s := setup(t, manual)
	between := &wire{sim: s.Upstream.(*sim.Server)}
	s.Tick, s.Patience = time.Second, time.Hour
	s.Definition.Open = func(options providers.Options) (providers.Provider, error) {
		options.Poll = 0
		options.BudgetScale = providers.BudgetScale{}
		options.Wrap = func(http.RoundTripper) http.RoundTripper { return between }
		return ack.Definition.Open(options)
	}
	synctest.Test(t, func(t *testing.T) { test(t, of(pt.Open(t, s)), between) })
}

func TestALargeAccountKeepsToTheBudgetAndIsNotWrittenTo(t *testing.T) {
	inRealTime(t, func(t *testing.T, w world, between *wire) {
		const budget = 1600
		for i := range 700 {
			w.sim.AddCluster(sim.ClusterSpec{Name: fmt.Sprint("more-", i)})
		}
		time.Sleep(100 * time.Second)
		asked := time.Now()
		if w.Form(w.ask("scale", "services", "")); time.Since(asked) > 0 {
			t.Errorf("a form waited %s behind the poll", time.Since(asked))
		}
		calls := between.sent()
		if len(calls) <= budget || len(w.sim.Writes()) > 0 {
			t.Fatalf("%d calls, with the writes %v", len(calls), w.sim.Writes())
		}
		for i := range calls[budget:] {
			if span := calls[i+budget].Sub(calls[i]); span < time.Minute {
				t.Fatalf("more than %d calls went within %s", budget, span)
			}
		}
	})
}

func TestAThrottledListingIsNotAskedForSoonerThanACKAllows(t *testing.T) {
	inRealTime(t, func(t *testing.T, _ world, between *wire) {
		between.answer("", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("x-acs-retry-after", "45000")
			w.WriteHeader(http.StatusTooManyRequests)
		})
		time.Sleep(100 * time.Second)
		if calls := between.sent(); len(calls) != 2 || calls[1].Sub(calls[0]) != 45*time.Second {
			t.Errorf("it called at %v", calls)
		}
	})
}

func TestAStrayAnswerDoesNotEndAFaultOrItsRepair(t *testing.T) {
	inRealTime(t, func(t *testing.T, w world, between *wire) {
		op := w.Start(w.Plan(approve(w.raise("gpu-inference", sim.InstanceFault)))).Until(says("Waiting for ACK"))
		between.answer("/api/v1/nodes/", http.NotFound)
		if progress := op.Advance(); progress.State != ops.StateRunning {
			t.Errorf("after a proxy's 404 the repair is %s: %s", progress.State, progress.Message)
		}
		between.answer("DescribeClusterDetail", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{}`) })
		if _, _, err := w.TryForm(w.create(`{}`)); err == nil {
			t.Error("a form was built on a stray answer")
		}
		for _, stray := range []string{`{}`, strings.Repeat(`{"nodepools":[`, 100) + strings.Repeat(`]}`, 100)} {
			between.answer("DescribeClusterNodePools", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, stray) })
			time.Sleep(time.Minute)
			if cluster := w.Find(home); len(cluster.Groups) != 4 || len(cluster.Faults) != 1 || !cluster.Unreachable {
				t.Errorf("%.30s left %d pools and %d faults", stray, len(cluster.Groups), len(cluster.Faults))
			}
		}
	})
}
