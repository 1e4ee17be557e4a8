package ack_test

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"testing"

	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/providers/ack"
	"example.com/watchbill/providers/ack/sim"
	pt "example.com/watchbill/providers/providertest"
)

type referenceField struct {
	Path, Type, Items, Format       string
	Calls                           []string
	Enum                            []any
	Min, Max, MinItems, MaxItems    *float64
	Deprecated, ReadOnly, Immutable bool
}

type reference struct {
	Fields []struct {
		referenceField
		Default any
	}
	Rules []referenceRule
}

func readModel(t *testing.T) (model reference) {
	ack.ReadReference(t, "nodepool-fields.json", &model)
	return model
}

// nest builds the values that put something at a dotted path, in which [] is a list of one row.
func nest(path string, value any) map[string]any {
	name, rest, nested := strings.Cut(path, ".")
	if nested {
		value = nest(rest, value)
	}
	if name, isList := strings.CutSuffix(name, "[]"); isList {
		return map[string]any{name: []any{value}}
	}
	return map[string]any{name: value}
}

// dig reads a dotted path, taking the first row of each list.
func dig(value any, path string) any {
	for part := range strings.SplitSeq(path, "[].") {
		if rows, isList := value.([]any); isList && len(rows) > 0 {
			value = rows[0]
		}
		value = at(value, part)
	}
	return value
}

// overRows is merged, but it also merges lists of objects row by row.
func overRows(base, over any) any {
	into, isObject := base.(map[string]any)
	if from, both := over.(map[string]any); both && isObject {
		out := maps.Clone(into)
		for name, value := range from {
			out[name] = overRows(into[name], value)
		}
		return out
	}
	rows, _ := base.([]any)
	if from, _ := over.([]any); len(rows) == 1 && len(from) == 1 {
		return []any{overRows(rows[0], from[0])}
	}
	return over
}

// circumstances are the other values that a setting needs to take effect. Those of every prefix of its path apply.
var circumstances = map[string]string{
	"auto_mode":                         `{"auto_scaling": {"min_instances": 0, "max_instances": 9}}`,
	"auto_scaling.":                     `{"auto_scaling": {"enable": true, "min_instances": 0, "max_instances": 99}}`,
	"management.":                       `{"management": {"enable": true, "auto_upgrade": true, "auto_vul_fix": true}}`,
	"management.drift_enabled":          `{"auto_mode": {"enable": true}, "auto_scaling": {"min_instances": 0, "max_instances": 9}}`,
	"kubernetes_config.labels":          `{"kubernetes_config": {"labels": [{"key": "k"}]}}`,
	"kubernetes_config.taints":          `{"kubernetes_config": {"taints": [{"key": "k"}]}}`,
	"update_nodes":                      `{"kubernetes_config": {"taints": [{"key": "k"}]}}`,
	"concurrency":                       `{"kubernetes_config": {"taints": [{"key": "k"}]}}`,
	"node_components":                   `{"node_components": [{"name": "kubelet", "config": {"envs": [{"name": "A"}]}}]}`,
	"scaling_group.tags":                `{"scaling_group": {"tags": [{"key": "k"}]}}`,
	"scaling_group.instance_patterns":   `{"scaling_group": {"instance_types": []}}`,
	"scaling_group.period":              subscription,
	"scaling_group.auto_renew":          subscription,
	"scaling_group.auto_renew_period":   `{"scaling_group": {"auto_renew": true}}`,
	"scaling_group.instance_charge":     subscription,
	"scaling_group.spot_":               spot,
	"scaling_group.on_demand":           spot,
	"scaling_group.compensate":          `{"scaling_group": {"multi_az_policy": "COST_OPTIMIZED"}}`,
	"scaling_group.private_pool":        `{"scaling_group": {"private_pool_options": {"id": "eap-1"}}}`,
	"scaling_group.resource_pool":       `{"scaling_group": {"resource_pool_options": {"private_pool_ids": ["eap-1"]}}}`,
	"scaling_group.system_disk_perf":    `{"scaling_group": {"system_disk_category": "cloud_essd", "system_disk_size": 2000}}`,
	"scaling_group.system_disk_burst":   `{"scaling_group": {"system_disk_category": "cloud_auto"}}`,
	"scaling_group.system_disk_prov":    `{"scaling_group": {"system_disk_category": "cloud_auto"}}`,
	"scaling_group.system_disk_encrypt": `{"scaling_group": {"system_disk_encrypted": true}}`,
	"scaling_group.system_disk_kms":     `{"scaling_group": {"system_disk_encrypted": true}}`,
	"scaling_group.data_disks[].perf":   `{"scaling_group": {"data_disks": [{"category": "cloud_essd"}]}}`,
	"scaling_group.data_disks[].burst":  `{"scaling_group": {"data_disks": [{"category": "cloud_auto"}]}}`,
	"scaling_group.data_disks[].prov":   `{"scaling_group": {"data_disks": [{"category": "cloud_auto"}]}}`,
	"scaling_group.data_disks[].kms":    `{"scaling_group": {"data_disks": [{"encrypted": "true"}]}}`,
	"scaling_group.disk_init":           `{"scaling_group": {"disk_init": [{"disk_name": "d0"}]}}`,
	"host_network":                      edge, "intranet": edge, "interconnect_mode": edge,
	"eflo_node_group": lingjun,
}

