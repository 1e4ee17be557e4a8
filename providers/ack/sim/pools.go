package sim

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	parallelPath    = "management.auto_repair_policy.max_parallel_repairing_nodes"
	thresholdPath   = "management.auto_repair_policy.max_unhealthy_nodes_threshold"
	policyIDPath    = "management.auto_repair_policy.auto_repair_policy_id"
	sizePath        = "scaling_group.desired_size"
	builtInPolicy   = "r-repair-sys-comp-failure"
	problemDetector = "ack-node-problem-detector"
)

// poolDefaults fill a new pool. Like the service, the simulator reports zeros and
// empty strings for settings that nobody gave, some of them outside the range it accepts.
const poolDefaults = `{
	"nodepool_info": {"type": "ess", "resource_group_id": ""},
	"auto_mode": {"enable": false},
	"auto_scaling": {"enable": false, "min_instances": 0, "max_instances": 0, "type": ""},
	"management": {"enable": false},
	"kubernetes_config": {"cms_enabled": false, "cpu_policy": "none", "labels": [], "taints": [], "node_name_mode": "",
		"runtime": "containerd", "runtime_version": "1.6.38", "unschedulable": false, "user_data": "", "pre_user_data": ""},
	"scaling_group": {"instance_charge_type": "PostPaid", "period": 0, "period_unit": "", "auto_renew": false, "auto_renew_period": 0,
		"image_type": "AliyunLinux3", "image_id": "` + currentImage + `", "platform": "AliyunLinux", "multi_az_policy": "PRIORITY",
		"scaling_policy": "release", "spot_strategy": "NoSpot", "spot_instance_pools": 0, "internet_max_bandwidth_out": 0,
		"internet_charge_type": "", "system_disk_category": "cloud_efficiency", "system_disk_size": 120, "key_pair": "",
		"private_pool_options": {"id": "", "match_criteria": ""}, "data_disks": [], "tags": []},
	"tee_config": {"tee_enable": false}
}`

// managedDefaults are what management.enable switches on unless the same request says otherwise.
const managedDefaults = `{
	"auto_repair": true, "auto_upgrade": true, "auto_vul_fix": true,
	"auto_repair_policy": {"approval_required": false, "restart_node": true,
		"max_parallel_repairing_nodes": "1", "max_unhealthy_nodes_threshold": "100%"},
	"auto_upgrade_policy": {"auto_upgrade_kubelet": true},
	"auto_vul_fix_policy": {"vul_level": "asap", "exclude_packages": "kernel", "restart_node": true}
}`

// autoModeKeeps are the only settings that an auto-mode pool takes from a request.
var autoModeKeeps = []string{
	"auto_mode.enable", "nodepool_info.name", "nodepool_info.resource_group_id", "auto_scaling.min_instances", "auto_scaling.max_instances",
	"scaling_group.instance_types", "scaling_group.instance_patterns", "scaling_group.data_disks", "scaling_group.vswitch_ids",
	"scaling_group.tags", "kubernetes_config.labels", "kubernetes_config.taints", "management.drift_enabled",
}

const autoModeDefaults = `{"auto_scaling": {"enable": true, "max_instances": 50, "type": "cpu"},
	"management": {"enable": true, "drift_enabled": true}, "scaling_group": {"image_type": "ContainerOS"}}`

// parse reads one of this package's own JSON constants.
func parse(constant string) object {
	var o object
	if err := json.Unmarshal([]byte(constant), &o); err != nil {
		panic(err)
	}
	return o
}

// overlay copies src over dst: objects key by key, all else whole.
func overlay(dst, src object) object {
	for key, v := range src {
		from, isObject := v.(object)
		if !isObject {
			dst[key] = v
			continue
		}
		into, ok := dst[key].(object)
		if !ok {
			into = object{}
		}
		dst[key] = overlay(into, from)
	}
	return dst
}

func clone(o object) object { return overlay(object{}, o) }

