package ack

import (
	"slices"

	"example.com/watchbill/internal/model/form"
)

// maxPoolSize bounds a fixed size. ACK publishes no limit; this one catches a slip of the finger.
const maxPoolSize = 5000

// scalingGroupFields describe the pool's instances. A Lingjun pool takes only the vSwitches.
var scalingGroupFields = group("scaling_group", "Instances",
	shown(
		integer("desired_size", "Nodes", "").atMost(maxPoolSize).prefill(2).required().ordinary().when(form.All(isECS, form.Not(autoscaling))),
		texts("instance_types", "Instance types", "In order of preference. Several guard against one being sold out.").
			between(1, 10).names(shared).ordinary().when(isECS),
		texts("vswitch_ids", "vSwitches", "They decide the zones, in order of priority.").between(1, 8).names(shared).ordinary()),
	onlyWhen(isECS, slices.Concat(
		folded("Choose instance types by attributes", patternFields),
		onlyWhen(notAutoMode, slices.Concat(
			folded("Image and sign-in", imageFields...),
			folded("Billing and spot instances", billingFields...),
			folded("Placement and reserved capacity", placementFields...),
			folded("Network and security", securityFields...),
			folded("Disks", systemDiskFields...))),
		folded("Disks", dataDiskFields, diskInitFields.when(notAutoMode)),
		folded("ECS tags", rows("tags", "ECS tags", "They go on the instances, not on the Nodes.",
			shown(text("key", "Key", "").required().atMost(128), text("value", "Value", ""))).keyedBy("key")))),
).when(form.Any(isECS, isLingjun))

var patternFields = rows("instance_patterns", "Selectors", "Instead of naming instance types.", shown(
	text("instance_family_level", "Family level", "").suggest("EnterpriseLevel", "EntryLevel"),
	integer("min_cpu_cores", "Fewest vCPUs", ""),
	integer("max_cpu_cores", "Most vCPUs", ""),
	decimal("min_memory_size", "Least memory", "").in("GiB"),
	decimal("max_memory_size", "Most memory", "").in("GiB")),
	folded("More attributes",
		integer("cores", "Exactly this many vCPUs", ""),
		decimal("memory", "Exactly this much memory", "").in("GiB"),
		texts("cpu_architectures", "CPU architectures", "", "X86", "ARM"),
		texts("instance_categories", "Categories", "", "General-purpose", "Compute-optimized", "Memory-optimized"),
		texts("instance_type_families", "Families", "Such as ecs.g8i."),
		texts("excluded_instance_types", "Excluded types", "A final * excludes a family."),
		integer("maximum_gpu_amount", "Most GPUs", ""),
		integer("minimum_eni_quantity", "Fewest network interfaces", ""),
		integer("minimum_eni_private_ip_address_quantity", "Fewest IPv4 addresses on an interface", ""),
		integer("minimum_eni_ipv6_address_quantity", "Fewest IPv6 addresses on an interface", "")))

var imageFields = shown(
	text("image_type", "Operating system", "").ordinary().suggest(
		"AliyunLinux3ContainerOptimized", "AliyunLinux3", "AliyunLinux3Arm64", "AliyunLinux3Security",
		"AliyunLinux4", "AliyunLinux4ContainerOptimized",
		"ContainerOS", "Ubuntu", "Windows", "WindowsCore", "AliyunLinux", "AliyunLinuxSecurity", "CentOS"),
	text("image_id", "Image", "ACK's current one, if left empty.").names(shared),
	group("cpu_options", "CPU options", shown(
		choice("nested_virtualization", "Nested virtualization", "Lets nodes run virtual machines.",
			"disabled", "Off", "enabled", "On"))).fixed(),
	text("key_pair", "SSH key pair", "").names(shared).ordinary(),
	field(form.Secret, "login_password", "SSH password", "Instead of a key pair.").between(8, 30),
	boolean("login_as_non_root", "Sign in as ecs-user", "Otherwise as root.").fixed(),
)

var (
	subscribed = form.Is("instance_charge_type", "PrePaid")
	usesSpot   = form.Is("spot_strategy", "SpotWithPriceLimit", "SpotAsPriceGo")
)

