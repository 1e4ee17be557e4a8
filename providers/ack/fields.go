package ack

import (
	"slices"

	"example.com/watchbill/internal/model/form"
)

// The names, types and limits in this table and in rules.go are those of Alibaba Cloud's SDK
// (@alicloud/cs20151215 7.2.0, Apache-2.0), with facts from its Terraform provider's documentation.

var (
	inAutoMode  = form.Is("/auto_mode/enable", true)
	notAutoMode = form.Not(inAutoMode)
	isEdge      = form.Is("/nodepool_info/type", "edge")
	isLingjun   = form.Is("/nodepool_info/type", "lingjun")
	// isECS holds for the ordinary pools, whose instances ACK creates itself.
	isECS       = form.Not(form.Is("/nodepool_info/type", "edge", "lingjun", "hybrid"))
	autoscaling = form.Any(inAutoMode, form.Is("/auto_scaling/enable", true))
)

// poolFields is every setting of a node pool, in the order of the form. A condition looks only at fields above its own.
var poolFields = slices.Concat(
	shown(group("nodepool_info", "Node pool",
		shown(text("name", "Name", "").required().ordinary().between(1, 63).
			matching(`^[A-Za-z0-9一-鿿][A-Za-z0-9一-鿿-]*$`, "Use letters, digits and hyphens, and do not start with a hyphen."),
			choice("type", "Type", "", "ess", "ECS instances", "edge", "Edge", "lingjun", "Lingjun", "hybrid", "Hybrid cloud").
				prefill("ess").orElse("ess").fixed(),
			text("resource_group_id", "Resource group", "").names(shared)))),
	shown(group("auto_mode", "Let ACK run the pool",
		shown(boolean("enable", "Auto mode", "ACK chooses and locks all but the few settings that stay in view.").orElse(false))).
		when(isECS).fixed()),
	onlyWhen(isEdge, shown(
		choice("interconnect_mode", "Link to the cloud", "", "basic", "Over the internet", "private", "Leased line, VPN or CEN").fixed(),
		boolean("intranet", "Nodes reach each other", "They have layer 3 paths between them.").fixed(),
		boolean("host_network", "Host networking", "Pods share their node's addresses and ports.").fixed())),
	shown(group("eflo_node_group", "Lingjun group", shown(
		text("cluster_id", "Lingjun cluster", "").required().names(shared),
		text("group_id", "Lingjun group", "").required().names(guarded),
		boolean("auto_attach_enabled", "Add its nodes automatically", ""),
		text("worker_ram_role_name", "RAM role of the nodes", "").names(guarded))).when(isLingjun).fixed()),
	shown(autoScalingFields, scalingGroupFields, managementFields),
	folded("Labels, taints and scripts", kubernetesFields,
		boolean("update_nodes", "Also relabel the running nodes", "Otherwise only new nodes get the changed labels and taints.").laterOnly().
			when(func(f *form.Field) bool {
				return f.Get("kubernetes_config/labels").Changed() || f.Get("kubernetes_config/taints").Changed()
			})),
	onlyWhen(notAutoMode, slices.Concat(
		folded("Kubelet and node components",
			group("node_config", "Node configuration", shown(group("kubelet_configuration", "Kubelet", kubeletFields))).fixed(),
			componentFields),
		folded("Other options",
			group("tee_config", "Confidential computing", shown(boolean("tee_enable", "Use a trusted execution environment", ""))).when(isECS),
			boolean("concurrency", "Modify concurrently", "An option of the request, whose effect ACK does not document.").laterOnly()))),
)

var autoScalingFields = group("auto_scaling", "Autoscaling",
	shown(boolean("enable", "Autoscale", "").prefill(false).orElse(false).ordinary().when(notAutoMode)),
	onlyWhen(autoscaling, shown(
		integer("min_instances", "Minimum nodes", "Created at once. Instances attached by hand do not count.").
			between(0, 2000).required().ordinary(),
		integer("max_instances", "Maximum nodes", "").between(0, 2000).required().ordinary(),
		choice("type", "Kind of instance", "Cannot be changed later.", "cpu", "Ordinary", "gpu", "GPU", "gpushare", "Shared GPU", "spot", "Spot").
			orElse("cpu").when(notAutoMode).fixed()))).when(isECS)

const (
	limitPattern = `^([1-9][0-9]{0,4}|100000|([1-9][0-9]?|100)%)$`
	limitHelp    = "Give a count from 1 to 100000, or a percentage such as 20%."
)

