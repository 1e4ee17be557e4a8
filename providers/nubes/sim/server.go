// Package sim is a wire-level simulator of the Nubes cloud API. It serves any
// service definition, runs operations as staged jobs, and can be made to fail
// in the ways that the real API is known to.
package sim

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/watchbill/providers"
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
	routes  *http.ServeMux
	options Options
	now     func() time.Time

	mu         sync.Mutex
	services   map[int]Service
	precedence []int // service ids, latest definition first
	behaviour  Behaviour
	faults     []*Fault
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

func (s *Server) route() {
	instance := func(pattern string, h func(http.ResponseWriter, *http.Request, *Instance)) {
		s.routes.HandleFunc(pattern, withRecord(s, func() map[string]*Instance { return s.byUID }, h))
	}
	operation := func(pattern string, h func(http.ResponseWriter, *http.Request, *Operation)) {
		s.routes.HandleFunc(pattern, withRecord(s, func() map[string]*Operation { return s.state.Operations }, h))
	}
	s.routes.HandleFunc("GET /services/{id}", s.getService)
	s.routes.HandleFunc("GET /serviceOperation/{id}", s.getDefinition)
	s.routes.HandleFunc("GET /resourceRealms/available", s.listRealms)
	s.routes.HandleFunc("GET /instances", s.listInstances)
	s.routes.HandleFunc("POST /instances", s.createInstance)
	instance("GET /instances/{uid}", s.getInstance)
	instance("DELETE /instances/{uid}", s.deleteInstance)
	instance("GET /instances/{uid}/vault/{name}", s.getSecret)
	s.routes.HandleFunc("POST /instanceOperations", s.createOperation)
	operation("GET /instanceOperations/{uid}", s.getOperation)
	operation("POST /instanceOperations/{uid}/run", s.run)
	s.routes.HandleFunc("POST /instanceOperationCfsParams", s.setValue)
	s.routes.HandleFunc("GET /instanceOperationCfsParams", s.listValues)
	s.routes.HandleFunc("GET /instanceOperations", func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusInternalServerError, ServerFault, "operator does not exist: uuid = character varying")
	})
	// "default/{id}" and "{uid}/validate-cfs" overlap, which one pattern has to settle.
	validate := withRecord(s, func() map[string]*Operation { return s.state.Operations }, s.validate)
	s.routes.HandleFunc("GET /instanceOperations/{uid}/{id}", func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.PathValue("uid") == "default":
			s.getDefinition(w, r)
		case r.PathValue("id") == "validate-cfs":
			validate(w, r)
		default:
			http.NotFound(w, r)
		}
	})
}

func withRecord[T any](s *Server, records func() map[string]*T, h func(http.ResponseWriter, *http.Request, *T)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if record := records()[strings.ToLower(r.PathValue("uid"))]; record != nil {
			h(w, r, record)
			return
		}
		s.unknown(w)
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

	s.mu.Lock()
	defer s.mu.Unlock()
	if r.Method != http.MethodGet {
		s.writes = append(s.writes[max(0, len(s.writes)-maxWrites):], Write{r.Method, r.URL.Path, string(body)})
	}
	switch fault := s.takeFault(r); {
	case strings.HasPrefix(r.UserAgent(), "Go-http-client"):
		refuse(w, http.StatusForbidden, HTMLPage, "Access denied")
	case r.Header.Get("Authorization") != "Bearer "+Token:
		refuse(w, http.StatusUnauthorized, Gateway, "Требуется аутентификация")
	case fault != nil:
		fault.spoil(w, r, http.HandlerFunc(s.answer))
	default:
		s.answer(w, r)
	}
}

// answer saves the state before the client hears of it.
func (s *Server) answer(w http.ResponseWriter, r *http.Request) {
	changed := s.advance()
	held := httptest.NewRecorder()
	s.routes.ServeHTTP(held, r)
	if changed || r.Method != http.MethodGet {
		if err := s.options.SaveState(s.state); err != nil {
			slog.Error("Nubes simulator cannot save its state", "error", err)
		}
	}
	for name, values := range held.Header() {
		w.Header()[name] = values
	}
	w.WriteHeader(held.Code)
	_, _ = held.Body.WriteTo(w)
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

func (s *Server) unknown(w http.ResponseWriter) {
	if s.behaviour.UnknownIs500 {
		refuse(w, http.StatusInternalServerError, ServerFault, "query returned no rows")
		return
	}
	refuse(w, http.StatusNotFound, Validation, "Not Found")
}

func (s *Server) created(w http.ResponseWriter, uid string) {
	if s.behaviour.IDsInBody {
		reply(w, http.StatusCreated, uid)
		return
	}
	w.Header().Set("Location", "./"+uid)
	w.WriteHeader(http.StatusCreated)
}

func decodeBody(w http.ResponseWriter, r *http.Request, into any) bool {
	err := json.NewDecoder(r.Body).Decode(into)
	if err != nil {
		refuse(w, http.StatusBadRequest, Validation, err.Error())
	}
	return err == nil
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// project keeps the keys that the request's "fields" names, if it has any.
func project(r *http.Request, record object) object {
	fields := r.URL.Query().Get("fields")
	if fields == "" {
		return record
	}
	kept := object{}
	for key := range strings.SplitSeq(fields, ",") {
		if value, ok := record[key]; ok {
			kept[key] = value
		}
	}
	return kept
}

var moscow = time.FixedZone("MSK", 3*60*60)

// stamp writes a time as the vendor does, with no colon in the offset.
func stamp(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t.In(moscow).Format("2006-01-02T15:04:05.000-0700")
}

func escaped(message string) any {
	if message == "" {
		return nil
	}
	return html.EscapeString(message)
}

func newUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:])
	return formatUID(b[:])
}

func formatUID(b []byte) string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:16])
}