var billingFields = shown(
	choice("instance_charge_type", "Billing", "", "PostPaid", "Pay as you go", "PrePaid", "Subscription").
		prefill("PostPaid").orElse("PostPaid").required(),
	integer("period", "Length of the subscription", "").atLeast(1).when(subscribed),
	choice("period_unit", "Counted in", "", "Month", "Months", "Week", "Weeks").prefill("Month").when(subscribed),
	boolean("auto_renew", "Renew automatically", "").orElse(false).when(subscribed),
	integer("auto_renew_period", "Length of a renewal", "").atLeast(1).orElse(1).when(form.Is("auto_renew", true)),
	choice("spot_strategy", "Spot instances", "ECS can take them back at short notice.",
		"NoSpot", "None", "SpotAsPriceGo", "At the market price", "SpotWithPriceLimit", "Up to a price").orElse("NoSpot"),
	rows("spot_price_limit", "Highest prices", "", shown(
		text("instance_type", "Instance type", "").required(),
		text("price_limit", "Price an hour", "In the account's currency.").required().matching(`^\d+(\.\d+)?$`, "Give a price such as 0.39."),
	)).keyedBy("instance_type").when(form.Is("spot_strategy", "SpotWithPriceLimit")),
	integer("spot_instance_pools", "Spread over the cheapest types", "How many of them.").between(1, 10).when(usesSpot),
	boolean("spot_instance_remedy", "Replace nodes that are taken back", "").when(usesSpot),
	integer("on_demand_base_capacity", "Pay-as-you-go nodes before any spot", "").atMost(1000).when(usesSpot),
	integer("on_demand_percentage_above_base_capacity", "Pay-as-you-go share of the rest", "").atMost(100).in("%").when(usesSpot),
	choice("scaling_policy", "Nodes that are scaled in", "Stopped ones return faster, and their disks are still billed.",
		"release", "Are released", "recycle", "Are stopped").orElse("release"),
)

var placementFields = shown(
	choice("multi_az_policy", "Choice of zone", "",
		"PRIORITY", "In the order of the vSwitches", "BALANCE", "Spread evenly", "COST_OPTIMIZED", "Cheapest first").
		orElse("PRIORITY").ordinary(),
	boolean("compensate_with_on_demand", "Pay as you go when there is no spot", "").when(form.Is("multi_az_policy", "COST_OPTIMIZED")),
	text("deploymentset_id", "Deployment set", "Spreads the nodes over physical hosts.").names(shared),
	group("private_pool_options", "One reservation", shown(
		choice("match_criteria", "Reservation to use", "",
			"Open", "Any open one, then public capacity", "Target", "This one, or fail", "None", "None"),
		text("id", "Private pool", "").names(shared))),
	group("resource_pool_options", "Several reservations", shown(
		choice("strategy", "Reservations to use", "",
			"PrivatePoolFirst", "These, then open ones, then public capacity",
			"PrivatePoolOnly", "These, or fail", "None", "None").orElse("None"),
		texts("private_pool_ids", "Private pools", "").between(1, 20).names(shared))).when(form.Not(subscribed)),
)

var securityFields = shown(
	texts("security_group_ids", "Security groups", "").names(shared),
	integer("internet_max_bandwidth_out", "Public bandwidth", "Gives each node a public address.").between(1, 100).in("Mbit/s"),
	choice("internet_charge_type", "Billing of public traffic", "", "PayByTraffic", "By volume", "PayByBandwidth", "By bandwidth"),
	texts("rds_instances", "RDS instances", "Their allow lists will admit the nodes.").names(guarded),
	text("ram_role_name", "RAM role of the nodes", "The cluster's worker role, if left empty.").names(guarded).fixed(),
	group("instance_metadata_options", "Instance metadata", shown(
		choice("http_tokens", "Access to metadata", "", "optional", "With or without a token", "required", "With a token only").
			orElse("optional"))).fixed(),
	boolean("security_hardening_os", "Alibaba Cloud's OS hardening", "").orElse(false).fixed(),
	boolean("soc_enabled", "MLPS 2.0 hardening", "").fixed(),
)

var (
	systemDiskTypes = []string{
		"cloud_essd", "ESSD", "cloud_auto", "ESSD AutoPL", "cloud_essd_entry", "ESSD Entry",
		"cloud_ssd", "Standard SSD", "cloud_efficiency", "Ultra disk",
	}
	dataDiskTypes = slices.Concat(systemDiskTypes, []string{
		"cloud", "Basic disk", "elastic_ephemeral_disk_standard", "Ephemeral, standard", "elastic_ephemeral_disk_premium", "Ephemeral, premium",
	})
	performanceLevels = []string{"PL0", "PL0", "PL1", "PL1", "PL2", "PL2", "PL3", "PL3"}
)