const (
	subscription = `{"scaling_group": {"instance_charge_type": "PrePaid", "period": 1, "period_unit": "Month"}}`
	spot         = `{"scaling_group": {"spot_strategy": "SpotWithPriceLimit",
		"spot_price_limit": [{"instance_type": "ecs.g7.xlarge", "price_limit": "1"}]}}`
	edge    = `{"nodepool_info": {"type": "edge"}}`
	lingjun = `{"nodepool_info": {"type": "lingjun"}, "eflo_node_group": {"cluster_id": "i1", "group_id": "payments.ai"}}`
)

// samples are values for the fields that take no ordinary one, by the last part of their path.
var samples = map[string]any{
	"name": "sample", "price_limit": "0.39", "device": "/dev/xvdc", "disk_name": "disk1", "login_password": "Made-up-4-tests",
	"max_parallel_repairing_nodes": "2", "max_unhealthy_nodes_threshold": "20%", "auto_repair_policy_id": "r-repair-sys-comp-failure",
	"node_name_mode": "customized,web,ip,", "featureGates": map[string]any{"Gate": true}, "vul_level": "asap,later",
	"type": "edge", "runtime": "Sandboxed-Container.runv", "image_type": "ContainerOS", "desired_size": 3.0,
}

// sample gives a value to fill in, and what must then be on the wire.
func sample(f referenceField) (given, sent any) {
	special := samples[f.Path[strings.LastIndex(f.Path, ".")+1:]]
	switch {
	case special != nil && (f.Enum == nil || slices.Contains(f.Enum, special)):
		return special, special
	case f.Enum != nil:
		given = f.Enum[len(f.Enum)-1]
	case f.Format == "base64":
		return "#!/bin/sh", base64.StdEncoding.EncodeToString([]byte("#!/bin/sh"))
	case f.Min != nil:
		given = *f.Min + 1
	default:
		given = map[string]any{
			"string": "payments.x", "boolean": true, "integer": 2.0, "number": 2.5, "array": []any{"payments.x"}, "map": map[string]any{"a": "b"},
		}[f.Type]
	}
	return given, given
}

// TestReferenceEveryFieldIsReachable gives each setting a value through the form, and finds it in the request.
func TestReferenceEveryFieldIsReachable(t *testing.T) {
	model, w := readModel(t), open(t, manual)
	w.addCluster(sim.ClusterSpec{Name: "model", AutoMode: true, Version: "1.31.1-aliyun.1"},
		`{"nodepool_info": {"name": "plain"}, "scaling_group": {"desired_size": 2, "instance_types": ["ecs.g7.xlarge"]}}`,
		`{"nodepool_info": {"name": "auto"}, "auto_mode": {"enable": true}, "management": {"drift_enabled": false}}`)
	reached := map[string]int{}
	for _, f := range model.Fields {
		leaf := f.Type != "object" && f.Items != "object"
		if !leaf || f.ReadOnly || f.Deprecated && !strings.Contains(f.Path, "surge") {
			continue
		}
		given, sent := sample(f.referenceField)
		for _, call := range f.Calls {
			var ask pt.Ask
			switch {
			case call == "create":
				ask = w.askIn("model", "create-pool", "", simplePool)
			case call != "modify" || f.Immutable:
				continue
			case f.Path == "management.drift_enabled":
				ask = w.askIn("model", "edit", "auto", `{}`)
			default:
				ask = w.askIn("model", "edit", "plain", `{}`)
			}
			for _, prefix := range slices.Sorted(maps.Keys(circumstances)) {
				if strings.HasPrefix(f.Path, prefix) {
					ask.Values = merged(ask.Values, object(t, circumstances[prefix]))
				}
			}
			ask.Values = overRows(ask.Values, nest(f.Path, given)).(map[string]any)
			plan, err := w.TryPlan(ask)
			if err == nil && len(plan.Steps) == 0 && form.Equal(dig(w.sim.PoolSettings("model", ask.Group), f.Path), sent) && len(f.Enum) > 1 {
				sent = f.Enum[0] // The pool had the sample already.
				ask.Values = overRows(ask.Values, nest(f.Path, sent)).(map[string]any)
				plan, err = w.TryPlan(ask)
			}
			if err != nil || len(plan.Steps) == 0 {
				t.Errorf("%s on %s: %v %v", f.Path, call, err, pt.Problems(err))
				continue
			}
			if got := dig(object(t, string(plan.Steps[0].Body)), f.Path); !form.Equal(got, sent) {
				t.Errorf("%s on %s: sends %#v, want %#v", f.Path, call, got, sent)
			}
			checkLimits(t, f.referenceField, plan.Form.Get(strings.NewReplacer("[].", "/0/", ".", "/").Replace(f.Path)))
			reached[call]++
		}
	}
	t.Logf("settings reached: %v", reached)
	if reached["create"] == 0 || reached["modify"] == 0 {
		t.Error("the model has no fields")
	}
}

func checkLimits(t *testing.T, f referenceField, field *form.Field) {
	t.Helper()
	for _, limit := range [][2]*float64{{f.Min, field.Min}, {f.Max, field.Max}, {f.MinItems, field.Min}, {f.MaxItems, field.Max}} {
		if limit[0] != nil && (limit[1] == nil || *limit[0] != *limit[1]) {
			t.Errorf("%s lacks the limit %v", f.Path, *limit[0])
		}
	}
	for _, value := range f.Enum {
		if !slices.ContainsFunc(field.Choices, func(o form.Option) bool { return o.Value == value }) {
			t.Errorf("%s does not offer %v", f.Path, value)
		}
	}
}
