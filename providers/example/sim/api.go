package sim

import (
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"example.com/watchbill/providers/faults"
)

// ServeHTTP authenticates a request, and answers it unless a fault intervenes.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+Token {
		writeError(w, http.StatusUnauthorized, "The token is wrong.")
		return
	}
	writeFault := func(w http.ResponseWriter, _ *http.Request, f faults.Fault) { writeError(w, f.Status, f.Message) }
	s.WithFaults(http.HandlerFunc(s.answer), writeFault).ServeHTTP(w, r)
}

// answer first finishes the resizes that are due, which saves running a goroutine.
func (s *Server) answer(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, c := range s.clusters {
		if !time.Now().Before(c.ReadyAt) {
			s.clusters[i].Ready = c.Nodes
		}
	}
	s.routes.ServeHTTP(w, r)
}

func (s *Server) list(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, map[string]any{"items": s.clusters})
}

func (s *Server) withCluster(handle func(http.ResponseWriter, *http.Request, *Cluster)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		i := slices.IndexFunc(s.clusters, func(c Cluster) bool { return c.ID == r.PathValue("id") })
		if i < 0 {
			writeError(w, http.StatusNotFound, "There is no such cluster.")
			return
		}
		handle(w, r, &s.clusters[i])
	}
}

func describe(w http.ResponseWriter, _ *http.Request, c *Cluster) { writeJSON(w, http.StatusOK, c) }

func (s *Server) resize(w http.ResponseWriter, r *http.Request, c *Cluster) {
	var body struct {
		Nodes, Revision int
		RequestID       string
	}
	err := json.NewDecoder(r.Body).Decode(&body)
	switch {
	case err != nil || body.Nodes < 1 || body.Nodes > 50 || body.RequestID == "":
		writeError(w, http.StatusBadRequest, "Give a requestId, and from 1 to 50 nodes.")
		return
	case body.RequestID == c.LastRequest:
		writeJSON(w, http.StatusAccepted, c)
		return
	case body.Revision != c.Revision:
		writeError(w, http.StatusConflict, "The revision is out of date.")
		return
	}
	c.Nodes = body.Nodes
	c.Revision++
	c.LastRequest = body.RequestID
	c.ReadyAt = time.Now().Add(s.options.Pace)
	if err := s.options.SaveState(s.clusters); err != nil {
		writeError(w, http.StatusInternalServerError, err.Error())
		return
	}
	writeJSON(w, http.StatusAccepted, c)
}

func writeError(w http.ResponseWriter, status int, message string) {
	writeJSON(w, status, map[string]any{"message": message})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // A client that went away needs no answer.
}