// carry copies those of the paths that src has.
func carry(dst, src object, paths ...string) object {
	for _, path := range paths {
		if v := at(src, path); v != nil {
			put(dst, path, v)
		}
	}
	return dst
}

func repairsItself(config object) bool {
	return flag(config, "management.enable") && flag(config, "management.auto_repair")
}

// applied gives the settings after a create or modify request. The vendor does not say whether
// keys left out of a block are kept, so management and auto_scaling take the harsher reading.
func applied(before, body object) object {
	config := clone(before)
	if flag(body, "auto_mode.enable") {
		overlay(config, parse(autoModeDefaults))
	}
	if flag(body, "auto_mode.enable") || flag(before, "auto_mode.enable") {
		body = carry(object{}, body, autoModeKeeps...)
	} else {
		if at(body, "management") != nil {
			config["management"] = object{"enable": false}
			carry(config, before, policyIDPath,
				"management.auto_upgrade_policy.auto_upgrade_os", "management.auto_upgrade_policy.auto_upgrade_runtime")
		}
		if at(body, "auto_scaling") != nil {
			overlay(config, parse(`{"auto_scaling": {"enable": false, "min_instances": 0, "max_instances": 0}}`))
		}
	}
	overlay(config, body)
	if management, _ := config["management"].(object); flag(config, "management.enable") {
		config["management"] = overlay(parse(managedDefaults), management)
	}
	if flag(config, "auto_scaling.enable") && text(config, "auto_scaling.type") == "" {
		put(config, "auto_scaling.type", "cpu")
	}
	if text(body, "scaling_group.login_password") != "" {
		put(config, "scaling_group.login_password", "********")
		put(config, "scaling_group.key_pair", "")
	} else if text(body, "scaling_group.key_pair") != "" {
		put(config, "scaling_group.login_password", "")
	}
	if count := config["count"]; count != nil {
		put(config, sizePath, count)
	}
	for _, option := range []string{"count", "update_nodes", "concurrency"} {
		delete(config, option)
	}
	return config
}

// wantedSize is the number of nodes that the pool is heading for.
func (p *pool) wantedSize() int {
	if flag(p.Config, "auto_scaling.enable") {
		return min(max(len(p.Nodes), number(p.Config, "auto_scaling.min_instances")), number(p.Config, "auto_scaling.max_instances"))
	}
	if at(p.Config, sizePath) == nil {
		return len(p.Nodes)
	}
	return number(p.Config, sizePath)
}

// describe renders a pool as the detail call does, or with less, as the list call does.
func (p *pool) describe(region string, detail bool) object {
	out := clone(p.Config)
	overlay(out, object{"nodepool_info": object{
		"nodepool_id": p.ID, "region_id": region, "is_default": p.name() == "default-nodepool",
		"created": stamp(p.Created), "updated": stamp(p.Updated),
	}})
	put(out, "scaling_group.scaling_group_id", "asg-"+p.ID[2:22])
	if scope, ok := at(out, "management.auto_upgrade_policy").(object); ok {
		delete(scope, "auto_upgrade_os")
		delete(scope, "auto_upgrade_runtime")
	}
	if repairsItself(out) && text(out, policyIDPath) == "" {
		derived := builtInPolicy
		if !flag(out, "management.auto_repair_policy.restart_node") {
			derived += "-without-reboots"
		}
		put(out, policyIDPath, derived)
	}
	inState := map[string]int{}
	for _, n := range p.Nodes {
		inState[n.State]++
	}
	// healthy_nodes counts instances, whatever Kubernetes thinks of them.
	out["status"] = object{
		"state": p.State, "total_nodes": len(p.Nodes), "healthy_nodes": inState["running"], "serving_nodes": inState["running"],
		"initial_nodes": inState["initial"], "removing_nodes": inState["removing"], "failed_nodes": 0, "offline_nodes": 0,
	}
	if detail {
		put(out, "status.conditions", []object{{
			"type": "ImageUpgradeReady", "status": "True", "reason": "UpgradeAvailable", "last_transition_time": stamp(p.Created),
		}})
		return out
	}
	delete(out, "host_network")
	delete(out, "intranet")
	if group, ok := out["scaling_group"].(object); ok {
		delete(group, "instance_metadata_options")
	}
	return out
}

