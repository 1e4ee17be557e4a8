package sim

import (
	"math"
	"strings"
)

// shape describes a JSON value that the service accepts.
type shape struct {
	kind       string // string, bool, int, float, strings, map, object or objects
	fields     map[string]shape
	createOnly bool
}

// members are the parts of an object's shape.
type members map[string]shape

// of gives the named members one kind. A name that ends in ! is ignored by a modify.
func of(kind, names string) members { return named(names, shape{kind: kind}) }

func block(name string, parts ...members) members { return named(name, compound("object", parts)) }

func blocks(name string, parts ...members) members { return named(name, compound("objects", parts)) }

func request(parts ...members) shape { return compound("object", parts) }

func named(names string, s shape) members {
	out := members{}
	for name := range strings.FieldsSeq(names) {
		name, s.createOnly = strings.CutSuffix(name, "!")
		out[name] = s
	}
	return out
}

func compound(kind string, parts []members) shape {
	s := shape{kind: kind, fields: map[string]shape{}}
	for _, part := range parts {
		for name, member := range part {
			s.fields[name] = member
		}
	}
	return s
}

// read refuses a value of the wrong JSON type and drops what the service would not look at.
func (s shape) read(path string, v any, modifying bool) (any, *refusal) {
	ok := false
	switch v := v.(type) {
	case string:
		ok = s.kind == "string"
	case bool:
		ok = s.kind == "bool"
	case float64:
		ok = s.kind == "float" || s.kind == "int" && v == math.Trunc(v)
	case object:
		if s.kind == "object" {
			return s.readObject(path, v, modifying)
		}
		ok = s.kind == "map"
	case []any:
		if s.kind == "strings" || s.kind == "objects" {
			return s.readArray(path, v, modifying)
		}
	}
	if !ok {
		return nil, invalid("cannot unmarshal %T into field %s of type %s", v, strings.TrimPrefix(path, "."), s.kind)
	}
	return v, nil
}

func (s shape) readObject(path string, in object, modifying bool) (object, *refusal) {
	out := object{}
	for name, v := range in {
		member, known := s.fields[name]
		if !known || v == nil || modifying && member.createOnly {
			continue
		}
		read, err := member.read(path+"."+name, v, modifying)
		if err != nil {
			return nil, err
		}
		out[name] = read
	}
	return out, nil
}

func (s shape) readArray(path string, in []any, modifying bool) ([]any, *refusal) {
	item := shape{kind: strings.TrimSuffix(s.kind, "s"), fields: s.fields}
	out := make([]any, len(in))
	for i, v := range in {
		var err *refusal
		if out[i], err = item.read(path, v, modifying); err != nil {
			return nil, err
		}
	}
	return out, nil
}

var kubeletShape = []members{
	of("strings", "allowedUnsafeSysctls clusterDNS"),
	of("int", `containerLogMaxFiles containerLogMaxWorkers eventBurst eventRecordQPS imageGCHighThresholdPercent
		imageGCLowThresholdPercent kubeAPIBurst kubeAPIQPS maxPods podPidsLimit readOnlyPort registryBurst registryPullQPS`),
	of("string", "containerLogMaxSize containerLogMonitorInterval cpuCFSQuotaPeriod "+
		"cpuManagerPolicy memoryManagerPolicy topologyManagerPolicy"),
	of("bool", "cpuCFSQuota serializeImagePulls serverTLSBootstrap"),
	of("map", "evictionHard evictionSoft evictionSoftGracePeriod featureGates kubeReserved systemReserved"),
	blocks("reservedMemory", of("map", "limits"), of("int", "numaNode")),
	block("tracing", of("string", "endpoint"), of("int", "samplingRatePerMillion")),
}