// systemDiskFields, like the data disks, start as ESSD: recent instance types cannot attach ACK's own default.
var systemDiskFields = shown(
	texts("system_disk_categories", "System disk types to try in turn", "Instead of one type.",
		"cloud_essd", "cloud_auto", "cloud_essd_entry", "cloud_ssd", "cloud_efficiency"),
	choice("system_disk_category", "System disk type", "Recent instance types take only the ESSD kinds.", systemDiskTypes...).
		prefill("cloud_essd").orElse("cloud_efficiency").ordinary().whenOrOn(form.Not(form.Has("system_disk_categories"))),
	integer("system_disk_size", "System disk size", "").between(20, 2048).in("GiB").ordinary(),
	choice("system_disk_performance_level", "System disk performance", "", performanceLevels...).
		when(form.Any(form.Is("system_disk_category", "cloud_essd"), func(f *form.Field) bool {
			return slices.Contains(f.Get("system_disk_categories").Strings(), "cloud_essd")
		})),
	boolean("system_disk_bursting_enabled", "System disk may burst", "").whenOrOn(form.Is("system_disk_category", "cloud_auto")),
	integer("system_disk_provisioned_iops", "System disk's extra IOPS", "").atMost(50000).
		whenOrOn(form.Is("system_disk_category", "cloud_auto")),
	boolean("system_disk_encrypted", "Encrypt the system disk", ""),
	choice("system_disk_encrypt_algorithm", "Cipher", "", "aes-256", "AES-256").when(form.Is("system_disk_encrypted", true)),
	text("system_disk_kms_key_id", "KMS key", "").names(shared).when(form.Is("system_disk_encrypted", true)),
	text("system_disk_snapshot_policy_id", "System disk's snapshot policy", "").names(shared),
	boolean("enable_high_density_mode", "High-density disks", "Lets a node attach more disks."),
)

// dataDiskFields include three deprecated ones, which an edited disk would otherwise lose.
var dataDiskFields = rows("data_disks", "Data disks", "", shown(
	choice("category", "Type", "", dataDiskTypes...).prefill("cloud_essd").orElse("cloud_efficiency"),
	integer("size", "Size", "").between(40, 32768).orElse(120).in("GiB").
		when(func(f *form.Field) bool { return !f.Get("snapshot_id").IsSet() }),
	choice("performance_level", "Performance", "", performanceLevels...).when(form.Is("category", "cloud_essd")),
	boolean("bursting_enabled", "May burst", "").whenOrOn(form.Is("category", "cloud_auto")),
	integer("provisioned_iops", "Extra IOPS", "").atMost(50000).whenOrOn(form.Is("category", "cloud_auto")),
	choice("encrypted", "Encrypt", "", "true", "Yes", "false", "No").orElse("false"),
	text("kms_key_id", "KMS key", "").names(shared).when(form.Is("encrypted", "true"))),
	folded("Name, snapshots and mounting",
		text("disk_name", "Name", "").between(2, 128).
			matching(`^\p{L}[\p{L}\d:_-]*$`, "Start with a letter, then use letters, digits, colons, underscores and hyphens."),
		text("device", "Device", "").matching(`^/dev/xvd[b-z]$`, "Give a device from /dev/xvdb to /dev/xvdz."),
		text("snapshot_id", "Start from a snapshot", "It decides the size.").names(guarded),
		text("auto_snapshot_policy_id", "Snapshot policy", "").names(shared),
		boolean("auto_format", "Format and mount", "Deprecated in favour of disk preparation."),
		choice("file_system", "File system", "", "ext4", "ext4", "xfs", "xfs").when(form.Is("auto_format", true)),
		text("mount_target", "Mount path", "").when(form.Is("auto_format", true)))).atMost(10)

var diskInitFields = rows("disk_init", "Disk preparation", "Formats and mounts disks by their names.", shown(
	text("disk_name", "Disk", "").required(),
	text("mkfs_type", "File system", "").suggest("ext4", "xfs"),
	text("mount_target", "Mount path", ""),
	boolean("mount_for_runtime", "Keep containers' data on it", ""),
	boolean("local_disk", "It is a local disk", ""))).keyedBy("disk_name")
