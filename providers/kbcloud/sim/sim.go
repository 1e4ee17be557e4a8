// Package sim simulates the KubeBlocks Cloud REST API at the wire level, for the demo and for tests.
// It follows the vendor's API document and has never been compared with a real server.
package sim

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"sync"
	"time"

	"example.com/watchbill/providers/faults"
)

// Organization is the one organization that the simulator serves.
const Organization = "acme"

const (
	cloud          = "aws"
	defaultProject = "default"
	keyOwner       = "watchbill"
	// operatorHeader carries a request's author from ServeHTTP to its handler. A client's own value is overwritten.
	operatorHeader = "Simulator-Operator"
	maxBody        = 1 << 20
)

// Options shape a simulator. The zero value gives the built-in engines and work that ends at once.
type Options struct {
	// MetadataDir holds engine options, one JSON file each, to serve in place of the built-in ones.
	MetadataDir string
	// StateFile keeps the state across restarts. Without it, nothing is kept.
	StateFile string
	// Dialect makes every engine speak one dialect. Without it, each speaks the one it declares.
	Dialect Dialect
	// Release is the one to act as. Without it, that is the newest.
	Release Release
	// Pace is how long a task, a creation or a backup takes.
	Pace time.Duration
	// RefuseWhileBusy answers 409 to a second operation on a cluster, where the default is to queue it.
	RefuseWhileBusy bool
	// HideTemplates leaves instance templates out of answers, as servers of the fields dialect may.
	HideTemplates bool
}

// Server is a simulated installation with one organization.
type Server struct {
	faults.Injector

	options  Options
	nonce    string
	mux      *http.ServeMux
	patterns []string

	mu          sync.Mutex
	journal     *os.File
	now         time.Time
	pace        time.Duration
	timers      []timer
	lastID      int
	catalog     catalog
	projects    []string
	databases   []*database
	byName      map[string]*database
	tasks       []*task
	events      []event
	backups     []*backup
	nextFailure string
	writes      []Write
	requests    int
}

// New starts a simulator, from its state file if there is one.
func New(options Options) (*Server, error) {
	options.Release = cmp.Or(options.Release, Release23)
	s := &Server{
		options: options, nonce: rand.Text(), catalog: catalog{dialect: options.Dialect},
		projects: []string{defaultProject}, byName: map[string]*database{},
	}
	s.mux = s.routes()
	metadata, _ := fs.Sub(builtinEngines, "engines")
	if options.MetadataDir != "" {
		metadata = os.DirFS(options.MetadataDir)
	}
	if err := s.catalog.load(metadata); err != nil {
		return nil, fmt.Errorf("engine options in %s: %w", options.MetadataDir, err)
	}
	if err := s.openJournal(); err != nil {
		return nil, fmt.Errorf("simulator state %s: %w", options.StateFile, err)
	}
	return s, nil
}

// ServeHTTP authenticates a request before anything else, then answers it unless an injected fault intervenes.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		answer(w, 0, nil, invalid("reading the request: %v", err))
		return
	}
	if !s.authenticate(w, r) {
		return
	}
	s.countRequest()
	serve := func(w http.ResponseWriter, r *http.Request) {
		got := s.perform(Write{Method: r.Method, URL: r.URL.RequestURI(), Body: body, Operator: keyOwner})
		maps.Copy(w.Header(), got.Header())
		w.WriteHeader(got.Code)
		_, _ = got.Body.WriteTo(w) // A client that went away needs no answer.
	}
	s.WithFaults(http.HandlerFunc(serve), writeFault).ServeHTTP(w, r)
}

func (s *Server) countRequest() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
}

func writeFault(w http.ResponseWriter, _ *http.Request, fault faults.Fault) {
	if fault.Status == http.StatusTooManyRequests {
		w.Header().Set("X-Ratelimit-Reset", strconv.Itoa(int(fault.RetryAfter.Seconds())))
	}
	answer(w, 0, nil, refuse(fault.Status, "%s", cmp.Or(fault.Message, "simulated fault")))
}

// perform answers into a buffer, so that a slow client never holds the lock.
func (s *Server) perform(request Write) *httptest.ResponseRecorder {
	got := httptest.NewRecorder()
	if request.changes() {
		if err := s.commit(entry{Write: &request, answer: got}); err != nil {
			answer(got, 0, nil, err)
		}
		return got
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.advance(clock(), false)
	s.dispatch(request, got)
	return got
}

func (s *Server) dispatch(request Write, w http.ResponseWriter) {
	r, err := http.NewRequest(request.Method, request.URL, bytes.NewReader(request.Body)) //nolint:noctx // It is never sent.
	if err != nil {
		answer(w, 0, nil, invalid("%v", err))
		return
	}
	r.Header.Set(operatorHeader, request.Operator)
	s.mux.ServeHTTP(w, r)
}

func (s *Server) nextID() string {
	s.lastID++
	return strconv.Itoa(100000 + s.lastID)
}

func clock() time.Time { return time.Now().UTC() }
