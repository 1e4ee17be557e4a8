// Package sim simulates the API of the made-up Example Cloud.
package sim

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/faults"
)

// Token is the bearer token that the simulator accepts.
const Token = "simulated-example-token"

// Cluster is the simulator's own record. It shares no type with the adapter.
type Cluster struct {
	ID          string    `json:"id"`
	Name        string    `json:"name"`
	Nodes       int       `json:"nodes"`
	Ready       int       `json:"ready"`
	Revision    int       `json:"revision"`
	LastRequest string    `json:"lastRequest"`
	ReadyAt     time.Time `json:"readyAt"`
}

// Server is the simulator.
type Server struct {
	faults.Injector

	options providers.SimOptions
	routes  *http.ServeMux

	mu       sync.Mutex
	clusters []Cluster
}

// Start resumes from the state file, or else gives the teams their clusters.
func Start(options providers.SimOptions) (providers.Simulator, error) {
	s := &Server{options: options, routes: http.NewServeMux(), clusters: []Cluster{}}
	s.routes.HandleFunc("GET /clusters", s.list)
	s.routes.HandleFunc("GET /clusters/{id}", s.withCluster(describe))
	s.routes.HandleFunc("POST /clusters/{id}/resize", s.withCluster(s.resize))

	resumed, err := options.LoadState(&s.clusters)
	if resumed || err != nil || len(options.Teams) == 0 {
		return s, err
	}
	for i := range options.Clusters {
		team := options.Teams[i%len(options.Teams)]
		s.clusters = append(s.clusters, Cluster{
			ID:    fmt.Sprintf("c%d", i+1),
			Name:  fmt.Sprintf("%s-%d", team, i+1),
			Nodes: 3,
			Ready: 3,
		})
	}
	return s, nil
}

// Settings gives the config of a connection to the simulator, and writes the token's file.
func (s *Server) Settings(url, dir string) (map[string]any, error) {
	file, err := filepath.Abs(filepath.Join(dir, "example-token"))
	if err != nil {
		return nil, err
	}
	settings := map[string]any{"url": url, "token": map[string]any{"file": file}}
	return settings, os.WriteFile(file, []byte(Token), 0o600)
}

// Rules gives a team the clusters that are named after it.
func (s *Server) Rules(team string) (owns, creates []fleet.Rule) {
	return []fleet.Rule{{Name: team + "-*"}}, nil
}

// Close does nothing, since the simulator works only while it answers.
func (s *Server) Close() error { return nil }

// Edit calls change for each cluster, behind the API's back.
func (s *Server) Edit(change func(*Cluster)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range s.clusters {
		change(&s.clusters[i])
	}
}
