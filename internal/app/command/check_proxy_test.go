package command

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/watchbill/providers"
	"example.com/watchbill/providers/jsondoc"
	pt "example.com/watchbill/providers/providertest"
	"example.com/watchbill/providers/sample"
)

// rewrite changes a simulator's successful answer to the path.
type rewrite func(path string, body any) (status int, changed any)

// proxy stands between check and a simulator.
type proxy struct {
	providers.Simulator
	setup         pt.Setup
	rewrite       atomic.Pointer[rewrite]
	reads, writes atomic.Int32
}

func newProxy(t *testing.T, provider string, clusters int) *proxy {
	vendor, err := findVendor(provider)
	check(t, err)
	simulator, err := vendor.Simulate(providers.SimOptions{Teams: []string{pt.Team, pt.Other}, Clusters: clusters, Pace: time.Hour})
	check(t, err)
	p := &proxy{Simulator: simulator}
	p.setup = pt.Simulated(t, vendor.Definition, p)
	return p
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet {
		p.reads.Add(1)
	} else {
		p.writes.Add(1)
	}
	change := p.rewrite.Load()
	if change == nil || r.URL.Query().Has("watch") {
		p.Simulator.ServeHTTP(w, r)
		return
	}
	answer := httptest.NewRecorder()
	p.Simulator.ServeHTTP(answer, r)
	status := answer.Code
	content := answer.Body.Bytes()
	var body any
	if status == http.StatusOK && jsondoc.Decode(content, &body) == nil {
		status, body = (*change)(r.URL.Path, body)
		content, _ = json.Marshal(body) // It came from JSON.
	}
	maps.Copy(w.Header(), answer.Header())
	w.Header().Del("Content-Length")
	w.WriteHeader(status)
	_, _ = w.Write(content)
}

func (p *proxy) open(t *testing.T) providers.Provider {
	provider, err := p.setup.Provider()
	check(t, err)
	return provider
}

// sample runs a new connection's sample through the rewrite, which may be nil.
func (p *proxy) sample(t *testing.T, change rewrite) []sample.Result {
	p.rewrite.Store(nil)
	if change != nil {
		p.rewrite.Store(&change)
	}
	return p.open(t).(providers.Sampler).Sample(t.Context())
}

// on applies a rewrite to the paths that end in the pattern.
func on(pattern string, change rewrite) rewrite {
	return func(requested string, body any) (int, any) {
		segments := strings.Split(requested, "/")
		end := segments[max(len(segments)-strings.Count(pattern, "/")-1, 0):]
		if matches, _ := path.Match(pattern, strings.Join(end, "/")); matches {
			return change(requested, body)
		}
		return http.StatusOK, body
	}
}

// setting sets a field, named as check names it, in each record. A nil value drops it.
func setting(field string, value any) rewrite {
	return func(_ string, body any) (int, any) {
		setEach(body, field, value)
		return http.StatusOK, body
	}
}

func setEach(body any, field string, value any) {
	list, rest, isInList := strings.Cut(field, "[].")
	if !isInList {
		jsondoc.Set(body.(object), value, jsondoc.Keys(field)...)
		return
	}
	for _, item := range jsondoc.Objects(body, list) {
		setEach(item, rest, value)
	}
}

// refusing answers with an error that each vendor's client can read.
func refusing(status int, message string) rewrite {
	return func(string, any) (int, any) {
		return status, object{"kind": "Status", "code": message, "message": message, "reason": message}
	}
}
