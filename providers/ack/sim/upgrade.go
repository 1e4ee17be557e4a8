package sim

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
)

// releases are the versions on offer, oldest first.
var releases = []string{olderVersion, currentVersion, "1.33.6-aliyun.1", "1.34.1-aliyun.1", "1.35.0-aliyun.1"}

// upgradesOf gives the newer releases that skip no minor version.
func upgradesOf(current string) []string {
	upgrades := []string{}
	from, err := version.ParseGeneric(current)
	if err != nil {
		return upgrades
	}
	for _, release := range releases {
		if to := version.MustParseGeneric(release); from.LessThan(to) && to.Minor() <= from.Minor()+1 {
			upgrades = append(upgrades, release)
		}
	}
	return upgrades
}

func (c *cluster) nextVersion() string {
	upgrades := upgradesOf(c.Version)
	if len(upgrades) == 0 {
		return ""
	}
	return upgrades[len(upgrades)-1]
}

var checkTypes = []string{"ClusterMigrate", "MasterUpgrade", "NodePoolUpgrade", "ClusterUpgrade"}

// check is a run of the vendor's pre-check.
type check struct {
	ID, Type          string
	Created, Finished time.Time
	Steps             int
	Faults            []string
}

// checkSteps is how long a check runs.
const checkSteps = 2

func (s *Server) runCheck(c *call) (any, *refusal) {
	kind := text(c.body, "type")
	if !slices.Contains(checkTypes, kind) {
		return nil, invalid("type must be one of %v", checkTypes)
	}
	started := &check{ID: s.account.newID(c.cluster.ID+"-clustercheck-", 5), Type: kind, Created: time.Now()}
	if s.nextCheckFault != "" {
		started.Faults = []string{s.nextCheckFault}
	}
	s.nextCheckFault = ""
	c.cluster.Checks = appendBounded(c.cluster.Checks, started)
	return object{"check_id": started.ID}, nil
}

func (k *check) step(c *cluster) (moved bool) {
	if !k.Finished.IsZero() {
		return false
	}
	k.Steps++
	if k.Steps == checkSteps {
		k.Finished = time.Now()
		k.Faults = append(k.Faults, c.upgradeFaults()...)
	}
	return true
}

// upgradeFaults lists what stands in the way of an upgrade.
func (c *cluster) upgradeFaults() (found []string) {
	for _, p := range c.Pools {
		for _, n := range p.Nodes {
			if !n.ready() {
				found = append(found, fmt.Sprintf("The node %s is not Ready", n.Name))
			}
		}
	}
	return found
}

// summary takes the harsher reading of a check's status: that it tells only whether the check ran.
func (k *check) summary() object {
	out := object{"check_id": k.ID, "type": k.Type, "status": "Running", "created_at": k.Created.UTC().Format(time.RFC3339Nano)}
	if k.Finished.IsZero() {
		return out
	}
	return overlay(out, object{"status": "Succeeded", "message": "task succeed", "finished_at": k.Finished.UTC().Format(time.RFC3339Nano)})
}

func (s *Server) listChecks(c *call) (any, *refusal) {
	checks := []object{}
	for _, each := range slices.Backward(c.cluster.Checks) {
		if kind := c.query.Get("type"); kind == "" || kind == each.Type {
			checks = append(checks, each.summary())
		}
	}
	return object{"checks": checks}, nil
}

// describeCheck makes up the keys of the items, which the vendor leaves open.
func (s *Server) describeCheck(c *call) (any, *refusal) {
	found := find(c.cluster.Checks, func(k *check) bool { return k.ID == c.checkID })
	if found == nil {
		return nil, serviceError(http.StatusNotFound, "ErrorCheckNotFound", "No check %s.", c.checkID)
	}
	out := found.summary()
	if found.Finished.IsZero() {
		return out, nil
	}
	items := []object{{"name": "APIServerSLB", "level": "normal", "message": "The load balancer is in order"}}
	for _, fault := range found.Faults {
		items = append(items, object{"name": "ClusterStatus", "level": "error", "message": fault})
	}
	out["check_items"] = object{"cluster": items}
	return out, nil
}

func (s *Server) upgradeCluster(c *call) (any, *refusal) {
	if c.cluster.State != "running" {
		return nil, serviceError(http.StatusBadRequest, "ErrorClusterState", "The cluster is %s.", c.cluster.State)
	}
	if wanted := text(c.body, "next_version"); !slices.Contains(upgradesOf(c.cluster.Version), wanted) {
		return nil, invalid("the cluster cannot be upgraded from %s to %q", c.cluster.Version, wanted)
	}
	c.cluster.State = "upgrading"
	t := s.startTask(c.cluster, nil, &task{Type: taskClusterUpgrade, Request: c.body})
	return object{"cluster_id": c.cluster.ID, "task_id": t.ID}, nil
}

// stepClusterUpgrade checks the cluster again and upgrades it. As at the vendor, the nodes go too unless master_only says not.
func (s *Server) stepClusterUpgrade(c *cluster, t *task) {
	wanted := text(t.Request, "next_version")
	if c.Version == wanted {
		s.endTask(c, t, "success")
		return
	}
	if found := c.upgradeFaults(); len(found) > 0 {
		t.Failure = "the pre-check failed: " + found[0]
		s.endTask(c, t, "fail")
		return
	}
	c.Version = wanted
	if flag(t.Request, "master_only") {
		return
	}
	for _, p := range c.Pools {
		for _, n := range p.Nodes {
			n.Version = wanted
			n.Revision++
		}
	}
}
