package providertest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"example.com/watchbill/providers"
)

// Loss is a way in which a step's write is cut short.
type Loss string

// The losses. After a crash the provider is opened anew and the run is as it was last saved.
const (
	RequestLost Loss = "request lost"
	AnswerLost  Loss = "answer lost"
	CrashBefore Loss = "crash before sending"
	CrashAfter  Loss = "crash after sending"
)

// Losses lists every loss.
var Losses = []Loss{RequestLost, AnswerLost, CrashBefore, CrashAfter}

// Arrives reports whether the write reaches the upstream.
func (l Loss) Arrives() bool { return l != RequestLost && l != CrashBefore }

// IsCrash reports whether Watchbill dies at the write.
func (l Loss) IsCrash() bool { return l == CrashBefore || l == CrashAfter }

// Send makes a write that suffers the loss, if there is one. The status is the upstream's, or 0 if it gave none.
func (l Loss) Send(next http.RoundTripper, request *http.Request) (_ *http.Response, status int, _ error) {
	if !l.Arrives() {
		reportConnected(request)
		return nil, 0, errCut
	}
	response, err := next.RoundTrip(request)
	if err != nil {
		return nil, 0, err
	}
	// A digest challenge is not yet the write.
	if l == "" || response.StatusCode == http.StatusUnauthorized {
		return response, response.StatusCode, nil
	}
	_, _ = io.Copy(io.Discard, response.Body)
	_ = response.Body.Close()
	return nil, response.StatusCode, errCut
}

// Cut loses the first write of the plan's step with that index.
type Cut struct {
	Step int
	Loss Loss
}

func (c Cut) String() string { return fmt.Sprintf("%s at step %d", c.Loss, c.Step+1) }

var errCut = errors.New("connection reset by peer")

// traffic sits in the provider's transport, under the read-only guard.
type traffic struct {
	mu        sync.Mutex
	writes    []string
	reads     int
	failReads func(n int) bool
	failed    int
}

// caller marks the context of a call that the test makes, to tell its requests from the watcher's.
type caller struct{}

// callContext is the context for a call on behalf of op, or of a form or panel if op is nil.
func (c *Conn) callContext(op *Operation) context.Context {
	return context.WithValue(c.T.Context(), caller{}, op)
}

// Writes lists, as "METHOD /path", the writes that forms, plans, panels and operations
// have made. The watcher's upkeep is left out.
func (c *Conn) Writes() []string {
	c.traffic.mu.Lock()
	defer c.traffic.mu.Unlock()
	return append([]string(nil), c.traffic.writes...)
}

// RoundTripper is a function as a transport.
type RoundTripper func(*http.Request) (*http.Response, error)

func (f RoundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func (t *traffic) wrap(next http.RoundTripper) http.RoundTripper {
	return RoundTripper(func(request *http.Request) (*http.Response, error) {
		op, asked := request.Context().Value(caller{}).(*Operation)
		writes := providers.IsWrite(request)
		switch {
		case !asked && !writes && t.failsRead():
			return &http.Response{
				StatusCode: http.StatusInternalServerError, Status: "500 Internal Server Error", Request: request,
				Header: http.Header{"Content-Type": {"text/html"}}, Body: io.NopCloser(strings.NewReader("<html>Oops</html>")),
			}, nil
		case op != nil && op.hasCrashed():
			return nil, errCut
		case asked && writes:
			return t.write(next, request, op)
		}
		return next.RoundTrip(request)
	})
}

func (t *traffic) write(next http.RoundTripper, request *http.Request, op *Operation) (*http.Response, error) {
	loss := op.takeLoss()
	if loss.Arrives() {
		t.mu.Lock()
		t.writes = append(t.writes, request.Method+" "+request.URL.Path)
		t.mu.Unlock()
	}
	response, _, err := loss.Send(next, request)
	if loss != "" && err == nil {
		op.restoreLoss(loss)
	}
	return response, err
}

func (t *traffic) failsRead() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reads++
	fails := t.failReads != nil && t.failReads(t.reads-1)
	if fails {
		t.failed++
	}
	return fails
}

// failReadsWhen fails those of the watcher's reads, counted from now, for which fails is true.
func (t *traffic) failReadsWhen(fails func(n int) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reads, t.failed = 0, 0
	t.failReads = fails
}

func (t *traffic) counts() (reads, failed int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.reads, t.failed
}