// managementFields prefill what is safe: left to itself, ACK takes enable to mean unasked upgrades and reboots too.
var managementFields = group("management", "Repair and upkeep",
	shown(
		boolean("enable", "Let ACK look after the nodes", "For repairs, upgrades and CVE fixes.").
			prefill(false).orElse(false).ordinary().when(notAutoMode),
		boolean("drift_enabled", "Rotate nodes", "ACK replaces nodes that differ from the pool's settings.").orElse(true).when(inAutoMode)),
	onlyWhen(form.Is("enable", true), slices.Concat(
		shown(
			boolean("auto_repair", "Repair faulty nodes", "").prefill(true).orElse(true),
			group("auto_repair_policy", "Repairs", shown(
				choice("auto_repair_policy_id", "Repair policy",
					"Replaces the reboot switch for good. A policy can also ask before it repairs a component.").laterOnly(),
				boolean("approval_required", "Ask before repairing", "Repairs of hardware and GPU faults wait in Watchbill's queue.").
					prefill(true).orElse(false),
				boolean("restart_node", "Reboot without asking", "When restarting the kubelet or the runtime has not helped.").
					prefill(false).orElse(true).when(form.Not(form.Has("auto_repair_policy_id"))),
				text("max_parallel_repairing_nodes", "Repairs at once", "A count or a percentage.").
					orElse("1").matching(limitPattern, limitHelp).ordinary(),
				text("max_unhealthy_nodes_threshold", "Stop repairing above", "Faulty nodes, as a count or a percentage.").orElse("100%").
					matching(limitPattern, limitHelp).ordinary())).when(form.Is("auto_repair", true)),
			boolean("auto_fault_diagnosis", "Diagnose ECS faults", "Instance faults that ECS finds lead to repairs.").when(isECS),
			boolean("auto_upgrade", "Upgrade nodes without asking", "").prefill(false).orElse(true),
			group("auto_upgrade_policy", "Upgrades", shown(
				boolean("auto_upgrade_kubelet", "Upgrade the kubelet", "").orElse(true),
				boolean("auto_upgrade_os", "Upgrade the operating system", "Off in a new pool. ACK does not report this setting."),
				boolean("auto_upgrade_runtime", "Upgrade the runtime", "On in a new pool. ACK does not report this setting."),
			)).when(form.Is("auto_upgrade", true)),
			boolean("auto_vul_fix", "Fix CVEs without asking", "").prefill(false).orElse(true),
			group("auto_vul_fix_policy", "CVE fixes", shown(
				collection(form.List, form.Field{Type: form.Choice, Choices: severities},
					"vul_level", "Severities", "High alone, if none is chosen.").orElse([]any{"asap"}),
				text("exclude_packages", "Packages to leave alone", "").orElse("kernel"),
				boolean("restart_node", "Reboot to fix", "Nobody is asked first.").prefill(false).orElse(true))).when(form.Is("auto_vul_fix", true))),
		folded("Surge during upgrades", group("upgrade_config", "Surge", shown(
			integer("max_unavailable", "Nodes down at once", "ACK has deprecated these three settings.").between(1, 1000).orElse(1),
			integer("surge", "Spare nodes", "Added for the time of an upgrade."),
			integer("surge_percentage", "Spare nodes as a share", "Instead of a number.").in("%")))))))

var severities = options("asap", "High", "later", "Medium", "nntf", "Low")

const (
	labelKeyPattern   = `^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$`
	labelValuePattern = `^[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$`
	labelHelp         = "Use up to 63 letters, digits, hyphens, dots and underscores, with a letter or digit at each end."
)

var labelParts = shown(
	text("key", "Key", "").required().matching(labelKeyPattern, labelHelp+" A domain and a slash may come first."),
	text("value", "Value", "").matching(labelValuePattern, labelHelp))

