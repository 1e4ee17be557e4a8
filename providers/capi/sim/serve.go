package sim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// status is Kubernetes' form of a refusal.
type status struct {
	Kind       string `json:"kind"`
	APIVersion string `json:"apiVersion"`
	Status     string `json:"status"`
	Code       int    `json:"code"`
	Reason     string `json:"reason"`
	Message    string `json:"message"`
	Details    struct {
		Name   string  `json:"name,omitempty"`
		Causes []cause `json:"causes,omitempty"`
	} `json:"details"`
}

type cause struct {
	Reason  string `json:"reason"`
	Field   string `json:"field"`
	Message string `json:"message"`
}

func (s *status) Error() string { return s.Message }

func refuse(code int, reason, format string, args ...any) *status {
	return &status{Kind: "Status", APIVersion: "v1", Status: "Failure", Code: code, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func badRequest(format string, args ...any) error {
	return refuse(http.StatusBadRequest, "BadRequest", format, args...)
}

var errNotServed = refuse(http.StatusNotFound, "NotFound", "the server could not find the requested resource")

// call is a request for objects of one kind.
type call struct {
	*http.Request
	w                            http.ResponseWriter
	kind                         *kind
	namespace, name, subresource string
}

func (c call) refuse(code int, reason, problem string) *status {
	refusal := refuse(code, reason, "%s.%s %q %s", c.kind.plural, c.kind.group, c.name, problem)
	refusal.Details.Name = c.name
	return refusal
}

func (s *simulator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	answer, err := s.route(w, r)
	if err != nil {
		refusal, ok := errors.AsType[*status](err)
		if !ok {
			refusal = refuse(http.StatusInternalServerError, "InternalError", "%v", err)
		}
		w.WriteHeader(refusal.Code)
		answer = encode(refusal)
	} else if r.Method == http.MethodPost {
		w.WriteHeader(http.StatusCreated)
	}
	_, _ = w.Write(answer) // The caller may have gone.
}

func (s *simulator) route(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	path := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	switch {
	case path[0] != "apis" || len(path) < 2:
		return nil, errNotServed
	case len(path) <= 3:
		return discover(path[1:])
	}
	c, rest := call{Request: r, w: w}, path[3:]
	if len(rest) >= 3 && rest[0] == "namespaces" {
		c.namespace, rest = rest[1], rest[2:]
	}
	rest = append(rest, "", "")
	i := slices.IndexFunc(kinds, func(k *kind) bool { return k.group == path[1] && k.version == path[2] && k.plural == rest[0] })
	if i < 0 {
		return nil, errNotServed
	}
	c.kind, c.name, c.subresource = kinds[i], rest[1], rest[2]
	switch {
	case c.subresource != "" && (c.subresource != "status" || c.kind != machines):
		return nil, errNotServed
	case r.Method != http.MethodGet:
		return s.write(c)
	case c.name != "":
		s.mu.RLock()
		defer s.mu.RUnlock()
		return s.get(c)
	case r.FormValue("watch") == "true" || r.FormValue("watch") == "1":
		return nil, s.watch(c)
	}
	return s.list(c)
}

// discover describes a group, or one version of it.
func discover(path []string) ([]byte, error) {
	var served *kind
	var resources []fields
	for _, k := range kinds {
		if k.group == path[0] && (len(path) == 1 || k.version == path[1]) {
			served, resources = k, append(resources, fields{"name": k.plural, "kind": k.name, "namespaced": true})
		}
	}
	if served == nil {
		return nil, errNotServed
	}
	if len(path) == 2 {
		return encode(fields{"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": served.apiVersion(), "resources": resources}), nil
	}
	version := fields{"groupVersion": served.apiVersion(), "version": served.version}
	return encode(fields{"kind": "APIGroup", "apiVersion": "v1", "name": served.group, "versions": []fields{version}, "preferredVersion": version}), nil
}

func (s *simulator) get(c call) ([]byte, error) {
	o, found := s.find(c.kind, c.namespace, c.name)
	if !found {
		return nil, c.refuse(http.StatusNotFound, "NotFound", "not found")
	}
	return encode(o), nil
}

// selection is what a list or watch asks for. Of label selectors it knows "key" and "key=value".
type selection struct {
	namespace string
	labels    labels
	present   []string
}

func (c call) selection() (selection, error) {
	chosen := selection{namespace: c.namespace, labels: labels{}}
	selector := c.FormValue("labelSelector")
	if strings.ContainsAny(selector, "!() ") || c.FormValue("fieldSelector") != "" {
		return chosen, badRequest("the simulator does not know this selector")
	}
	for term := range strings.SplitSeq(selector, ",") {
		if key, value, compares := strings.Cut(term, "="); compares {
			chosen.labels[key] = value
		}
		if key, _, _ := strings.Cut(term, "="); key != "" {
			chosen.present = append(chosen.present, key)
		}
	}
	return chosen, nil
}

func (s selection) holds(meta metadata) bool {
	return (s.namespace == "" || s.namespace == meta.Namespace) && !slices.ContainsFunc(s.present, func(key string) bool {
		value, has := meta.Labels[key]
		wanted, compares := s.labels[key]
		return !has || compares && value != wanted
	})
}

// list ends a page between clusters, so it may run a little over the limit. Later pages show the
// present rather than a snapshot, which a watch from the first page's version makes up for.
func (s *simulator) list(c call) ([]byte, error) {
	chosen, err := c.selection()
	if err != nil {
		return nil, err
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	limit, _ := strconv.Atoi(c.FormValue("limit"))
	version, from, continued := strings.Cut(c.FormValue("continue"), ":")
	if continued {
		if first, err := strconv.ParseUint(version, 10, 64); err != nil || c.FormValue("resourceVersion") != "" {
			return nil, badRequest("the continue token is not valid, or comes with a resource version")
		} else if s.hasForgotten(first) {
			return nil, refuse(http.StatusGone, "Expired", "the continue token is too old to give a consistent list")
		}
	}
	items, next := []object{}, ""
	add := func(objects []object) {
		items = append(items, slices.DeleteFunc(objects, func(o object) bool { return !chosen.holds(o.Metadata) })...)
	}
	if !continued {
		version, from = strconv.FormatUint(s.state.Version, 10), c.namespace
		for _, namespace := range slices.Sorted(maps.Keys(s.state.Classes)) {
			add(s.state.Classes[namespace].objects(c.kind))
		}
	}
	start, _ := s.search(from)
	for _, cluster := range s.clusters[start:] {
		only := chosen.labels["cluster.x-k8s.io/cluster-name"]
		if cmp.Or(c.namespace, cluster.Namespace) != cluster.Namespace || cmp.Or(only, cluster.Name) != cluster.Name {
			continue
		}
		if limit > 0 && len(items) >= limit {
			next = version + ":" + cluster.key()
			break
		}
		add(cluster.objects(c.kind))
	}
	return encode(fields{
		"apiVersion": c.kind.apiVersion(), "kind": c.kind.name + "List",
		"metadata": fields{"resourceVersion": version, "continue": next}, "items": items,
	}), nil
}

// hasForgotten reports whether the history does not reach from a version to the present.
func (s *simulator) hasForgotten(version uint64) bool {
	return version > s.state.Version || s.state.Version-version > uint64(len(s.history))
}

func (s *simulator) watch(c call) error {
	chosen, err := c.selection()
	if err != nil {
		return err
	}
	version, err := strconv.ParseUint(c.FormValue("resourceVersion"), 10, 64)
	if err != nil {
		return badRequest("the simulator watches only from a resourceVersion")
	}
	seconds, _ := strconv.Atoi(c.FormValue("timeoutSeconds"))
	timeout, bookmarks := time.After(time.Duration(cmp.Or(seconds, 1800))*time.Second), time.Tick(time.Minute)
	// A failed write ends the request's context, and with that the loop.
	send := func(eventType string, object json.RawMessage) {
		_, _ = fmt.Fprintf(c.w, "{\"type\":%q,\"object\":%s}\n", eventType, object)
	}
	bookmark := func() {
		if c.FormValue("allowWatchBookmarks") == "true" {
			send("BOOKMARK", encode(fields{"apiVersion": c.kind.apiVersion(), "kind": c.kind.name, "metadata": fields{"resourceVersion": fmt.Sprint(version)}}))
		}
	}
	for {
		s.mu.RLock()
		history, latest, news, expired := s.history, s.state.Version, s.news, s.hasForgotten(version)
		s.mu.RUnlock()
		if expired {
			send("ERROR", encode(refuse(http.StatusGone, "Expired", "too old resource version: %d (%d)", version, latest)))
			return nil
		}
		for _, e := range history[uint64(len(history))-(latest-version):] {
			if e.kind == c.kind && chosen.holds(e.meta) {
				send(e.eventType, e.object)
			}
		}
		version = latest
		_ = http.NewResponseController(c.w).Flush()
		select {
		case <-news:
		case <-bookmarks:
			bookmark()
		case <-timeout:
			bookmark()
			return nil
		case <-c.Context().Done():
			return nil
		case <-s.closed:
			return nil
		}
	}
}
