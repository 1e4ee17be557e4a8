package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Add stores a running instance with the given parameters and returns its uid.
func (s *Server) Add(service int, name string, params map[string]any) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.addRunning(service, name, params).UID
}

// AddSite stores a vDC and its Edge gateway, which together take one cluster.
func (s *Server) AddSite(name string) (vdc, edge string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.addSite(name)
}

// AddExample stores a running instance of a service with plausible values, and
// the instances that those refer to. Values named in settings, by code, replace
// the plausible ones at any depth.
func (s *Server) AddExample(service int, name string, settings map[string]any) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.addExample(service, name, settings).UID
}

func (s *Server) addRunning(service int, name string, params object) *Instance {
	age := time.Duration(30+len(s.state.Instances)*17%300) * 24 * time.Hour
	in := &Instance{UID: seededUID(service, name, len(s.state.Instances)), Service: service, Name: name, Created: s.now().Add(-age)}
	s.add(in)
	if params == nil {
		params = object{}
	}
	s.bringUp(in, clone(params))
	return in
}

func (s *Server) addSite(name string) (vdc, edge string) {
	vdc = s.addRunning(ServiceVDC, name+"-vdc", nil).UID
	return vdc, s.addRunning(ServiceEdge, name+"-edge", object{"vdcUid": vdc, "needEnableAVI": true, "virtualServicesCount": 3}).UID
}

func (s *Server) addExample(service int, name string, settings object) *Instance {
	all := object{}
	if service == ServiceShturval && settings["vdcUid"] == nil {
		all["vdcUid"], all["nsxtUid"] = s.addSite(name)
	}
	maps.Copy(all, settings)
	return s.addRunning(service, name, s.examples(paramsOf(s.services[service].operation("create")), name, all))
}

func (s *Server) examples(params []param, name string, settings object) object {
	values := object{}
	for _, p := range params {
		if value, ok := settings[p.code()]; ok {
			values[p.code()] = value
		} else if value := s.example(p, name, settings); value != nil {
			values[p.code()] = value
		}
	}
	return values
}

func (s *Server) example(p param, name string, settings object) any {
	preset := text(p["defaultValue"])
	switch service := number(p["refSvcId"]); {
	case p.kind() == "array-map-fixed":
		return []any{s.examples(p.members(), name, settings)}
	case len(p.members()) > 0:
		return s.examples(p.members(), name, settings)
	case service > 0:
		uid := s.addRunning(service, fmt.Sprintf("%s-%s", name, p.code()), nil).UID
		if p.kind() == "array" {
			return []any{uid}
		}
		return uid
	case strings.HasSuffix(p.code(), "izingPolicy"):
		return SizingPolicies[0]
	case text(p["func"]) == "getAvailableResourceRealms":
		return realms[0]
	case strings.HasPrefix(p.code(), "accessIpList") || strings.HasSuffix(p.code(), "AccessList"):
		return []any{"198.51.100.0/24"}
	case preset == "" && !p.is("isRequired"):
		return nil
	}
	fallbacks := []string{cmp.Or(text(p["minvalue"]), "example-value"), "1", "false", "[]", "{}", newUID()}
	for _, candidate := range slices.Concat([]string{preset}, p.allowed(), fallbacks) {
		if value, err := p.decode(candidate); err == nil && candidate != "" {
			return value
		}
	}
	return nil
}
