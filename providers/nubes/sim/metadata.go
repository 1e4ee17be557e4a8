package sim

import (
	"net/http"
	"strings"
)

// SizingPolicies are the invented node sizes that seeded clusters use.
var SizingPolicies = []string{"4cpu-8gb", "8cpu-16gb", "16cpu-32gb"}

var realms = []string{"msk-1", "msk-2"}

// guessedKeys are the keys of a parameter that no known client reads.
var guessedKeys = []string{"valueList", "regex", "minvalue", "maxvalue", "minlength", "maxlength", "func",
	"dependsOn", "isSensitive", "isModifiable", "sort", "descr", "man", "svcOperationCfsSubparamId"}

func (s *Server) getService(w http.ResponseWriter, r *http.Request) {
	service, ok := s.services[number(r.PathValue("id"))]
	if !ok {
		s.unknown(w)
		return
	}
	reply(w, http.StatusOK, object{"svc": service.svc})
}

func (s *Server) getDefinition(w http.ResponseWriter, r *http.Request) {
	for _, id := range s.precedence {
		for _, op := range s.services[id].operations {
			if text(op["svcOperationId"]) == r.PathValue("id") {
				reply(w, http.StatusOK, object{"svcOperation": project(r, s.shownDefinition(op, false))})
				return
			}
		}
	}
	s.unknown(w)
}

// shownDefinition is an operation's form, in general or for one draft.
func (s *Server) shownDefinition(operation object, draft bool) object {
	shown := clone(operation)
	for _, top := range paramsOf(shown) {
		if draft {
			top["paramValue"] = top["defaultValue"]
		}
		for _, p := range append(top.members(), top) {
			if draft && s.behaviour.DraftChoices && strings.HasSuffix(p.code(), "izingPolicy") {
				p["valueList"] = strings.Join(SizingPolicies, ",")
			}
			if s.behaviour.BareMetadata {
				for _, key := range guessedKeys {
					delete(p, key)
				}
			}
		}
	}
	return shown
}

func (s *Server) listRealms(w http.ResponseWriter, _ *http.Request) {
	if s.behaviour.RealmsAsText {
		reply(w, http.StatusOK, object{"results": strings.Join(realms, ",")})
		return
	}
	reply(w, http.StatusOK, object{"results": realms})
}
