package sim

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// call is an authenticated request, with the objects that its path names.
type call struct {
	host, region string
	query        url.Values
	body         object
	cluster      *cluster
	pool         *pool
	task         *task
}

// handler answers a call. A nil answer is an empty 200.
type handler func(*Server, *call) (any, *refusal)

type route struct {
	action, pattern string
	handle          handler
	body            *shape
}

const (
	clusterPath = "/clusters/{cluster}"
	poolPath    = clusterPath + "/nodepools/{pool}"
	maxBody     = 1 << 20
)

var routes = []route{
	{"DescribeClustersForRegion", "GET /regions/{region}/clusters", (*Server).listClusters, nil},
	{"DescribeClusterDetail", "GET " + clusterPath, (*Server).describeCluster, nil},
	{"ListClusterAddonInstances", "GET " + clusterPath + "/addon_instances", (*Server).listAddons, nil},
	{"DescribeClusterUserKubeconfig", "GET /k8s/{cluster}/user_config", (*Server).kubeconfig, nil},
	{"DescribeKubernetesVersionMetadata", "GET /api/v1/metadata/versions", (*Server).listVersions, nil},
	{"DescribeClusterNodes", "GET " + clusterPath + "/nodes", (*Server).listNodes, nil},
	{"DescribeClusterNodePools", "GET " + clusterPath + "/nodepools", (*Server).listPools, nil},
	{"CreateClusterNodePool", "POST " + clusterPath + "/nodepools", (*Server).createPool, &poolShape},
	{"DescribeClusterNodePoolDetail", "GET " + poolPath, (*Server).describePool, nil},
	{"ModifyClusterNodePool", "PUT " + poolPath, (*Server).modifyPool, &poolShape},
	{"ScaleClusterNodePool", "POST " + poolPath, (*Server).scalePool, &scaleShape},
	{"DeleteClusterNodepool", "DELETE " + poolPath, (*Server).deletePool, nil},
	{"RemoveNodePoolNodes", "DELETE " + poolPath + "/nodes", (*Server).removeNodes, nil},
	{"RepairClusterNodePool", "POST " + poolPath + "/repair", (*Server).repairNodes, &repairShape},
	{"UpgradeClusterNodepool", "POST " + poolPath + "/upgrade", (*Server).upgradePool, &upgradeShape},
	{"DescribeNodePoolVuls", "GET " + poolPath + "/vuls", (*Server).listVulnerabilities, nil},
	{"FixNodePoolVuls", "POST " + poolPath + "/vuls/fix", (*Server).fixVulnerabilities, &fixShape},
	{"ModifyNodePoolNodeConfig", "PUT " + poolPath + "/node_config", (*Server).configureNodes, &nodeConfigShape},
	{"DescribeClusterTasks", "GET " + clusterPath + "/tasks", (*Server).listTasks, nil},
	{"DescribeClusterEvents", "GET " + clusterPath + "/events", (*Server).listEvents, nil},
	{"DescribeTaskInfo", "GET /tasks/{task}", (*Server).describeTask, nil},
	{"PauseTask", "POST /tasks/{task}/pause", steer("paused", "running"), nil},
	{"ResumeTask", "POST /tasks/{task}/resume", steer("running", "paused"), nil},
	{"CancelTask", "POST /tasks/{task}/cancel", steer("canceled", "running", "paused"), nil},
	{"ListAutoRepairPolicies", "GET " + clusterPath + "/auto_repair_policies", (*Server).listPolicies, nil},
	{"CreateAutoRepairPolicy", "POST " + clusterPath + "/auto_repair_policies", (*Server).createPolicy, &policyShape},
}

func (s *Server) newMux() *http.ServeMux {
	mux := http.NewServeMux()
	for _, rt := range routes {
		mux.Handle(rt.pattern, s.serve(func(w http.ResponseWriter, r *http.Request, body []byte) { s.serveAction(w, r, rt, body) }))
	}
	const kube = "/kube/{cluster}/{token}/api/v1"
	mux.Handle("GET "+kube+"/nodes", s.serveKube(listKubeNodes))
	mux.Handle("GET "+kube+"/nodes/{node}", s.serveKube(getKubeNode))
	mux.Handle("PATCH "+kube+"/nodes/{node}", s.serveKube(patchKubeNode))
	mux.Handle("GET "+kube+"/events", s.serveKube(listKubeEvents))
	return mux
}

