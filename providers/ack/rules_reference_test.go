package ack_test

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/version"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/providers/ack/sim"
	pt "example.com/watchbill/providers/providertest"
)

type referenceRule struct {
	ID, Kind, Severity, Scope string
	When, Must, Condition     *test
	Fields                    []string
}

// test is a condition in the model's own language.
type test struct {
	All, Any        []test
	Not             *test
	Path, Op, Other string
	Value           any
	Factor          float64
}

// facts is what a condition is evaluated on. Its lists have one row at most, but for uniqueBy.
type facts struct {
	pool, request, before, context, defaults map[string]any
	requestOnly                              bool
}

func (f facts) value(path string) any {
	if strings.HasPrefix(path, "$") {
		return f.context[path]
	}
	if value := dig(f.pool, path); value != nil && value != "" {
		return value
	}
	return f.defaults[path]
}

func (f facts) holds(c test) bool {
	switch {
	case c.All != nil:
		return !slices.ContainsFunc(c.All, func(part test) bool { return !f.holds(part) })
	case c.Any != nil:
		return slices.ContainsFunc(c.Any, f.holds)
	case c.Not != nil:
		return !f.holds(*c.Not)
	}
	value, other := f.value(c.Path), c.Value
	if c.Other != "" {
		other = f.value(c.Other)
		if value == nil || other == nil {
			return true
		}
	}
	text, otherText := form.Format(value), form.Format(other)
	x, _ := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
	y, _ := strconv.ParseFloat(strings.TrimSuffix(otherText, "%"), 64)
	rows, _ := value.([]any)
	y *= cmp.Or(c.Factor, 1)
	switch c.Op {
	case "set", "unset":
		own := dig(f.pool, c.Path)
		if f.requestOnly {
			own = dig(f.request, c.Path)
		}
		return (own != "" && !form.Equal(own, nil)) == (c.Op == "set")
	case "unchanged":
		return form.Equal(dig(f.pool, c.Path), dig(f.before, c.Path))
	case "eq":
		return value == other
	case "in":
		return slices.Contains(other.([]any), value)
	case "contains":
		return slices.Contains(rows, other)
	case "gt":
		return value != nil && x > y
	case "ge":
		return value != nil && x >= y
	case "le":
		return x <= y
	case "lenGe":
		return float64(len(rows)) >= y
	case "geIfSameForm":
		return strings.HasSuffix(text, "%") != strings.HasSuffix(otherText, "%") || x >= y
	case "leAutoPLIops":
		return x <= min(50000, 1000*y-min(1800+50*y, 50000))
	case "matches":
		return regexp.MustCompile(otherText).MatchString(text)
	case "versionGe", "versionLt":
		return version.MustParseGeneric(text).AtLeast(version.MustParseGeneric(otherText)) == (c.Op == "versionGe")
	case "charClassesGe":
		classes := slices.DeleteFunc([]string{"[A-Z]", "[a-z]", `\d`, `[^A-Za-z\d]`}, func(class string) bool {
			return !regexp.MustCompile(class).MatchString(text)
		})
		return float64(len(classes)) >= y
	case "uniqueBy":
		seen := map[any]bool{}
		for _, row := range rows {
			seen[at(row, otherText)] = true
		}
		return len(seen) == len(rows)
	}
	panic("the model uses the unknown operator " + c.Op)
}

func (f facts) breaks(r referenceRule) bool {
	f.requestOnly = r.Scope == "request"
	if r.Kind == "assert" {
		return (r.When == nil || f.holds(*r.When)) && !f.holds(*r.Must)
	}
	return !f.holds(*r.Condition) && slices.ContainsFunc(r.Fields, func(path string) bool { return !form.Equal(dig(f.request, path), nil) })
}

// violation is an attempt to break one rule: values laid over a simple new pool, or over an edit of one.
// Watchbill must refuse it or warn of it with the text, or with no text, leave the offending part unsent.
type violation struct{ values, text, cluster, pool string }

