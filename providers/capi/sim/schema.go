package sim

import "net/http"

// controlPlaneSchemas has the fields of a KubeadmControlPlane that the simulator acts on.
const controlPlaneSchemas = `{"components": {"schemas": {"io.x-k8s.cluster.controlplane.v1beta2.KubeadmControlPlane": {
	"type": "object",
	"properties": {"spec": {"type": "object", "properties": {
		"replicas": {"type": "integer"},
		"version": {"type": "string"},
		"machineTemplate": {"type": "object"},
		"rollout": {"type": "object", "properties": {"after": {"type": "string", "format": "date-time"}}}
	}}}
}}}}`

// ServeHTTP adds the published schema of control planes to what the API server has.
func (s *simulator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet || r.URL.Path != "/openapi/v3/apis/"+controlPlanes.APIVersion() {
		s.Server.ServeHTTP(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write([]byte(controlPlaneSchemas)) // The caller may have gone.
}