// serve reads the body, and then runs the handler alone on a world that has caught up with the clock.
func (s *Server) serve(handle func(http.ResponseWriter, *http.Request, []byte)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
		if err != nil {
			http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.catchUp()
		handle(w, r, body)
	}
}

func (s *Server) serveAction(w http.ResponseWriter, r *http.Request, rt route, body []byte) {
	write := r.Method != http.MethodGet
	var answer any
	var fault Fault
	err := s.authenticate(r, body)
	if err == nil {
		fault = s.takeFault(rt.action, write)
		if err = fault.refusal(w, rt.action); err == nil {
			answer, err = s.perform(r, rt, body)
		}
	}
	if write {
		s.record(Write{Action: rt.action, Path: r.URL.Path, Query: r.URL.Query(), Body: string(body), Applied: err == nil})
	}
	requestID := strings.ToUpper(s.world.newUUID())
	reply, isObject := answer.(object)
	switch {
	case fault == LostReply:
		panic(http.ErrAbortHandler)
	case err != nil:
		writeJSON(w, err.status, err.body(r.Host, requestID))
	case answer != nil:
		if isObject && write {
			reply["request_id"] = requestID
		}
		if fault == NoTaskID {
			delete(reply, "task_id")
		}
		writeJSON(w, http.StatusOK, answer)
	}
}

func (s *Server) perform(r *http.Request, rt route, body []byte) (any, *refusal) {
	if r.Header.Get("x-acs-action") != rt.action {
		return nil, gatewayError(http.StatusNotFound, "InvalidAction.NotFound", "The action does not match the method and path.")
	}
	c := &call{host: r.Host, region: r.PathValue("region"), query: r.URL.Query()}
	if err := s.resolve(c, r); err != nil {
		return nil, err
	}
	// A pool whose deletion failed takes a modify or a delete, which is the way out of that state.
	if p := c.pool; p != nil && r.Method != http.MethodGet && p.State != "active" &&
		(p.State != "delete_failed" || rt.action != "ModifyClusterNodePool" && rt.action != "DeleteClusterNodepool") {
		return nil, serviceError(http.StatusBadRequest, "InvalidNodePoolStatus.Forbidden", "The node pool is %s and takes no changes.", p.State)
	}
	if rt.body != nil {
		var in object
		if err := json.Unmarshal(body, &in); err != nil && len(body) > 0 {
			return nil, invalid("the body is not a JSON object")
		}
		var err *refusal
		if c.body, err = rt.body.readObject("", in, r.Method == http.MethodPut); err != nil {
			return nil, err
		}
	}
	return rt.handle(s, c)
}

// resolve finds the objects that the path names.
func (s *Server) resolve(c *call, r *http.Request) *refusal {
	if id := r.PathValue("cluster"); id != "" {
		if c.cluster = s.world.cluster(id); c.cluster == nil || c.cluster.ID != id {
			return serviceError(http.StatusNotFound, "ErrorClusterNotFound", "No cluster %s.", id)
		}
	}
	if id := r.PathValue("pool"); id != "" {
		if c.pool = c.cluster.pool(id); c.pool == nil || c.pool.ID != id {
			return serviceError(http.StatusNotFound, "ErrorNodePoolNotFound", "No node pool %s.", id)
		}
	}
	if id := r.PathValue("task"); id != "" {
		for _, c.cluster = range s.world.Clusters {
			if c.task = find(c.cluster.Tasks, func(t *task) bool { return t.ID == id }); c.task != nil {
				return nil
			}
		}
		return serviceError(http.StatusNotFound, "ErrorTaskNotFound", "No task %s.", id)
	}
	return nil
}
