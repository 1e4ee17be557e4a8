package sim

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Requests counts the authenticated requests so far.
func (s *Server) Requests() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

// Routes lists the calls that the simulator answers, as patterns of an http.ServeMux.
func (s *Server) Routes() []string { return slices.Clone(s.patterns) }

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
// A restart repairs it, unless its data is lost: then only a rebuild does.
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
	db.updateStatus(s.now)
	return nil
}
