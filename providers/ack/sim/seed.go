package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

const (
	currentVersion = "1.33.3-aliyun.1"
	olderVersion   = "1.32.7-aliyun.1"
	seededAge      = 140 * 24 * time.Hour
)

// The labels of the seeded repair policy's approval step.
const (
	PolicyLabel     = "intervention.autorepair.node.k8s.aliyun.com/repair"
	policyInquiring = "inquiring"
	policyApproved  = "approved"
)

// ClusterSpec describes a cluster to add. Only the name is needed.
type ClusterSpec struct {
	Name string
	Tags map[string]string
	// Version is the control plane's; nodes that are added with AddPool run an older one.
	Version string
	// Profile is Default, Edge or LingJun.
	Profile string
	// Basic makes it a Basic cluster, which has no repair policies and no CVE fixing.
	Basic    bool
	AutoMode bool
	// NoProblemDetector leaves out the add-on that automatic repair needs.
	NoProblemDetector bool
}

// AddCluster adds a running cluster without pools, and gives its ID.
func (s *Server) AddCluster(spec ClusterSpec) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.save()
	return s.addCluster(spec).ID
}

func (s *Server) addCluster(spec ClusterSpec) *cluster {
	c := &cluster{
		ID: s.world.newID("c", 32), Name: spec.Name, Tags: spec.Tags, State: "running", AutoMode: spec.AutoMode,
		Version: cmp.Or(spec.Version, currentVersion), Profile: cmp.Or(spec.Profile, "Default"), Spec: "ack.pro.small",
		Addons: []string{"terway-eniip", "csi-plugin"}, Created: time.Now().Add(-seededAge),
		VSwitches: []string{s.world.newID("vsw-", 12), s.world.newID("vsw-", 12), s.world.newID("vsw-", 12)},
	}
	if spec.Basic {
		c.Spec = "ack.standard"
	} else {
		policy := parse(askFirstPolicy)
		policy["id"] = s.world.newID("r-", 10)
		c.Policies = []object{policy}
	}
	if !spec.NoProblemDetector {
		c.Addons = append(c.Addons, problemDetector)
	}
	s.world.Clusters = append(s.world.Clusters, c)
	return c
}

// RemoveCluster deletes a cluster, found by its name or ID.
func (s *Server) RemoveCluster(key string) error {
	return s.edit(key, func(c *cluster) error {
		s.world.Clusters = slices.DeleteFunc(s.world.Clusters, func(other *cluster) bool { return other == c })
		return nil
	})
}

// AddPool adds a pool with all its nodes running, from the JSON of a create request, and gives its ID.
// The cluster's vSwitches are filled in, and a policy ID may be a policy's name.
func (s *Server) AddPool(key, request string) (id string, err error) {
	var body object
	if err := json.Unmarshal([]byte(request), &body); err != nil {
		return "", err
	}
	err = s.edit(key, func(c *cluster) error {
		id = s.seedPool(c, body).ID
		return nil
	})
	return id, err
}

func (s *Server) seedPool(c *cluster, body object) *pool {
	if at(body, "scaling_group.vswitch_ids") == nil {
		put(body, "scaling_group.vswitch_ids", []any{c.VSwitches[0], c.VSwitches[1]})
	}
	for _, policy := range c.Policies {
		if policy["name"] == text(body, policyIDPath) {
			put(body, policyIDPath, policy["id"])
		}
	}
	p := s.addPool(c, applied(parse(poolDefaults), body), c.Created.Add(time.Duration(len(c.Pools))*72*time.Hour))
	for range p.wantedSize() {
		n := s.addNode(c, p, p.Created)
		n.State, n.Version = "running", olderVersion
		for _, v := range vulnerabilities {
			n.Vulnerabilities = append(n.Vulnerabilities, v.name)
		}
	}
	return p
}

// NodeNames lists the nodes of a pool, found by its name or ID.
func (s *Server) NodeNames(clusterKey, poolKey string) (names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.catchUp()
	if c := s.world.cluster(clusterKey); c != nil {
		if p := c.pool(poolKey); p != nil {
			return p.nodeNames()
		}
	}
	return nil
}

// Settings gives a copy of what a pool, found by its name or ID, is set to; nil if there is none.
func (s *Server) Settings(clusterKey, poolKey string) map[string]any {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.catchUp()
	if c := s.world.cluster(clusterKey); c != nil {
		if p := c.pool(poolKey); p != nil {
			return clone(p.Config)
		}
	}
	return nil
}

