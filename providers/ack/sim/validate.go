package sim

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	poolName = regexp.MustCompile(`^[\p{Han}A-Za-z0-9][\p{Han}A-Za-z0-9-]{0,62}$`)
	// essdOnly matches the instance types of the seventh generation and later.
	essdOnly = regexp.MustCompile(`^ecs\.[a-z]+[7-9]`)

	allowedWords = map[string]string{
		"nodepool_info.type":                              "ess edge lingjun hybrid",
		"auto_scaling.type":                               "cpu gpu gpushare spot",
		"kubernetes_config.cpu_policy":                    "none static",
		"kubernetes_config.runtime":                       "containerd docker Sandboxed-Container.runv",
		"scaling_group.instance_charge_type":              "PrePaid PostPaid",
		"scaling_group.multi_az_policy":                   "PRIORITY COST_OPTIMIZED BALANCE",
		"scaling_group.scaling_policy":                    "release recycle",
		"scaling_group.spot_strategy":                     "NoSpot SpotWithPriceLimit SpotAsPriceGo",
		"scaling_group.cpu_options.nested_virtualization": "enabled disabled",
		"interconnect_mode":                               "basic private",
	}

	allowedRanges = map[string][2]int{
		"auto_scaling.min_instances":               {0, 2000},
		"auto_scaling.max_instances":               {0, 2000},
		"scaling_group.desired_size":               {0, 5000},
		"scaling_group.system_disk_size":           {20, 2048},
		"scaling_group.internet_max_bandwidth_out": {0, 100},
		"scaling_group.on_demand_base_capacity":    {0, 1000},
	}
)

// checkRequest refuses what is wrong in the request body alone.
func checkRequest(body object) *refusal {
	for path, words := range allowedWords {
		if v := text(body, path); v != "" && !slices.Contains(strings.Fields(words), v) {
			return invalid("%s must be one of: %s", path, words)
		}
	}
	for path, span := range allowedRanges {
		if n := number(body, path); at(body, path) != nil && (n < span[0] || n > span[1]) {
			return invalid("%s must be in [%d, %d]", path, span[0], span[1])
		}
	}
	for _, path := range []string{"kubernetes_config.user_data", "kubernetes_config.pre_user_data"} {
		if _, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text(body, path), "=")); err != nil {
			return invalid("%s is not Base64", path)
		}
	}
	if text(body, "scaling_group.key_pair") != "" && text(body, "scaling_group.login_password") != "" {
		return invalid("key_pair and login_password exclude each other")
	}
	if at(body, "scaling_group.resource_pool_options") != nil && text(body, "scaling_group.private_pool_options.match_criteria") != "" {
		return invalid("resource_pool_options and private_pool_options exclude each other")
	}
	return nil
}

// checkPool refuses a request whose result, config, would not be a valid pool of the cluster.
func checkPool(c *cluster, config, body object) *refusal {
	scaling := flag(config, "auto_scaling.enable")
	switch {
	case !poolName.MatchString(text(config, "nodepool_info.name")):
		return invalid("nodepool_info.name is missing or malformed")
	case scaling && (at(body, "scaling_group.desired_size") != nil || at(body, "count") != nil):
		return serviceError(http.StatusBadRequest, "InvalidDesiredSizeOrCount.NotNull", "A size cannot be given while auto scaling is enabled.")
	case scaling && number(config, "auto_scaling.min_instances") > number(config, "auto_scaling.max_instances"):
		return invalid("min_instances exceeds max_instances")
	case flag(config, "auto_mode.enable") && !c.AutoMode:
		return invalid("the cluster is not in auto mode")
	case text(config, "nodepool_info.type") == "lingjun" && text(config, "eflo_node_group.group_id") == "":
		return invalid("a Lingjun pool needs eflo_node_group")
	}
	if text(config, "nodepool_info.type") == "ess" {
		if err := cmp.Or(checkInstances(config), checkDisks(config, body)); err != nil {
			return err
		}
	}
	if at(body, "management") == nil {
		return nil
	}
	return checkManagement(c, config)
}

