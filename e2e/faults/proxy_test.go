package faults

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"example.com/watchbill/providers"
)

// write is a request that a provider accepted.
type write struct {
	provider, path, signature, answer string
	at                                time.Time
}

func (w write) String() string { return w.signature + " at " + w.at.Format(time.StampMilli) }

// proxy stands between Watchbill and one simulator. It keeps the provider's record, and injects the faults on the wire.
type proxy struct {
	providers.Simulator
	provider string
	skew     skew
	run      *run
}

// The faults. Those that only make sense for a write come last.
const (
	lostRequest  = "lost request"
	lostAnswer   = "lost answer"
	slow         = "slow answer"
	malformed    = "malformed answer"
	throttled    = "429"
	failsBefore  = "5xx before acting"
	failsAfter   = "5xx after acting"
	killedBefore = "kill before a write"
	killedAfter  = "kill after a write"
)

var (
	readFaults  = []string{lostRequest, lostAnswer, slow, malformed, throttled, failsBefore}
	writeFaults = append([]string{failsAfter, killedBefore, killedAfter, killedAfter}, readFaults...)
)

func isWrite(r *http.Request) bool {
	return r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") && !strings.HasSuffix(r.URL.Path, "/clusters/validate")
}

// pickFault draws what happens to a request, if anything. Most of a Nubes operation's many writes only fill in a draft.
func (p *proxy) pickFault(r *http.Request) string {
	chance, faults := 0.02, readFaults
	if isWrite(r) {
		chance, faults = 0.5, writeFaults
		if strings.HasSuffix(r.URL.Path, nubesValuePath) {
			chance = 0.03
		}
	}
	if !p.run.isInjecting.Load() || !p.run.wire.chance(chance) {
		return ""
	}
	fault := pick(p.run.wire, faults)
	if strings.HasPrefix(fault, "kill") && !p.run.app.mayKill() {
		fault = lostAnswer
	}
	p.run.count(fault)
	return fault
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w = p.skew.writer(w)
	if r.URL.Query().Get("watch") == "true" {
		p.watch(w, r)
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader((-p.skew).shift(body)))
	(-p.skew).shiftPeriod(r)
	fault := p.pickFault(r)
	switch fault {
	case killedBefore:
		p.run.app.kill()
		panic(http.ErrAbortHandler)
	case lostRequest:
		panic(http.ErrAbortHandler)
	case throttled:
		w.Header().Set("Retry-After", "1")
		w.Header().Set("X-Ratelimit-Reset", "1")
		http.Error(w, `{"code":429}`, http.StatusTooManyRequests)
		return
	case failsBefore:
		http.Error(w, "upstream connect error", http.StatusServiceUnavailable)
		return
	}

	got := httptest.NewRecorder()
	p.Simulator.ServeHTTP(got, r)
	if isWrite(r) && got.Code/100 == 2 {
		signed := signature(p.provider, r.Method, r.URL.Path, string(body))
		p.run.accepted(write{p.provider, r.URL.Path, signed, got.Body.String() + got.Header().Get("Location"), time.Now()})
	}
	answer := got.Body.Bytes()
	switch fault {
	case killedAfter:
		p.run.app.kill()
		panic(http.ErrAbortHandler)
	case lostAnswer:
		panic(http.ErrAbortHandler)
	case failsAfter:
		http.Error(w, "upstream timed out", http.StatusGatewayTimeout)
		return
	case slow:
		time.Sleep(4 * pace)
	case malformed:
		answer = pick(p.run.wire, [][]byte{answer[:len(answer)/2], []byte("<html>Sign in</html>"), []byte("{}"), nil})
		got.Header().Del("Content-Length")
	}
	got.Header().Del("Date")
	maps.Copy(w.Header(), got.Header())
	w.WriteHeader(got.Code)
	_, _ = w.Write(answer) // Watchbill may be gone.
}

// watch cuts each watch short, and under faults ends it as the API server does when its version has expired.
func (p *proxy) watch(w http.ResponseWriter, r *http.Request) {
	ctx, stop := context.WithTimeout(r.Context(), time.Duration(5+p.run.wire.below(150))*pace)
	defer stop()
	p.Simulator.ServeHTTP(w, r.WithContext(ctx))
	if ctx.Err() == nil || r.Context().Err() != nil || !p.run.isInjecting.Load() {
		return
	}
	p.run.count("expired watch")
	const expired = `{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Expired","code":410}`
	_, _ = io.WriteString(w, `{"type":"ERROR","object":`+expired+"}\n")
}
