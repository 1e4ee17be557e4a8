// Package classserver is a management cluster with one ClusterClass and one Cluster, whose variables a test chooses.
// It accepts every write without defaulting or storing it, so that a test sees exactly what was asked for.
package classserver

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"example.com/watchbill/providers"
	"example.com/watchbill/providers/jsondoc"
)

// The names of what it serves.
const (
	Class   = "oak"
	Cluster = "tug"
	Group   = "web"
)

type object = jsondoc.Object

// Server serves them in one namespace.
type Server struct {
	Kubeconfig string

	namespace string
	mu        sync.Mutex
	class     object
	cluster   object
	written   []byte
}

// Start serves until the test ends.
func Start(t testing.TB, namespace string) *Server {
	t.Helper()
	s := &Server{Kubeconfig: filepath.Join(t.TempDir(), "kubeconfig"), namespace: namespace}
	s.Define(nil)
	s.Store(nil, nil)
	listener := httptest.NewServer(s)
	t.Cleanup(listener.Close)
	const config = "{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}"
	if err := os.WriteFile(s.Kubeconfig, fmt.Appendf(nil, config, listener.URL), 0o600); err != nil {
		t.Fatal(err)
	}
	return s
}

// Define gives the class these spec.variables.
func (s *Server) Define(variables any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.class = object{
		"metadata": object{"name": Class, "namespace": s.namespace, "uid": Class},
		"spec":     object{"variables": variables, "workers": object{"machineDeployments": []any{object{"class": "general"}}}},
	}
}

// Manifest is a Cluster of the class with these lists of variables and of its one group's overrides.
func (s *Server) Manifest(name string, variables, overrides []any) object {
	group := object{"name": Group, "class": "general", "replicas": 1}
	if len(overrides) > 0 {
		group["variables"] = object{"overrides": overrides}
	}
	topology := object{"classRef": object{"name": Class}, "version": "v1.33.0", "workers": object{"machineDeployments": []any{group}}}
	if len(variables) > 0 {
		topology["variables"] = variables
	}
	return object{
		"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Cluster",
		"metadata": object{"name": name, "namespace": s.namespace}, "spec": object{"topology": topology},
	}
}

// Store replaces the Cluster that exists.
func (s *Server) Store(variables, overrides []any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cluster = s.Manifest(Cluster, variables, overrides)
	jsondoc.Put(s.cluster, Cluster, "metadata", "uid")
	s.written = providers.JSON(s.cluster)
}

// Written gives the variables and the overrides, by name, as the latest write would have left them.
func (s *Server) Written() (variables, overrides object, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var cluster object
	err = jsondoc.Decode(s.written, &cluster)
	for _, group := range jsondoc.Objects(cluster, "spec.topology.workers.machineDeployments") {
		overrides = ByName(group, "variables.overrides")
	}
	return ByName(cluster, "spec.topology.variables"), overrides, err
}

// ByName reads the list of variables at a dotted path.
func ByName(holder object, at string) object {
	values := object{}
	for _, variable := range jsondoc.Objects(holder, at) {
		values[jsondoc.As[string](variable, "name")] = variable["value"]
	}
	return values
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Has("watch") {
		<-r.Context().Done()
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.Method != http.MethodGet {
		s.write(w, r)
		return
	}
	answers := map[string]any{
		"cluster.x-k8s.io": object{"versions": []any{object{"version": "v1beta2"}}},
		"clusterclasses":   object{"items": []any{s.class}},
		"clusters":         object{"items": []any{s.cluster}},
		Class:              s.class,
		Cluster:            s.cluster,
	}
	answer, isKnown := answers[path.Base(r.URL.Path)]
	switch {
	case strings.HasPrefix(r.URL.Path, "/openapi/"):
		http.NotFound(w, r)
	case isKnown:
		_, _ = w.Write(providers.JSON(answer))
	default:
		fmt.Fprint(w, `{"items":[]}`)
	}
}

func (s *Server) write(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err == nil && r.Method == http.MethodPatch {
		body, err = s.patched(body)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		return
	}
	s.written = body
	_, _ = w.Write(body)
}

func (s *Server) patched(encoded []byte) ([]byte, error) {
	patch, err := jsonpatch.DecodePatch(encoded)
	if err != nil {
		return nil, err
	}
	return patch.Apply(providers.JSON(s.cluster))
}