func checkInstances(config object) *refusal {
	types := len(list(config, "scaling_group.instance_types"))
	switches := len(list(config, "scaling_group.vswitch_ids"))
	switch {
	case types > 10 || types == 0 && len(list(config, "scaling_group.instance_patterns")) == 0 && !flag(config, "auto_mode.enable"):
		return invalid("give 1 to 10 instance_types, or instance_patterns")
	case switches < 1 || switches > 8:
		return invalid("give 1 to 8 vswitch_ids")
	case text(config, "scaling_group.instance_charge_type") == "PrePaid" && number(config, "scaling_group.period") == 0:
		return invalid("a subscription needs a period")
	case len(list(config, "scaling_group.data_disks")) > 10:
		return invalid("give at most 10 data_disks")
	}
	return nil
}

// checkDisks refuses a request that pairs disks with instance types of which none can attach them.
func checkDisks(config, body object) *refusal {
	isSent := func(name string) bool { return at(body, "scaling_group."+name) != nil }
	types := texts(config, "scaling_group.instance_types")
	if len(types) == 0 || slices.ContainsFunc(types, func(name string) bool { return !essdOnly.MatchString(name) }) {
		return nil
	}
	var categories []string
	choosesItself := flag(config, "auto_mode.enable") || len(list(config, "scaling_group.system_disk_categories")) > 0
	if !choosesItself && (isSent("instance_types") || isSent("system_disk_category")) {
		categories = append(categories, text(config, "scaling_group.system_disk_category"))
	}
	for _, disk := range objects(body, "scaling_group.data_disks") {
		categories = append(categories, cmp.Or(text(disk, "category"), "cloud_efficiency"))
	}
	for _, category := range categories {
		if category == "cloud" || category == "cloud_efficiency" || category == "cloud_ssd" {
			return invalid("the instance type %s does not support the disk category %s", types[0], category)
		}
	}
	return nil
}

func checkManagement(c *cluster, config object) *refusal {
	refuse := func(format string, args ...any) *refusal {
		return serviceError(http.StatusBadRequest, "InvalidParameter.Management", format, args...)
	}
	if flag(config, "management.drift_enabled") && !flag(config, "auto_mode.enable") {
		return refuse("only auto mode supports drift")
	}
	if !repairsItself(config) {
		return nil
	}
	if !slices.Contains(c.Addons, problemDetector) {
		return refuse("auto repair needs the add-on %s", problemDetector)
	}
	parallel, errParallel := parseLimit(text(config, parallelPath))
	threshold, errThreshold := parseLimit(text(config, thresholdPath))
	if errParallel != nil || errThreshold != nil {
		return refuse("repair limits are a count up to 100000 or a percentage")
	}
	if parallel.percent == threshold.percent && threshold.value < parallel.value {
		return refuse("max_unhealthy_nodes_threshold is below max_parallel_repairing_nodes")
	}
	if id := text(config, policyIDPath); id != "" && !strings.HasPrefix(id, builtInPolicy) && c.policy(id) == nil {
		return refuse("no repair policy %s", id)
	}
	return nil
}

// limit is a count of nodes, or a share of them.
type limit struct {
	value   float64
	percent bool
}

func parseLimit(s string) (limit, error) {
	digits, percent := strings.CutSuffix(s, "%")
	value, err := strconv.ParseFloat(digits, 64)
	if err != nil || value <= 0 || value > 100000 || percent && value > 100 {
		return limit{}, fmt.Errorf("%q is not a limit", s)
	}
	return limit{value, percent}, nil
}

// nodes turns the limit into a count of at least one.
func (l limit) nodes(total int) int {
	if l.percent {
		return max(1, int(l.value*float64(total)/100))
	}
	return int(l.value)
}
