package sim

import (
	"net/http"
	"strings"
)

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