var kubernetesFields = group("kubernetes_config", "Kubernetes",
	shown(
		rows("labels", "Node labels", "", labelParts).keyedBy("key").ordinary(),
		rows("taints", "Taints", "", labelParts, shown(
			choice("effect", "Effect", "", "NoSchedule", "NoSchedule", "PreferNoSchedule", "PreferNoSchedule", "NoExecute", "NoExecute").
				orElse("NoSchedule")),
		).matchedBy("key").ordinary()),
	onlyWhen(notAutoMode, shown(
		choice("runtime", "Container runtime", "", "containerd", "containerd", "Sandboxed-Container.runv", "Sandboxed", "docker", "Docker").
			orElse("containerd"),
		text("runtime_version", "Runtime version", "The cluster's, if left empty."),
		choice("cpu_policy", "CPU manager policy", "", "none", "None", "static", "Static: exclusive cores for pods that qualify").orElse("none"),
		text("node_name_mode", "Node naming", "Written as customized,PREFIX,ip,SUFFIX. Also names the instance and the host."),
		boolean("unschedulable", "New nodes join cordoned", ""),
		boolean("cms_enabled", "Install CloudMonitor", "").orElse(false),
		script("pre_user_data", "Script before joining", "Runs as root on each new node."),
		script("user_data", "Script after joining", "Runs as root on each new node."))))

var componentFields = rows("node_components", "Node components", "", shown(
	text("name", "Component", "").required().suggest("kubelet"),
	text("version", "Version", "Such as 1.33.3-aliyun.1."),
	group("config", "Settings", shown(
		field(form.JSON, "custom_config", "Custom settings", "A JSON object."),
		rows("envs", "Environment", "", shown(text("name", "Name", "").required(), text("value", "Value", "").sensitive())).keyedBy("name"))),
)).keyedBy("name").fixed()

var kubeletFields = shown(
	integer("maxPods", "Pods per node", ""),
	integer("podPidsLimit", "Processes per pod", "-1 lifts the limit.").atLeast(-1),
	textMap("kubeReserved", "Reserved for Kubernetes", "Such as cpu: 200m."),
	textMap("systemReserved", "Reserved for the system", "Such as memory: 1Gi."),
	rows("reservedMemory", "Memory reserved by NUMA node", "", shown(integer("numaNode", "NUMA node", ""), textMap("limits", "Amounts", ""))),
	textMap("evictionHard", "Hard eviction thresholds", "Such as memory.available: 300Mi."),
	textMap("evictionSoft", "Soft eviction thresholds", ""),
	textMap("evictionSoftGracePeriod", "Soft eviction grace periods", "Such as memory.available: 90s."),
	choice("cpuManagerPolicy", "CPU manager policy", "", "none", "None", "static", "Static"),
	text("memoryManagerPolicy", "Memory manager policy", "").suggest("None", "Static"),
	text("topologyManagerPolicy", "Topology manager policy", "").suggest("none", "best-effort", "restricted", "single-numa-node"),
	boolean("cpuCFSQuota", "Enforce CPU limits", ""),
	text("cpuCFSQuotaPeriod", "CFS period", "Such as 100ms."),
	integer("imageGCHighThresholdPercent", "Image clean-up starts at", "").atMost(100).in("%"),
	integer("imageGCLowThresholdPercent", "Image clean-up stops at", "").atMost(100).in("%"),
	boolean("serializeImagePulls", "Pull one image at a time", ""),
	integer("registryPullQPS", "Image pulls a second", "0 lifts the limit.").atMost(50),
	integer("registryBurst", "Burst of image pulls", "").atMost(100),
	integer("kubeAPIQPS", "API requests a second", "").atMost(50),
	integer("kubeAPIBurst", "Burst of API requests", "").atMost(100),
	integer("eventRecordQPS", "Events a second", "0 lifts the limit.").atMost(50),
	integer("eventBurst", "Burst of events", "").atMost(100),
	text("containerLogMaxSize", "Size of a log file", "Such as 10Mi."),
	integer("containerLogMaxFiles", "Log files kept", "For each container."),
	integer("containerLogMaxWorkers", "Log rotations at once", ""),
	text("containerLogMonitorInterval", "Time between log checks", "Such as 10s."),
	texts("clusterDNS", "DNS servers", ""),
	texts("allowedUnsafeSysctls", "Unsafe sysctls that pods may set", ""),
	collection(form.Map, form.Field{Type: form.Boolean}, "featureGates", "Feature gates", ""),
	integer("readOnlyPort", "Read-only port", "Serves without authentication; 0 closes it.").atMost(65535),
	boolean("serverTLSBootstrap", "Request the serving certificate by CSR", ""),
	group("tracing", "Tracing", shown(
		text("endpoint", "Collector", "As host:port."),
		integer("samplingRatePerMillion", "Spans kept in a million", "").atMost(1_000_000))),
)