func instances(settings string) string { return `{"scaling_group": {` + settings + `}}` }
func dataDisk(settings string) string  { return instances(`"data_disks": [{` + settings + `}]`) }
func managed(settings string) string   { return `{"management": {"enable": true, ` + settings + `}}` }
func scaled(settings string) string    { return `{"auto_scaling": {"enable": true, ` + settings + `}}` }
func kube(settings string) string      { return `{"kubernetes_config": {` + settings + `}}` }

const (
	prepaid  = `"instance_charge_type": "PrePaid", `
	password = `"login_password": "Made-up-4-tests"`
	binding  = `"auto_repair_policy": {"auto_repair_policy_id": "r-repair-sys-comp-failure"`
	noField  = "There is no field"
)

var violations = map[string]violation{
	"auto-mode-needs-cluster": {values: `{"auto_mode": {"enable": true}}`, text: noField},
	"drift-needs-auto-mode":   {values: managed(`"drift_enabled": true`)},
	"autoscaling-gates":       {values: `{"auto_scaling": {"enable": false, "min_instances": 1, "max_instances": 2, "type": "gpu"}}`},
	"autoscaling-min-le-max":  {values: scaled(`"min_instances": 3, "max_instances": 2`), text: "above the maximum"},
	"autoscaling-max-shrinks": {values: scaled(`"min_instances": 0, "max_instances": 2`), text: "ACK removes 3", pool: "services"},
	"autoscaling-min-creates": {
		values: scaled(`"min_instances": 7, "max_instances": 9`),
		text:   "Adds 2 nodes at once", pool: "services",
	},
	"autoscaling-no-desired-size": {
		values: `{"auto_scaling": {"enable": true, "min_instances": 0, "max_instances": 2}, "scaling_group": {"desired_size": 2}}`,
	},
	"autoscaling-type-fixed": {values: scaled(`"type": "gpu"`), text: "cannot be changed", pool: "batch-spot"},
	"count-xor-desired-size": {values: `{"count": 2, "scaling_group": {"desired_size": 2}}`, text: noField},
	"desired-size-two":       {values: instances(`"desired_size": 1`), text: "at least two nodes"},
	"eip-xor-public-ip": {
		values: `{"auto_scaling": {"is_bond_eip": true}, "scaling_group": {"internet_charge_type": "PayByTraffic"}}`,
		text:   noField,
	},

	"management-gates": {
		values: `{"management": {"enable": false, "auto_repair": true, "auto_upgrade": true, "auto_fault_diagnosis": true,
			"upgrade_config": {"surge": 1}}}`,
	},
	"repair-gates-restart": {values: managed(`"auto_repair": false, "auto_repair_policy": {"restart_node": true}`)},
	"repair-gates-policy": {
		values: managed(`"auto_repair": false, "auto_repair_policy": {"approval_required": true, "max_parallel_repairing_nodes": "2"}`),
	},
	"repair-threshold-ge-parallel": {
		values: managed(`"auto_repair_policy": {"max_parallel_repairing_nodes": "30%", "max_unhealthy_nodes_threshold": "20%"}`),
		text:   "cannot be below",
	},
	"repair-policy-id-wins": {values: managed(binding + `, "restart_node": true}`), pool: "gpu-inference"},
	"repair-policy-binding": {values: managed(binding + `}`), text: noField, cluster: "basic", pool: "web"},
	"repair-needs-addons":   {values: managed(`"auto_repair": true`), text: "ack-node-problem-detector", cluster: "old"},
	"approval-does-not-cover-reboots": {
		values: managed(`"auto_repair_policy": {"approval_required": true, "restart_node": true}`),
		text:   "hardware faults only",
	},
	"upgrade-gates":        {values: managed(`"auto_upgrade": false, "auto_upgrade_policy": {"auto_upgrade_os": true}`)},
	"vulfix-gates":         {values: managed(`"auto_vul_fix": false, "auto_vul_fix_policy": {"restart_node": true}`)},
	"surge-xor-percentage": {values: managed(`"upgrade_config": {"surge": 1, "surge_percentage": 10}`), text: "not both"},
	"surge-le-size":        {values: managed(`"upgrade_config": {"surge": 6}`), text: "more spare nodes", pool: "services"},

	"cpu-policy-version":      {values: kube(`"cpu_policy": "static"`), text: "1.12.6", cluster: "old"},
	"runtime-docker-version":  {values: kube(`"runtime": "docker"`), text: "Docker ends"},
	"runtime-sandbox-version": {values: kube(`"runtime": "Sandboxed-Container.runv"`), text: "sandboxed runtime ends"},
	"node-name-shape":         {values: kube(`"node_name_mode": "customized,,ip,x"`), text: "PREFIX"},
	"node-name-length":        {values: kube(`"node_name_mode": "customized,` + strings.Repeat("a", 50) + `,ip,"`), text: "64 characters"},
	"edge-only-link":          {values: `{"interconnect_mode": "basic"}`},
	"edge-only-intranet":      {values: `{"intranet": true}`},
	"lingjun-only":            {values: `{"eflo_node_group": {"cluster_id": "i1"}}`},
	"lingjun-needs-group":     {values: `{"nodepool_info": {"type": "lingjun"}}`, text: "required"},

	"types-or-patterns":  {values: instances(`"instance_types": []`), text: "at least one instance type"},
	"types-xor-patterns": {values: instances(`"instance_patterns": [{"cores": 4}]`), text: "not both"},
	"pattern-cpu-span": {
		values: instances(`"instance_types": [], "instance_patterns": [{"min_cpu_cores": 2, "max_cpu_cores": 9}]`),
		text:   "four times",
	},
	"pattern-memory-span": {
		values: instances(`"instance_types": [], "instance_patterns": [{"min_memory_size": 2, "max_memory_size": 8.5}]`),
		text:   "four times",
	},
	"high-density-needs-types": {
		values: instances(`"instance_types": [], "instance_patterns": [{"cores": 4}], "enable_high_density_mode": true`),
		text:   "by name",
	},

	"prepaid-gates":        {values: instances(`"period": 1, "period_unit": "Week", "auto_renew": true, "auto_renew_period": 1`)},
	"prepaid-needs-period": {values: instances(`"instance_charge_type": "PrePaid"`), text: "A subscription runs"},
	"period-week":          {values: instances(prepaid + `"period_unit": "Week", "period": 5`), text: "1 to 4 weeks"},
	"period-month":         {values: instances(prepaid + `"period_unit": "Month", "period": 10`), text: "60 months"},
	"renew-week": {
		values: instances(prepaid + `"period_unit": "Week", "period": 1, "auto_renew": true, "auto_renew_period": 4`),
		text:   "1 to 3 weeks",
	},
	"renew-month": {
		values: instances(prepaid + `"period_unit": "Month", "period": 1, "auto_renew": true, "auto_renew_period": 4`),
		text:   "A renewal runs",
	},
	"spot-needs-postpaid": {
		values: instances(prepaid + `"period": 1, "spot_strategy": "SpotAsPriceGo"`),
		text:   "ignore the spot setting",
	},
	"spot-limit-needs-prices":      {values: instances(`"spot_strategy": "SpotWithPriceLimit"`), text: "no price is given"},
	"spot-prices-gate":             {values: instances(`"spot_price_limit": [{"instance_type": "ecs.g7.xlarge", "price_limit": "1"}]`)},
	"compensate-needs-cost-policy": {values: instances(`"compensate_with_on_demand": true`)},
	"cost-policy-needs-choice":     {values: instances(`"multi_az_policy": "COST_OPTIMIZED"`), text: "does nothing"},
	"deployment-set-cap":           {values: instances(`"deploymentset_id": "ds-1", "desired_size": 41`), text: "20 nodes in a zone"},

	"key-xor-password":     {values: instances(password + `, "key_pair": "platform"`), text: "not both"},
	"containeros-key-only": {values: instances(password + `, "image_type": "ContainerOS"`), text: "only a key pair"},
	"managed-key-only": {
		values: `{"management": {"enable": true}, "scaling_group": {` + password + `}}`,
		text:   "may refuse the password",
	},
	"password-classes": {values: instances(`"login_password": "madeup12345"`), text: "at least three"},
	"private-pool-target-id": {
		values: instances(`"private_pool_options": {"match_criteria": "Target"}`),
		text:   "Name the private pool",
	},
	"resource-pool-xor-private-pool": {
		values: instances(`"private_pool_options": {"match_criteria": "Open"}, "resource_pool_options": {"strategy": "PrivatePoolFirst"}`),
		text:   "not both",
	},
	"resource-pool-postpaid": {
		values: instances(prepaid + `"period": 1, "resource_pool_options": {"strategy": "PrivatePoolFirst"}`),
	},
	"private-only-needs-ids": {
		values: instances(`"resource_pool_options": {"strategy": "PrivatePoolOnly"}`),
		text:   "Name the private pools",
	},
	"security-group-list-wins": {values: instances(`"security_group_id": "sg-1", "security_group_ids": ["sg-2"]`), text: noField},
	"soc-needs-alinux":         {values: instances(`"soc_enabled": true, "image_type": "CentOS"`), text: "Alibaba Cloud Linux"},
	"soc-xor-hardening": {
		values: instances(`"soc_enabled": true, "security_hardening_os": true`),
		text:   "one kind of hardening",
	},
	"ram-role-cluster": {values: instances(`"ram_role_name": "payments.nodes"`), text: "1.22 or later", cluster: "old"},
	"ram-role-prefix":  {values: instances(`"ram_role_name": "KubernetesWorkerRole-other"`), text: "your team's"},
	"metadata-tokens-cluster": {
		values: instances(`"instance_metadata_options": {"http_tokens": "required"}`),
		text:   "1.28 or later", cluster: "old",
	},

	"system-disk-burst": {
		values: instances(`"system_disk_category": "cloud_essd"`),
		text:   "can burst", cluster: "basic", pool: "web",
	},
	"system-disk-iops": {
		values: instances(`"system_disk_category": "cloud_auto", "system_disk_size": 20, "system_disk_provisioned_iops": 17201`),
		text:   "Extra IOPS",
	},
	"system-disk-tier": {values: instances(`"system_disk_category": "cloud_auto", "system_disk_performance_level": "PL1"`)},
	"system-disk-pl2-size": {
		values: instances(`"system_disk_category": "cloud_essd", "system_disk_performance_level": "PL2", "system_disk_size": 460`),
		text:   "461 GiB",
	},
	"system-disk-pl3-size": {
		values: instances(`"system_disk_category": "cloud_essd", "system_disk_performance_level": "PL3", "system_disk_size": 1260`),
		text:   "1261 GiB",
	},
	"system-disk-key":         {values: instances(`"system_disk_kms_key_id": "key-1", "system_disk_encrypt_algorithm": "aes-256"`)},
	"data-disk-burst":         {values: dataDisk(`"category": "cloud_essd", "bursting_enabled": true`)},
	"data-disk-iops":          {values: dataDisk(`"category": "cloud_auto", "size": 40, "provisioned_iops": 36201`), text: "Extra IOPS"},
	"data-disk-tier":          {values: dataDisk(`"category": "cloud_ssd", "performance_level": "PL1"`)},
	"data-disk-key":           {values: dataDisk(`"size": 40, "kms_key_id": "key-1"`)},
	"data-disk-format":        {values: dataDisk(`"size": 40, "file_system": "xfs", "mount_target": "/data"`)},
	"data-disk-snapshot-size": {values: dataDisk(`"size": 40, "snapshot_id": "payments.snapshot"`)},
	"tag-keys-unique":         {values: instances(`"tags": [{"key": "a", "value": "1"}, {"key": "a", "value": "2"}]`), text: "twice"},
	"tag-reserved-text":       {values: instances(`"tags": [{"key": "a", "value": "https://example.com"}]`), text: "hold a URL"},
}

