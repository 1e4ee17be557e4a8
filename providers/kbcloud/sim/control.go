package sim

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Fault is trouble on the wire for the requests that it matches.
type Fault struct {
	// Method and PathSuffix choose the requests; empty matches all.
	Method, PathSuffix string
	// Times limits how many requests it strikes; zero means all, until ClearFaults.
	Times int

	// Delay holds the request back.
	Delay time.Duration
	// Drop closes the connection without an answer.
	Drop bool
	// Status is answered in place of the real answer. A 429 asks for a wait of RetryAfter.
	Status     int
	RetryAfter time.Duration
	// AfterActing lets the request take effect first: the answer is lost, not the request.
	AfterActing bool
}

func (f Fault) strike(w http.ResponseWriter) bool {
	if f.Drop {
		panic(http.ErrAbortHandler)
	}
	if f.Status == http.StatusTooManyRequests {
		w.Header().Set("X-Ratelimit-Reset", strconv.Itoa(int(f.RetryAfter.Seconds())))
	}
	if f.Status != 0 {
		answer(w, 0, nil, refuse(f.Status, "simulated fault"))
	}
	return f.Status != 0
}

// Inject switches a fault on.
func (s *Server) Inject(f Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, &f)
}

// ClearFaults switches all faults off.
func (s *Server) ClearFaults() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = nil
}

func (s *Server) faultFor(r *http.Request) Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	for i, f := range s.faults {
		if (f.Method == "" || f.Method == r.Method) && strings.HasSuffix(r.URL.Path, f.PathSuffix) {
			if f.Times--; f.Times == 0 {
				s.faults = slices.Delete(s.faults, i, i+1)
			}
			return *f
		}
	}
	return Fault{}
}

// Requests counts the authenticated requests so far.
func (s *Server) Requests() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

// Received lists the writes that reached the simulator with its API key, refused ones included and dry runs not.
func (s *Server) Received() []Write {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.writes), func(w Write) bool { return w.Operator != keyOwner })
}

// Finish ends everything in progress now, whatever the pace.
func (s *Server) Finish() error { return s.commit(entry{Finish: true}) }

// FailNext makes the next task, creation or backup fail with a message.
func (s *Server) FailNext(message string) error { return s.commit(entry{FailNext: message}) }

// PutEngine adds an engine option, or replaces the one of the same name.
func (s *Server) PutEngine(option []byte) error { return s.commit(entry{Engine: option}) }

// Act sends a request as a person in the vendor's own console would. The path is relative to the organization.
func (s *Server) Act(person, method, path, body string) error {
	got := s.perform(Write{Method: method, URL: "/api/v1/organizations/" + Organization + path, Body: []byte(body), Operator: person})
	if got.Code >= http.StatusBadRequest {
		return fmt.Errorf("%s %s: %s", method, path, strings.TrimSpace(got.Body.String()))
	}
	return nil
}

type breakage struct {
	Database, Instance string
	DataLost           bool
}

// BreakInstance makes an instance fail; without a name, the database's last one that runs.
// A restart mends it, unless its data is lost: then only a rebuild does.
func (s *Server) BreakInstance(database, instance string, dataLost bool) error {
	return s.commit(entry{Break: &breakage{database, instance, dataLost}})
}

func (s *Server) breakInstance(b breakage) error {
	db := s.byName[b.Database]
	if db == nil {
		return notFound("cluster", b.Database)
	}
	for _, in := range slices.Backward(db.Components[0].instances) {
		if b.Instance == "" && in.phase == running {
			b.Instance = in.name
		}
	}
	_, in := db.instance(b.Instance)
	if in == nil {
		return notFound("instance", b.Instance)
	}
	in.phase, in.reason, in.message = failed, "CrashLoopBackOff", "The server process keeps exiting after it starts."
	if b.DataLost {
		in.reason, in.message = dataFault, "Replication stopped: a data page failed its checksum."
	}
	db.settle(s.now)
	return nil
}
