package sim

import "net/http"

// Release is a release of the vendor's server.
type Release string

// The releases. Answers are held to the documents of 2.2 and 2.3. An older one is 2.2 without the calls that it lacks.
const (
	Release20 Release = "2.0"
	Release21 Release = "2.1"
	Release22 Release = "2.2"
	Release23 Release = "2.3"
)

func (s *Server) has(release Release) bool { return s.options.Release >= release }

// since wraps a call that older releases lack.
func (s *Server) since(release Release, handle handler) handler {
	if s.has(release) {
		return handle
	}
	return func(*call) (any, error) { return nil, refuse(http.StatusNotFound, "page not found") }
}
