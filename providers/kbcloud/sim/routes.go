package sim

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// call is one authenticated request, with the objects that its path names.
type call struct {
	*http.Request
	params   url.Values
	operator string
	env      environment
	db       *database
	engine   *engine
	instance *instance
}

type handler func(*call) (any, error)

// refusal is the vendor's error body.
type refusal struct {
	Code    int    `json:"code"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func (r *refusal) Error() string { return r.Message }

func refuse(code int, format string, args ...any) error {
	return &refusal{code, strings.ReplaceAll(http.StatusText(code), " ", ""), fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error { return refuse(http.StatusBadRequest, format, args...) }

func conflict(format string, args ...any) error { return refuse(http.StatusConflict, format, args...) }

func notFound(what, name string) error {
	return refuse(http.StatusNotFound, "%s %q not found", what, name)
}

func (c *call) decode(into any) error {
	if err := json.NewDecoder(c.Body).Decode(into); err != nil {
		return invalid("invalid request body: %v", err)
	}
	return nil
}

func (c *call) query(key string) string { return c.params.Get(key) }

// matches applies an optional filter of the query.
func (c *call) matches(key, value string) bool { return c.query(key) == "" || c.query(key) == value }

func (c *call) period(fromKey, toKey string) (from, to int64, err error) {
	from, fromErr := strconv.ParseInt(c.query(fromKey), 10, 64)
	to, toErr := strconv.ParseInt(c.query(toKey), 10, 64)
	if fromErr != nil || toErr != nil {
		return 0, 0, invalid("%s and %s are required", fromKey, toKey)
	}
	return from, to, nil
}

func (s *Server) routes() *http.ServeMux {
	const (
		org     = "/organizations/{org}"
		env     = "/environments/{env}"
		cluster = org + "/clusters/{cluster}"
		data    = "/data/{engine}" + cluster
		ok      = http.StatusOK
		queued  = http.StatusAccepted
		empty   = http.StatusNoContent
	)
	mux := http.NewServeMux()
	for _, r := range []struct {
		method, path string
		status       int
		handle       handler
	}{
		{"GET", "/user", ok, s.getUser},
		{"GET", "/engineOptions", ok, s.listEngineOptions},
		{"GET", "/engineOptions/{engine}", ok, s.getEngineOption},
		{"GET", "/engines/resourceConstraints", ok, s.listConstraints},
		{"GET", "/classes", ok, s.listClasses},
		{"GET", "/taskTypes", ok, s.listTaskTypes},
		{"GET", env + "/nodeGroups", ok, s.listNodeGroups},
		{"GET", env + "/projects", ok, s.listProjects},
		{"GET", env + "/engines", ok, s.listEngines},
		{"GET", env + "/engines/{engine}/serviceVersion", ok, s.listServiceVersions},
		{"GET", org + "/environments", ok, s.listEnvironments},
		{"GET", org + env + "/availableZones", ok, s.listZones},
		{"GET", org + env + "/storageClasses", ok, s.listStorageClasses},
		{"GET", org + "/parameterTemplates", ok, s.listParameterTemplates},
		{"GET", org + "/parameterTemplate/{template}", ok, s.getParameterTemplate},

		{"GET", org + "/clusters", ok, s.listClusters},
		{"GET", org + "/clusterTags", ok, s.listTags},
		{"POST", org + "/clusters", ok, s.createCluster},
		{"POST", org + "/clusters/validate", empty, s.validateCluster},
		{"GET", org + "/clustersWithDelete/{id}", ok, s.getClusterWithDeleted},
		{"GET", cluster, ok, s.getCluster},
		{"PATCH", cluster, ok, s.patchCluster},
		{"DELETE", cluster, empty, s.deleteCluster},
		{"GET", org + "/recycleBin/clusters", ok, s.listRecycled},
		{"POST", org + "/recycleBin/clusters/{recycled}/restore", ok, s.restoreRecycled},
		{"DELETE", org + "/recycleBin/clusters/{recycled}", ok, s.purgeRecycled},

		{"GET", cluster + "/instances", ok, s.listInstances},
		{"GET", cluster + "/offlineInstances", ok, s.since(Release22, s.listOffline)},
		{"GET", cluster + "/instances/metrics", ok, s.listUsage},
		{"GET", cluster + "/instances/{instance}/events", ok, s.listInstanceEvents},
		{"GET", cluster + "/instances/{instance}/log", ok, s.getInstanceLog},
		{"POST", cluster + "/instances/{instance}/restart", empty, s.restartInstance},
		{"GET", cluster + "/endpoints", ok, s.listEndpoints},
		{"GET", cluster + "/logs/{kind}", ok, s.listLogs},
		{"GET", cluster + "/parameters", ok, s.listParameters},
		{"GET", cluster + "/upgradeableServiceVersion", ok, s.listUpgrades},

		{"POST", cluster + "/hscale", queued, s.hscale},
		{"POST", cluster + "/vscale", queued, s.vscale},
		{"POST", cluster + "/volume-expand", queued, s.expandVolumes},
		{"POST", cluster + "/restart", queued, s.restartComponent},
		{"POST", cluster + "/stop", queued, s.stop},
		{"POST", cluster + "/start", queued, s.start},
		{"POST", cluster + "/upgrade", queued, s.upgrade},
		{"POST", cluster + "/promote", queued, s.promote},
		{"POST", cluster + "/expose", queued, s.expose},
		{"POST", cluster + "/rebuildInstance", queued, s.rebuild},
		{"POST", cluster + "/reconfigure", queued, s.reconfigure},
		{"GET", org + "/events", ok, s.listEvents},
		{"GET", org + "/tasks", ok, s.since(Release21, s.listTasks)},
		{"GET", org + "/tasks/{id}", ok, s.since(Release21, s.getTask)},
		{"POST", org + "/tasks/{id}/cancel", empty, s.since(Release21, s.cancelTask)},

		{"POST", cluster + "/backups", ok, s.createBackup},
		{"GET", cluster + "/backupPolicy", ok, s.getBackupPolicy},
		{"PATCH", cluster + "/backupPolicy", ok, s.patchBackupPolicy},
		{"GET", org + "/backups", ok, s.listBackups},
		{"GET", org + "/backups/{id}", ok, s.getBackup},
		{"DELETE", org + "/backups/{id}", empty, s.deleteBackup},
		{"GET", org + "/clustersWithDelete/restoreTimeRange", ok, s.getRestoreRange},
		{"POST", org + "/restore", ok, s.restore},
		{"GET", cluster + "/restore", ok, s.listRestores},

		{"GET", data + "/accounts", ok, withAccounts(listAccounts)},
		{"POST", data + "/accounts", http.StatusCreated, withAccounts(createAccount)},
		{"PATCH", data + "/accounts/{account}", empty, withAccounts(resetPassword)},
		{"DELETE", data + "/accounts/{account}", empty, withAccounts(deleteAccount)},
		{"GET", data + "/root-password", ok, withAccounts(getRootPassword)},
	} {
		pattern := r.method + " /api/v1" + r.path
		s.patterns = append(s.patterns, pattern)
		mux.HandleFunc(pattern, func(w http.ResponseWriter, req *http.Request) {
			var body any
			c, err := s.resolve(req)
			if err == nil {
				body, err = r.handle(c)
			}
			if err == nil && r.method != http.MethodGet && c.db != nil {
				s.logEvent(c, r.status == queued)
			}
			answer(w, r.status, body, err)
		})
	}
	return mux
}

func (s *Server) resolve(r *http.Request) (*call, error) {
	c := &call{Request: r, params: r.URL.Query(), operator: r.Header.Get(operatorHeader)}
	if org := r.PathValue("org"); org != "" && org != Organization {
		return nil, refuse(http.StatusForbidden, "no permission in organization %q", org)
	}
	if name := r.PathValue("env"); name != "" {
		var known bool
		c.env, known = findEnvironment(name)
		if !known {
			return nil, notFound("environment", name)
		}
	}
	if name := r.PathValue("cluster"); name != "" {
		c.db = s.byName[name]
		if c.db == nil || !c.db.live() {
			return nil, notFound("cluster", name)
		}
		c.engine = s.catalog.engine(c.db.Engine)
	}
	if name := r.PathValue("instance"); name != "" {
		_, c.instance = c.db.instance(name)
		if c.instance == nil {
			return nil, notFound("instance", name)
		}
	}
	return c, nil
}

// encoded is an answer that is JSON already.
type encoded []byte

func answer(w http.ResponseWriter, status int, body any, err error) {
	if err != nil {
		r := &refusal{Code: http.StatusInternalServerError, Message: err.Error()}
		errors.As(err, &r)
		status, body = r.Code, r
	}
	if body == nil {
		w.WriteHeader(status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	if text, ok := body.(encoded); ok {
		_, _ = w.Write(text)
		return
	}
	_ = json.NewEncoder(w).Encode(body) // A client that went away needs no answer.
}
