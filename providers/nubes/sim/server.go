// Package sim is a wire-level simulator of the Nubes cloud API. It serves any
// service definition, runs operations as staged jobs, and can be made to fail
// in the ways that the real API is known to.
package sim

import (
	"bytes"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/watchbill/providers"
	"example.com/watchbill/providers/faults"
)

// Token is the bearer token that the simulator accepts.
const Token = "simulated-nubes-token"

const (
	maxBody   = 1 << 20
	maxWrites = 10000
)

// Options configure a simulator. A job stays one Pace in the queue and one in each stage.
type Options struct {
	providers.SimOptions
	// Services are the definitions to serve; by default, flat Shturval and the broker.
	Services []Service
	// Now replaces the clock.
	Now func() time.Time
}

// Write is a request that could change something, as it arrived.
type Write struct{ Method, Path, Body string }

// Server is the simulator. It is safe for concurrent use.
type Server struct {
	faults.Injector

	routes  *http.ServeMux
	options Options
	now     func() time.Time

	mu         sync.Mutex
	services   map[int]Service
	precedence []int // service ids, latest definition first
	behaviour  Behaviour
	writes     []Write
	state      state
	byUID      map[string]*Instance
	active     map[string]*Operation // by instance
}

type state struct {
	Instances  []*Instance
	Operations map[string]*Operation
	Addresses  int // how many have been given out
}

// NewServer starts with the state in the state file, or else with a fleet for the teams.
func NewServer(o Options) (*Server, error) {
	s := &Server{
		routes: http.NewServeMux(), now: o.Now,
		services: map[int]Service{}, byUID: map[string]*Instance{}, active: map[string]*Operation{},
		state: state{Operations: map[string]*Operation{}},
	}
	if s.now == nil {
		s.now = time.Now
	}
	if o.Services == nil {
		o.Services = []Service{ShturvalFlat(), Broker()}
	}
	s.Define(defineService(ServiceVDC, "Виртуальный дата-центр", "vcVdc"), defineService(ServiceEdge, "Сетевой шлюз Edge", "vcNsxt"))
	s.Define(o.Services...)
	s.options = o
	s.route()
	restored, err := s.load()
	if restored || err != nil {
		return s, err
	}
	s.seed()
	return s, s.options.SaveState(s.state)
}

// Define adds services, or switches the schema of those already served.
func (s *Server) Define(services ...Service) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, service := range services {
		s.services[service.ID()] = service
		s.precedence = slices.Insert(s.precedence, 0, service.ID())
	}
}

// ServeHTTP answers one API call. Paths are relative to the API's base URL.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		refuse(w, http.StatusRequestEntityTooLarge, HTMLPage, "Request Entity Too Large")
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))

	if r.Method != http.MethodGet {
		s.record(Write{r.Method, r.URL.Path, string(body)})
	}
	switch {
	case s.blocks(r.UserAgent()):
		refuse(w, http.StatusForbidden, HTMLPage, "Access denied")
	case r.Header.Get("Authorization") != "Bearer "+Token:
		refuse(w, http.StatusUnauthorized, Gateway, "Требуется аутентификация")
	default:
		s.WithFaults(http.HandlerFunc(s.answer), writeFault).ServeHTTP(w, r)
	}
}

// blocks is the gateway's filter.
func (s *Server) blocks(agent string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.HasPrefix(agent, "Go-http-client") || s.behaviour.BrowsersOnly && !strings.HasPrefix(agent, "Mozilla/5.0")
}

func (s *Server) record(write Write) {
	s.mu.Lock()
	defer s.mu.Unlock()
	kept := s.writes[max(0, len(s.writes)-maxWrites):]
	s.writes = append(kept, write)
}

// answer saves the state before the client hears of it.
func (s *Server) answer(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := s.advance()
	buffered := httptest.NewRecorder()
	s.routes.ServeHTTP(buffered, r)
	if changed || r.Method != http.MethodGet {
		if err := s.options.SaveState(s.state); err != nil {
			slog.Error("Nubes simulator cannot save its state", "error", err)
		}
	}
	for name, values := range buffered.Header() {
		w.Header()[name] = values
	}
	w.WriteHeader(buffered.Code)
	_, _ = buffered.Body.WriteTo(w)
}

// Writes lists the latest requests other than GET, oldest first.
func (s *Server) Writes() []Write {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.writes)
}

// Instances returns a copy of every instance, deleted ones included.
func (s *Server) Instances() []Instance {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.advance()
	var all []Instance
	for _, in := range s.state.Instances {
		all = append(all, clone(*in))
	}
	return all
}

// Jobs returns a copy of each operation that a client ran, oldest first.
func (s *Server) Jobs() []Operation {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.advance()
	var jobs []Operation
	for _, op := range s.state.Operations {
		if op.Runs > 0 && !op.FollowUp {
			jobs = append(jobs, clone(*op))
		}
	}
	slices.SortFunc(jobs, func(a, b Operation) int { return a.Submitted.Compare(b.Submitted) })
	return jobs
}

// Edit changes an instance as somebody in the vendor's console would.
func (s *Server) Edit(uid string, change func(*Instance)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(s.byUID[uid])
}

func (s *Server) add(in *Instance) {
	s.state.Instances = append(s.state.Instances, in)
	s.byUID[in.UID] = in
}

func (s *Server) load() (bool, error) {
	restored, err := s.options.LoadState(&s.state)
	for _, in := range s.state.Instances {
		s.byUID[in.UID] = in
	}
	for _, op := range s.state.Operations {
		if op.Runs > 0 && op.Fate != IsRefused && op.Finished.IsZero() {
			s.active[op.Instance] = op
		}
	}
	return restored, err
}