// seedTeam gives a team a production cluster that shows both ways of approving repairs, and one of a rarer kind.
func (s *Server) seedTeam(index int, team string, tags map[string]string) {
	production := s.addCluster(ClusterSpec{Name: team + "-hangzhou", Tags: tags})
	for _, request := range []string{systemPool, servicesPool, gpuPool, batchPool} {
		s.seedPool(production, parse(request))
	}
	second := secondClusters[index%len(secondClusters)]
	second.spec.Name, second.spec.Tags = fmt.Sprintf(second.spec.Name, team), tags
	s.seedPool(s.addCluster(second.spec), parse(second.pool))
}

var secondClusters = []struct {
	spec ClusterSpec
	pool string
}{
	{ClusterSpec{Name: "%s-auto", AutoMode: true}, autoPool},
	{ClusterSpec{Name: "%s-sandbox", Basic: true, Version: olderVersion}, systemPool},
	{ClusterSpec{Name: "%s-edge", Profile: "Edge"}, edgePool},
}

const (
	askFirstPolicy = `{"name": "ask-first", "resource_type": "nodepool", "resource_sub_type": "ess", "rules": [{
		"incidents": [{"name": "RuntimeOffline", "type": "system"}, {"name": "NvidiaXID48Error", "type": "system"}],
		"repair_procedure": [
			{"name": "QuarantineNode"},
			{"name": "Evict", "config": {"evict_timeout": 300}},
			{"name": "Repair", "config": {"restart_node": true}, "intervention": {"enable": true, "type": "label",
				"inquiring_label": {"key": "` + PolicyLabel + `", "value": "` + policyInquiring + `"},
				"approved_label": {"key": "` + PolicyLabel + `", "value": "` + policyApproved + `"}}},
			{"name": "UnquarantineNode"}]}]}`

	systemPool = `{"nodepool_info": {"name": "default-nodepool"},
		"scaling_group": {"desired_size": 2, "instance_types": ["ecs.g7.xlarge"], "key_pair": "platform", "system_disk_category": "cloud_essd"}}`

	servicesPool = `{"nodepool_info": {"name": "services"},
		"management": {"enable": true, "auto_upgrade": false, "auto_vul_fix": false,
			"auto_repair_policy": {"auto_repair_policy_id": "ask-first", "max_unhealthy_nodes_threshold": "40%"}},
		"kubernetes_config": {"labels": [{"key": "workload", "value": "services"}]},
		"scaling_group": {"desired_size": 5, "instance_types": ["ecs.g8i.2xlarge", "ecs.g7.2xlarge"], "multi_az_policy": "BALANCE",
			"key_pair": "platform", "system_disk_category": "cloud_essd", "system_disk_performance_level": "PL1"}}`

	gpuPool = `{"nodepool_info": {"name": "gpu-inference"},
		"management": {"enable": true, "auto_fault_diagnosis": true, "auto_upgrade": false, "auto_vul_fix": false,
			"auto_repair_policy": {"approval_required": true, "restart_node": false, "max_unhealthy_nodes_threshold": "50%"}},
		"kubernetes_config": {"labels": [{"key": "workload", "value": "inference"}],
			"taints": [{"key": "nvidia.com/gpu", "value": "present", "effect": "NoSchedule"}]},
		"scaling_group": {"desired_size": 4, "instance_types": ["ecs.gn7i-c8g1.2xlarge"], "key_pair": "platform",
			"system_disk_category": "cloud_essd", "data_disks": [{"category": "cloud_essd", "size": 500, "encrypted": "true"}]}}`

	batchPool = `{"nodepool_info": {"name": "batch-spot"},
		"auto_scaling": {"enable": true, "min_instances": 3, "max_instances": 12, "type": "spot"},
		"management": {"enable": true},
		"scaling_group": {"instance_types": ["ecs.c8i.2xlarge", "ecs.c7.2xlarge"], "multi_az_policy": "COST_OPTIMIZED",
			"spot_strategy": "SpotAsPriceGo", "compensate_with_on_demand": true, "key_pair": "platform"}}`

	autoPool = `{"nodepool_info": {"name": "general"}, "auto_mode": {"enable": true}, "auto_scaling": {"min_instances": 2},
		"scaling_group": {"instance_patterns": [{"min_cpu_cores": 4, "max_cpu_cores": 16, "instance_family_level": "EnterpriseLevel"}]}}`

	edgePool = `{"nodepool_info": {"name": "stores", "type": "edge"}, "interconnect_mode": "basic", "intranet": true,
		"scaling_group": {"desired_size": 3}}`
)