func TestReferenceEveryRuleHolds(t *testing.T) {
	model, w := readModel(t), open(t, manual)
	specs := map[string]sim.ClusterSpec{
		"basic": {Name: "basic", Basic: true},
		"old":   {Name: "old", Version: "1.11.5", NoProblemDetector: true},
		"auto":  {Name: "auto", AutoMode: true},
	}
	w.addCluster(specs["basic"], `{"nodepool_info": {"name": "web"},
		"scaling_group": {"system_disk_category": "cloud_auto", "system_disk_bursting_enabled": true}}`)
	w.addCluster(specs["old"])
	w.addCluster(specs["auto"])
	defaults, outcomes := map[string]any{}, map[string]int{}
	for _, f := range model.Fields {
		defaults[f.Path] = f.Default
	}
	for _, rule := range model.Rules {
		if rule.ID == "auto-mode-overrides" {
			checkAutoMode(t, w, rule)
			continue
		}
		attempt, found := violations[rule.ID]
		if !found {
			t.Errorf("%s: no attempt to break it", rule.ID)
			continue
		}
		cluster := cmp.Or(attempt.cluster, home)
		spec := specs[attempt.cluster]
		ask := w.askIn(cluster, "edit", attempt.pool, attempt.values)
		if attempt.pool == "" {
			ask.Name = "create-pool"
			ask.Values = merged(object(t, simplePool), ask.Values)
		}
		before := merged(map[string]any{}, w.sim.PoolSettings(cluster, attempt.pool))
		edition := "ack.pro.small"
		if spec.Basic {
			edition = "ack.standard"
		}
		var addons any
		if !spec.NoProblemDetector {
			addons = []any{"ack-node-problem-detector"}
		}
		after := func(request map[string]any) facts {
			return facts{pool: merged(before, request), request: request, before: before, defaults: defaults, context: map[string]any{
				"$cluster.version": cmp.Or(spec.Version, "1.33.3"), "$cluster.cluster_type": "ManagedKubernetes",
				"$cluster.auto_mode":    spec.AutoMode,
				"$cluster.cluster_spec": edition,
				"$cluster.addons":       addons,
				"$pool.total_nodes":     float64(len(w.sim.NodeNames(cluster, attempt.pool))), "$pool.zone_count": 2.0,
			}}
		}
		if rule.Kind != "prose" && !after(ask.Values).breaks(rule) {
			t.Errorf("%s: the attempt does not break the rule", rule.ID)
		}
		plan, err := w.TryPlan(ask)
		refused := slices.ContainsFunc(problems(err), func(message string) bool { return strings.Contains(message, attempt.text) })
		switch {
		case attempt.text != "" && refused:
			outcomes["refused"]++
		case err != nil:
			t.Errorf("%s: %v %v, want %q", rule.ID, err, pt.Problems(err), attempt.text)
		case attempt.text == "" && !after(object(t, string(plan.Steps[0].Body))).breaks(rule):
			outcomes["not sent"]++
		case attempt.text != "" && rule.Severity == "warning" && plan.Says(attempt.text):
			outcomes["warned of"]++
		default:
			t.Errorf("%s: sends %s and says %+v", rule.ID, plan.Steps[0].Body, plan.Consequences)
		}
	}
	t.Logf("%d rules: auto mode's list, and %v", len(model.Rules), outcomes)
}

func problems(err error) (messages []string) {
	if apperr.CodeOf(err) == apperr.Invalid {
		for _, message := range pt.Problems(err) {
			messages = append(messages, message)
		}
	}
	return messages
}

// checkAutoMode holds that the form shows just the settings that count in auto mode.
func checkAutoMode(t *testing.T, w fixture, rule referenceRule) {
	f, _ := w.Form(w.askIn("auto", "create-pool", "", `{"auto_mode": {"enable": true}}`))
	var visible []string
	f.Walk(func(field *form.Field) bool {
		if !field.Hidden && field.Type != form.Group {
			visible = append(visible, strings.ReplaceAll(field.Path[1:], "/", "."))
		}
		return !field.Hidden && field.Type == form.Group
	})
	want := append(slices.Clone(rule.Fields), "nodepool_info.type", "auto_mode.enable", "management.drift_enabled")
	slices.Sort(visible)
	if !slices.Equal(visible, slices.Sorted(slices.Values(want))) {
		t.Errorf("auto mode shows %v", visible)
	}
}