var poolShape = request(
	block("nodepool_info", of("string", "name type! resource_group_id")),
	block("auto_mode!", of("bool", "enable")),
	of("int", "count!"),
	block("auto_scaling", of("bool", "enable"), of("int", "min_instances max_instances"), of("string", "type")),
	block("management",
		of("bool", "enable auto_fault_diagnosis auto_repair drift_enabled auto_upgrade auto_vul_fix"),
		block("auto_repair_policy", of("bool", "approval_required restart_node"),
			of("string", "max_parallel_repairing_nodes max_unhealthy_nodes_threshold auto_repair_policy_id")),
		block("auto_upgrade_policy", of("bool", "auto_upgrade_kubelet auto_upgrade_os auto_upgrade_runtime")),
		block("auto_vul_fix_policy", of("string", "vul_level exclude_packages"), of("bool", "restart_node")),
		block("upgrade_config", of("bool", "auto_upgrade"), of("int", "max_unavailable surge surge_percentage"))),
	block("kubernetes_config",
		of("bool", "cms_enabled unschedulable"),
		of("string", "cpu_policy node_name_mode runtime runtime_version pre_user_data user_data"),
		blocks("labels", of("string", "key value")),
		blocks("taints", of("string", "key value effect"))),
	blocks("node_components!", of("string", "name version"),
		block("config", of("map", "custom_config"), blocks("envs", of("string", "name value")))),
	block("node_config!", block("kubelet_configuration", kubeletShape...)),
	block("scaling_group",
		of("int", `desired_size internet_max_bandwidth_out period auto_renew_period spot_instance_pools on_demand_base_capacity
			on_demand_percentage_above_base_capacity system_disk_size system_disk_provisioned_iops`),
		of("string", `scaling_policy image_type image_id multi_az_policy deploymentset_id internet_charge_type instance_charge_type
			period_unit spot_strategy system_disk_category system_disk_performance_level system_disk_encrypt_algorithm
			system_disk_kms_key_id system_disk_snapshot_policy_id key_pair login_password ram_role_name! security_group_id!`),
		of("bool", `auto_renew spot_instance_remedy compensate_with_on_demand system_disk_bursting_enabled system_disk_encrypted
			enable_high_density_mode login_as_non_root! security_hardening_os! soc_enabled!`),
		of("strings", "instance_types rds_instances vswitch_ids security_group_ids system_disk_categories"),
		block("cpu_options!", of("string", "nested_virtualization")),
		block("instance_metadata_options!", of("string", "http_tokens")),
		block("private_pool_options", of("string", "id match_criteria")),
		block("resource_pool_options", of("strings", "private_pool_ids"), of("string", "strategy")),
		blocks("tags", of("string", "key value")),
		blocks("spot_price_limit", of("string", "instance_type price_limit")),
		blocks("instance_patterns",
			of("int", `cores min_cpu_cores max_cpu_cores maximum_gpu_amount minimum_eni_quantity
				minimum_eni_ipv6_address_quantity minimum_eni_private_ip_address_quantity`),
			of("float", "memory min_memory_size max_memory_size max_price"),
			of("string", "instance_family_level"),
			of("strings", "cpu_architectures excluded_instance_types instance_categories instance_type_families")),
		blocks("data_disks",
			of("string", `category performance_level encrypted kms_key_id device disk_name snapshot_id auto_snapshot_policy_id
				file_system mount_target`),
			of("int", "size provisioned_iops"), of("bool", "bursting_enabled auto_format")),
		blocks("disk_init", of("string", "disk_name mkfs_type mount_target"), of("bool", "local_disk mount_for_runtime"))),
	block("tee_config", of("bool", "tee_enable")),
	of("bool", "host_network! intranet! update_nodes concurrency"),
	of("string", "interconnect_mode!"),
	block("eflo_node_group!", of("string", "cluster_id group_id worker_ram_role_name"), of("bool", "auto_attach_enabled")),
)

var (
	scaleShape          = request(of("int", "count"))
	checkShape          = request(of("string", "type target"), of("map", "options"))
	clusterUpgradeShape = request(of("string", "next_version"), of("bool", "master_only"))
	repairShape         = request(of("strings", "nodes"), blocks("operations", of("string", "operation_id"), of("strings", "args")))
	upgradeShape        = request(
		of("string", "kubernetes_version image_id runtime_type runtime_version"),
		of("bool", "use_replace ignore_warning_check"), of("strings", "node_names"),
		block("rolling_policy", of("int", "max_parallelism batch_interval max_failed_nodes"), of("string", "pause_policy")))
	fixShape = request(of("strings", "vuls nodes"), of("bool", "auto_restart"),
		block("rollout_policy", of("int", "max_parallelism")))
	nodeConfigShape = request(block("kubelet_config", kubeletShape...), of("strings", "node_names"),
		block("rolling_policy", of("int", "max_parallelism max_failed_nodes")))
	policyShape = request(of("string", "name resource_type resource_sub_type"),
		blocks("rules", blocks("incidents", of("string", "name type")),
			blocks("repair_procedure", of("string", "name"), of("map", "config"),
				block("intervention", of("bool", "enable"), of("string", "type"),
					block("inquiring_label", of("string", "key value")), block("approved_label", of("string", "key value"))))))
)