func (s *Server) listPools(c *call) (any, *refusal) {
	pools := []object{}
	for _, p := range c.cluster.Pools {
		if name := c.query.Get("NodepoolName"); name == "" || name == p.name() {
			pools = append(pools, p.describe(Region, false))
		}
	}
	return object{"nodepools": pools}, nil
}

func (s *Server) describePool(c *call) (any, *refusal) { return c.pool.describe(Region, true), nil }

func (s *Server) createPool(c *call) (any, *refusal) {
	if policy, ok := at(c.body, "management.auto_repair_policy").(object); ok {
		delete(policy, "auto_repair_policy_id") // Only a modify can bind a policy.
	}
	config := applied(parse(poolDefaults), c.body)
	if err := s.checkWrite(c, config); err != nil {
		return nil, err
	}
	p := s.addPool(c.cluster, config, time.Now())
	t := s.startTask(c.cluster, p, &task{Type: taskCreate})
	return object{"nodepool_id": p.ID, "task_id": t.ID}, nil
}

func (s *Server) addPool(c *cluster, config object, created time.Time) *pool {
	p := &pool{ID: s.account.newID("np", 32), State: "active", Created: created, Updated: created, Config: config}
	c.Pools = append(c.Pools, p)
	return p
}

func (s *Server) modifyPool(c *call) (any, *refusal) {
	was := text(c.pool.Config, "auto_scaling.type")
	asked := text(c.body, "auto_scaling.type")
	if was != "" && asked != "" && was != asked {
		return nil, invalid("auto_scaling.type cannot be modified")
	}
	if text(c.body, policyIDPath) != "" && !strings.HasPrefix(c.cluster.Spec, "ack.pro.") {
		return nil, invalid("repair policies need a Pro cluster")
	}
	config := applied(c.pool.Config, c.body)
	if err := s.checkWrite(c, config); err != nil {
		return nil, err
	}
	before := c.pool.Config
	c.pool.Config = config
	c.pool.Updated = time.Now()
	if flag(c.body, "update_nodes") {
		for _, n := range c.pool.Nodes {
			n.relabel(before, config)
		}
	}
	t := s.startTask(c.cluster, c.pool, &task{Type: taskUpdate})
	return object{"nodepool_id": c.pool.ID, "task_id": t.ID}, nil
}

func (s *Server) checkWrite(c *call, config object) *refusal {
	if err := checkRequest(c.body); err != nil {
		return err
	}
	name := text(config, "nodepool_info.name")
	if slices.ContainsFunc(c.cluster.Pools, func(p *pool) bool { return p != c.pool && p.name() == name }) {
		return serviceError(http.StatusBadRequest, "NodePoolNameAlreadyExist", "The cluster already has a node pool named %s.", name)
	}
	return checkPool(c.cluster, config, c.body)
}

func (s *Server) scalePool(c *call) (any, *refusal) {
	count := number(c.body, "count")
	if count < 1 || count > 500 {
		return nil, invalid("count must be in [1, 500]")
	}
	if flag(c.pool.Config, "auto_scaling.enable") {
		return nil, invalid("the node pool scales automatically")
	}
	put(c.pool.Config, sizePath, float64(c.pool.wantedSize()+count))
	return s.taskReply(c, &task{Type: taskUpdate})
}

func (s *Server) deletePool(c *call) (any, *refusal) {
	if len(c.pool.Nodes) > 0 && c.query.Get("force") != "true" {
		return nil, serviceError(http.StatusBadRequest, "NodePoolNotEmpty", "The node pool still has instances.")
	}
	return s.taskReply(c, &task{Type: taskDelete, Todo: c.pool.nodeNames(), Drain: true})
}
