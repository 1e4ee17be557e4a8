package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"example.com/watchbill/internal/model/apperr"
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
		ID: s.account.newID("c", 32), Name: spec.Name, Tags: spec.Tags, State: "running", AutoMode: spec.AutoMode,
		Version: cmp.Or(spec.Version, currentVersion), Profile: cmp.Or(spec.Profile, "Default"), Spec: "ack.pro.small",
		Addons: []string{"terway-eniip", "csi-plugin"}, Created: time.Now().Add(-seededAge),
		VSwitches: []string{s.account.newID("vsw-", 12), s.account.newID("vsw-", 12), s.account.newID("vsw-", 12)},
	}
	if spec.Basic {
		c.Spec = "ack.standard"
	} else {
		s.addPolicy(c, parse(askFirstPolicy))
	}
	if !spec.NoProblemDetector {
		c.Addons = append(c.Addons, problemDetector)
	}
	s.account.Clusters = append(s.account.Clusters, c)
	return c
}

// RemoveCluster deletes a cluster, found by its name or ID.
func (s *Server) RemoveCluster(key string) error {
	return s.edit(key, func(c *cluster) error {
		s.account.Clusters = slices.DeleteFunc(s.account.Clusters, func(other *cluster) bool { return other == c })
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
		n.State = "running"
		n.Version = olderVersion
		for _, v := range vulnerabilities {
			n.Vulnerabilities = append(n.Vulnerabilities, v.name)
		}
	}
	return p
}

// AddPolicy adds a repair policy from the JSON of its create request, and gives its ID.
func (s *Server) AddPolicy(key, request string) (id string, err error) {
	var policy object
	if err := json.Unmarshal([]byte(request), &policy); err != nil {
		return "", err
	}
	err = s.edit(key, func(c *cluster) error {
		id = s.addPolicy(c, policy)
		return nil
	})
	return id, err
}

// NodeNames lists the nodes of a pool, found by its name or ID.
func (s *Server) NodeNames(clusterKey, poolKey string) (names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.catchUp()
	if c := s.account.cluster(clusterKey); c != nil {
		if p := c.pool(poolKey); p != nil {
			return p.nodeNames()
		}
	}
	return nil
}

// PoolSettings gives a copy of what a pool, found by its name or ID, is set to; nil if there is none.
func (s *Server) PoolSettings(clusterKey, poolKey string) map[string]any {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.catchUp()
	if c := s.account.cluster(clusterKey); c != nil {
		if p := c.pool(poolKey); p != nil {
			return clone(p.Config)
		}
	}
	return nil
}

const (
	teamTag = "team"
	// eventfulFleet is the size from which a fleet starts with an upgrade paused, and with the checks of earlier ones.
	eventfulFleet = 6
)

// seed gives each team first a cluster that shows both ways of approving repairs, then rarer kinds.
func (s *Server) seed() {
	teams := s.options.Teams
	if len(teams) == 0 {
		return
	}
	for i := range s.options.Clusters {
		team, round := teams[i%len(teams)], i/len(teams)
		kind := seededKinds[round%len(seededKinds)]
		spec := kind.spec
		spec.Name = team + "-" + spec.Name
		spec.Tags = map[string]string{teamTag: team}
		if round >= len(seededKinds) {
			spec.Name += fmt.Sprintf("-%d", round/len(seededKinds)+1)
		}
		c := s.addCluster(spec)
		for _, request := range kind.pools {
			s.seedPool(c, parse(request))
		}
	}
	if s.options.Clusters < eventfulFleet {
		return
	}
	for _, c := range s.account.Clusters {
		began := c.Created.Add(seededAge / 2)
		c.Checks = []*check{{ID: c.ID + "-clustercheck-first", Type: "MasterUpgrade", Created: began, Finished: began.Add(time.Minute)}}
	}
	if len(s.account.Clusters) > len(teams) {
		c := s.account.Clusters[len(teams)]
		p := c.Pools[0]
		s.startTask(c, p, &task{Type: taskUpgrade, Todo: p.nodeNames(), Request: object{
			"kubernetes_version": c.Version, "rolling_policy": object{"max_parallelism": 1.0, "pause_policy": "FirstBatch"},
		}}).Created = time.Now().Add(-25 * time.Minute)
	}
	s.advance(longestRun)
}

// Break gives one of the team's gated nodes a fault, or all those in one zone of its cluster.
func (s *Server) Break(team string, wholeZone bool) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.catchUp()
	for _, c := range s.account.Clusters {
		if c.Tags[teamTag] != team {
			continue
		}
		if broken := breakGated(c, wholeZone); len(broken) > 0 {
			s.save()
			if wholeZone {
				return fmt.Sprintf("%d nodes of %s in %s have failed.", len(broken), c.Name, broken[0].Zone), nil
			}
			return fmt.Sprintf("The node %s of %s has failed.", broken[0].Name, c.Name), nil
		}
	}
	return "", apperr.Errorf(apperr.Conflict, "The team has no healthy ACK node whose repair needs approval.")
}

func breakGated(c *cluster, wholeZone bool) (broken []*node) {
	for _, p := range c.Pools {
		kind := InstanceFault
		if c.policy(text(p.Config, policyIDPath)) != nil {
			kind = ComponentFault
		} else if !flag(p.Config, "management.auto_repair_policy.approval_required") {
			continue
		}
		for _, n := range p.Nodes {
			if repairsItself(p.Config) && n.Incident == nil && (len(broken) == 0 || wholeZone && n.Zone == broken[0].Zone) {
				n.Incident = &incident{Kind: kind, Since: time.Now()}
				broken = append(broken, n)
			}
		}
	}
	return broken
}

var seededKinds = []struct {
	spec  ClusterSpec
	pools []string
}{
	{ClusterSpec{Name: "hangzhou"}, []string{systemPool, servicesPool, gpuPool, batchPool}},
	{ClusterSpec{Name: "sandbox", Basic: true}, []string{systemPool}},
	{ClusterSpec{Name: "auto", AutoMode: true}, []string{autoPool}},
	{ClusterSpec{Name: "stores", Profile: "Edge"}, []string{systemPool, edgePool}},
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
		"auto_scaling": {"enable": true, "min_instances": 3, "max_instances": 6, "type": "spot"},
		"management": {"enable": true},
		"scaling_group": {"instance_types": ["ecs.c8i.2xlarge", "ecs.c7.2xlarge"], "multi_az_policy": "COST_OPTIMIZED",
			"spot_strategy": "SpotAsPriceGo", "compensate_with_on_demand": true, "key_pair": "platform", "system_disk_category": "cloud_essd"}}`

	autoPool = `{"nodepool_info": {"name": "general"}, "auto_mode": {"enable": true}, "auto_scaling": {"min_instances": 2, "max_instances": 6},
		"scaling_group": {"instance_patterns": [{"min_cpu_cores": 4, "max_cpu_cores": 16, "instance_family_level": "EnterpriseLevel"}]}}`

	edgePool = `{"nodepool_info": {"name": "stores", "type": "edge"}, "interconnect_mode": "basic", "intranet": true,
		"scaling_group": {"desired_size": 3}}`
)
