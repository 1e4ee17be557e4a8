package sim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"time"
)

// Write is a request that could change something, as it was received.
type Write struct {
	Method   string
	URL      string
	Body     []byte
	Operator string
	// Status is what the simulator answered.
	Status int `json:"-"`
}

func (w Write) changes() bool {
	return w.Method != http.MethodGet && !strings.HasSuffix(w.URL, "/clusters/validate")
}

// entry is one line of the state file. The state is a function of the entries and their times, so the file
// grows with what was done and not with the size of the fleet, and a restart replays it.
type entry struct {
	At       time.Time
	Pace     time.Duration
	Write    *Write          `json:",omitempty"`
	Seed     *seeding        `json:",omitempty"`
	Break    *breakage       `json:",omitempty"`
	Tag      *tagging        `json:",omitempty"`
	Engine   json.RawMessage `json:",omitempty"`
	FailNext string          `json:",omitempty"`
	Finish   bool            `json:",omitempty"`
	// Slow stretches a write's work, so that a fresh demo has something under way to look at.
	Slow bool `json:"-"`

	answer *httptest.ResponseRecorder
}

// commit stores an entry and then applies it, so that nothing is answered which a restart would forget.
func (s *Server) commit(e entry) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	e.At, e.Pace = clock(), s.options.Pace
	if e.Slow {
		e.Pace = 10 * time.Minute
	}
	if s.journal != nil {
		if err := json.NewEncoder(s.journal).Encode(e); err != nil {
			return err
		}
	}
	return s.apply(e)
}

func (s *Server) apply(e entry) error {
	s.pace = e.Pace
	s.advance(e.At, e.Finish)
	s.nextFailure = cmp.Or(e.FailNext, s.nextFailure)
	switch {
	case e.Write != nil:
		got := cmp.Or(e.answer, httptest.NewRecorder())
		s.dispatch(*e.Write, got)
		e.Write.Status = got.Code
		s.writes = append(s.writes, *e.Write)
	case e.Seed != nil:
		s.seed(*e.Seed)
	case e.Break != nil:
		return s.breakInstance(*e.Break)
	case e.Tag != nil:
		return s.setTags(*e.Tag)
	case e.Engine != nil:
		return s.catalog.put(e.Engine)
	}
	return nil
}

func (s *Server) openJournal() error {
	if s.options.StateFile == "" {
		return nil
	}
	file, err := os.OpenFile(s.options.StateFile, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	if err := s.replay(file); err != nil {
		return errors.Join(err, file.Close())
	}
	s.journal = file
	return nil
}

func (s *Server) replay(file *os.File) error {
	stored, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	// A line cut short by a crash was never applied.
	stored = stored[:bytes.LastIndexByte(stored, '\n')+1]
	for line := range bytes.Lines(stored) {
		var e entry
		if err := json.Unmarshal(line, &e); err != nil {
			return err
		}
		_ = s.apply(e) // An entry that was refused the first time is refused again.
	}
	return file.Truncate(int64(len(stored)))
}

// Close releases the state file.
func (s *Server) Close() error {
	if s.journal == nil {
		return nil
	}
	return s.journal.Close()
}
