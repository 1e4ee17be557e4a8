package sim

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	currentImage = "aliyun_3_x64_20G_alibase_20260915.vhd"
	newerImage   = "aliyun_3_x64_20G_alibase_20261210.vhd"
)

// vulnerability is a made-up advisory that seeded nodes are exposed to.
type vulnerability struct {
	name, title, necessity, pkg string
	reboot                      bool
}

var vulnerabilities = []vulnerability{
	{"oval:com.example.alinux:def:20260141", "EXAMPLE-2026:0141 Important: openssl security update", "asap", "openssl", false},
	{"oval:com.example.alinux:def:20260187", "EXAMPLE-2026:0187 Moderate: kernel security update", "later", "kernel", true},
}

func (s *Server) addNode(c *cluster, p *pool, created time.Time) *node {
	id := s.account.newID("i-", 20)
	ip := fmt.Sprintf("10.%d.%d.%d", 16+s.account.Serial/62500, s.account.Serial/250%250, 2+s.account.Serial%250)
	zones := max(1, len(list(p.Config, "scaling_group.vswitch_ids")))
	n := &node{
		Name: Region + "." + ip, UID: s.account.newUUID(), InstanceID: id, IP: ip,
		InstanceType: append(texts(p.Config, "scaling_group.instance_types"), "ecs.g8i.xlarge")[0],
		Zone:         fmt.Sprintf("%s-%c", Region, 'h'+len(p.Nodes)%zones),
		Version:      c.Version, Image: text(p.Config, "scaling_group.image_id"), State: "initial", Created: created,
	}
	n.Labels = map[string]string{"alibabacloud.com/nodepool-id": p.ID, "topology.kubernetes.io/zone": n.Zone}
	n.relabel(nil, p.Config)
	p.Nodes = append(p.Nodes, n)
	return n
}

// relabel moves a node from one set of pool labels to another.
func (n *node) relabel(before, after object) {
	for _, label := range objects(before, "kubernetes_config.labels") {
		delete(n.Labels, text(label, "key"))
	}
	for _, label := range objects(after, "kubernetes_config.labels") {
		n.Labels[text(label, "key")] = text(label, "value")
	}
	n.Revision++
}

func (n *node) ready() bool {
	return n.State != "initial" && (n.Incident == nil || n.Incident.Kind == InstanceFault)
}

func (s *Server) listNodes(c *call) (any, *refusal) {
	matches := func(filter, value string) bool {
		wanted := c.query.Get(filter)
		return wanted == "" || wanted == "all" || slices.Contains(strings.Split(wanted, ","), value)
	}
	var nodes []object
	for _, p := range c.cluster.Pools {
		for _, n := range p.Nodes {
			if !matches("nodepool_id", p.ID) || !matches("state", n.State) ||
				!matches("instanceIds", n.InstanceID) || !matches("nodeNames", n.Name) {
				continue
			}
			status := "NotReady"
			if n.ready() {
				status = "Ready"
			}
			nodes = append(nodes, object{
				"node_name": n.Name, "instance_id": n.InstanceID, "instance_type": n.InstanceType, "instance_role": "Worker",
				"instance_status": "Running", "node_status": status, "state": n.State, "nodepool_id": p.ID, "source": "ess",
				"ip_address": []string{n.IP}, "image_id": n.Image, "is_aliyun_node": true, "creation_time": n.Created.UTC().Format(time.RFC3339),
				"instance_charge_type": text(p.Config, "scaling_group.instance_charge_type"),
				"spot_strategy":        text(p.Config, "scaling_group.spot_strategy"),
			})
		}
	}
	return s.paged(c, nodes, paging{items: "nodes", info: "page", number: "pageNumber", size: "pageSize", defaultSize: 10, maxSize: 100})
}

func (s *Server) removeNodes(c *call) (any, *refusal) {
	var ids []string
	if err := json.Unmarshal([]byte(c.query.Get("instance_ids")), &ids); err != nil || len(ids) == 0 {
		return nil, invalid("instance_ids must be a JSON array that names at least one instance")
	}
	t := &task{Type: taskRemove, Drain: c.query.Get("drain_node") == "true"}
	for _, id := range ids {
		n := find(c.pool.Nodes, func(n *node) bool { return n.InstanceID == id })
		if n == nil {
			return nil, invalid("the instance %s is not in this node pool", id)
		}
		t.Todo = append(t.Todo, n.Name)
	}
	return s.taskReply(c, t)
}

// chosen reads a list of node names. As at the vendor, leaving it out means every node.
func chosen(c *call, path string) ([]string, *refusal) {
	names := texts(c.body, path)
	if len(names) == 0 {
		return c.pool.nodeNames(), nil
	}
	for _, name := range names {
		if c.pool.node(name) == nil {
			return nil, invalid("the node %s is not in this node pool", name)
		}
	}
	return names, nil
}

// rollOut starts a task that visits the nodes named in the body.
func (s *Server) rollOut(c *call, taskType, nodesPath string) (any, *refusal) {
	names, err := chosen(c, nodesPath)
	if err != nil {
		return nil, err
	}
	if n := at(c.body, "rolling_policy.max_parallelism"); n != nil && (n.(float64) < 1 || n.(float64) > 10) {
		return nil, invalid("max_parallelism must be in [1, 10]")
	}
	return s.taskReply(c, &task{Type: taskType, Todo: names, Request: c.body})
}

func (s *Server) repairNodes(c *call) (any, *refusal) { return s.rollOut(c, taskRepair, "nodes") }

func (s *Server) configureNodes(c *call) (any, *refusal) {
	return s.rollOut(c, taskConfigure, "node_names")
}

func (s *Server) upgradePool(c *call) (any, *refusal) {
	version := text(c.body, "kubernetes_version")
	interval := number(c.body, "rolling_policy.batch_interval")
	switch {
	case version+text(c.body, "image_id")+text(c.body, "runtime_version") == "":
		return nil, invalid("give kubernetes_version, image_id or runtime_version")
	case version != "" && version != c.cluster.Version:
		return nil, invalid("kubernetes_version must be the control plane's, %s", c.cluster.Version)
	case interval != 0 && (interval < 5 || interval > 120):
		return nil, invalid("batch_interval must be 0 or in [5, 120]")
	}
	return s.rollOut(c, taskUpgrade, "node_names")
}

func (s *Server) fixVulnerabilities(c *call) (any, *refusal) {
	if !strings.HasPrefix(c.cluster.Spec, "ack.pro.") {
		return nil, serviceError(http.StatusBadRequest, "VulsFixServiceNotPurchased",
			"Security Center's vulnerability fixing has not been purchased.")
	}
	return s.rollOut(c, taskFix, "nodes")
}

func (s *Server) listVulnerabilities(c *call) (any, *refusal) {
	records := []object{}
	for _, n := range c.pool.Nodes {
		var found []object
		for _, v := range vulnerabilities {
			necessity := c.query.Get("necessity")
			if slices.Contains(n.Vulnerabilities, v.name) && (necessity == "" || strings.Contains(necessity, v.necessity)) {
				found = append(found, object{
					"name": v.name, "alias_name": v.title, "necessity": v.necessity, "need_reboot": v.reboot,
					"package_list": []object{{"name": v.pkg}},
				})
			}
		}
		if found != nil {
			records = append(records, object{"instance_id": n.InstanceID, "node_name": n.Name, "vul_list": found})
		}
	}
	return object{"vul_records": records, "vuls_fix_service_purchased": strings.HasPrefix(c.cluster.Spec, "ack.pro.")}, nil
}
