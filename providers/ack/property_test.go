package ack_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/ack/sim"
	pt "example.com/watchbill/providers/providertest"
)

// poolParts are combined into pools as other tools leave them, with values that Watchbill would not offer.
var poolParts = [][]string{
	{
		`{"scaling_group": {"desired_size": 2}}`,
		`{"scaling_group": {"desired_size": 2}, "auto_scaling": {"enable": false, "min_instances": 0, "max_instances": 1}}`,
		`{"scaling_group": {"desired_size": 0}, "auto_scaling": {"enable": true, "min_instances": 2, "max_instances": 6, "type": "gpu"}}`,
	},
	{
		`{}`,
		`{"management": {"enable": true, "auto_upgrade_policy": {"auto_upgrade_os": true, "auto_upgrade_runtime": false,
			"auto_upgrade_kubelet": false}}}`,
		`{"management": {"enable": true, "auto_upgrade": false, "auto_fault_diagnosis": true,
			"upgrade_config": {"surge": 1, "max_unavailable": 2},
			"auto_repair_policy": {"approval_required": true, "restart_node": false, "max_unhealthy_nodes_threshold": "2.5%"},
			"auto_vul_fix_policy": {"vul_level": "nntf,asap", "restart_node": false, "exclude_packages": "glibc"}}}`,
		`{"management": {"enable": true, "auto_vul_fix": false,
			"auto_repair_policy": {"auto_repair_policy_id": "ask-first", "max_parallel_repairing_nodes": "3"}}}`,
	},
	{
		`{}`,
		`{"scaling_group": {"instance_charge_type": "PrePaid", "period": 1, "period_unit": "Month", "auto_renew": true,
			"auto_renew_period": 1}}`,
		`{"scaling_group": {"spot_strategy": "SpotWithPriceLimit",
			"spot_price_limit": [{"instance_type": "ecs.g7.xlarge", "price_limit": "0.39"}],
			"on_demand_base_capacity": 0, "private_pool_options": {"match_criteria": "Target", "id": "eap-1"}}}`,
	},
	{
		`{}`,
		`{"kubernetes_config": {"user_data": "IyEvYmluL3NoDQplY2hvIGhpDQo", "unschedulable": true,
			"labels": [{"key": "a", "value": "1"}, {"key": "b", "value": "2"}],
			"taints": [{"key": "t", "value": "1", "effect": "NoExecute"}]}, "tee_config": {"tee_enable": true},
			"scaling_group": {"login_password": "Made-up-4-tests", "tags": [{"key": "cost", "value": "42"}], "data_disks": [
				{"category": "cloud_essd", "size": 100, "encrypted": "true", "kms_key_id": "k", "performance_level": "PL1"},
				{"category": "cloud_ssd", "size": 50, "auto_format": true, "file_system": "xfs", "mount_target": "/data"}]}}`,
	},
}

// settingsOf flattens a pool, rows included, by the paths of the form.
func settingsOf(prefix string, value any, flat map[string]any) map[string]any {
	switch value := value.(type) {
	case map[string]any:
		for name, part := range value {
			settingsOf(prefix+"/"+name, part, flat)
		}
	case []any:
		for i, row := range value {
			settingsOf(prefix+"/"+form.Format(i), row, flat)
		}
	default:
		flat[prefix] = value
	}
	return flat
}

func drawInput(t *rapid.T, f *form.Field) string {
	switch f.Type {
	case form.Boolean:
		return form.Format(!f.Bool())
	case form.Choice:
		return form.Format(rapid.SampledFrom(f.Choices).Draw(t, "choice").Value)
	case form.Number:
		return form.Format(int(*f.Min) + rapid.IntRange(0, 9).Draw(t, "number"))
	}
	return rapid.SampledFrom([]string{"4", "50%", "other", "payments.other", "Other-made-up-4", ""}).Draw(t, "text")
}

// followers are the settings that a switch brings into or out of force, and so may move with it.
var followers = map[string]string{
	"/management/enable":                  "/management/",
	"/auto_scaling/enable":                "/auto_scaling/",
	"/scaling_group/key_pair":             "/scaling_group/login_password",
	"/scaling_group/instance_charge_type": "/scaling_group/period",
	// A bound policy takes over from the reboot switch.
	"/management/auto_repair_policy/auto_repair_policy_id": "/management/auto_repair_policy/restart_node",
}

func TestAnyEditOfOneFieldLeavesEveryOtherAsItWas(t *testing.T) {
	if testing.Short() {
		t.Skip("it draws a hundred edits from every field and kind of pool")
	}
	t.Parallel()
	s := setup(t, manual)
	s.Poll = time.Hour
	w, edited := of(pt.Open(t, s)), map[string]bool{}
	rapid.Check(t, func(t *rapid.T) {
		// This generation takes every type of disk.
		request := merged(object(w.T, simplePool), object(w.T, `{"scaling_group": {"instance_types": ["ecs.g6.xlarge"]}}`))
		for _, parts := range poolParts {
			request = merged(request, object(w.T, rapid.SampledFrom(parts).Draw(t, "part")))
		}
		id := w.sim.AddCluster(sim.ClusterSpec{Name: "drawn", Tags: map[string]string{"team": pt.Team}})
		defer func() { check(w.T, w.sim.RemoveCluster(id)) }()
		w.Sink.Put("test", fleet.Cluster{Key: id, Identity: fleet.Identity{UID: id}})
		defer w.Sink.Remove(fleet.Ref{Kind: fleet.KindCluster, Cluster: id})
		ask := pt.Ask{Name: "edit", Cluster: id, Group: must[string](w.T)(w.sim.AddPool(id, string(providers.JSON(request))))}

		f, _ := w.Form(ask)
		var inputs []string
		f.Walk(func(field *form.Field) bool {
			if !field.Hidden && !field.ReadOnly && !field.HasParts() {
				inputs = append(inputs, field.Path)
			}
			return !field.Hidden
		})
		// A shuffle spreads the draws evenly, where an index would favour the first fields.
		field := f.Get(rapid.Permutation(inputs).Draw(t, "fields")[len(inputs)/2])
		ask.Values = w.Posted(f, map[string]string{field.Path: drawInput(t, field)})
		plan, err := w.TryPlan(ask)
		if apperr.CodeOf(err) == apperr.Invalid || err == nil && plan.IsEmpty() {
			t.Skip("not an edit that can be made")
		}
		check(w.T, err)

		before := settingsOf("", w.sim.PoolSettings(id, ask.Group), map[string]any{})
		nodes := w.sim.NodeNames(id, ask.Group)
		op := w.Start(plan).Until(func(ops.Progress) bool { w.sim.Settle(); return true }).Finish()
		if op.Progress.State != ops.StateSucceeded {
			t.Fatalf("%s ended %s: %s\n%s", field.Path, op.Progress.State, op.Progress.Message, plan.Steps[0].Body)
		}
		after := settingsOf("", w.sim.PoolSettings(id, ask.Group), map[string]any{})
		for _, path := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
			// A list is rewritten when one of its values goes, and a disk drops what no longer applies to it.
			inList := field.Parent().Type == form.List && strings.HasPrefix(field.Parent().Path, path[:strings.LastIndex(path, "/")])
			lapsed := strings.Contains(path, "/data_disks/") && plan.Form.Get(path).Hidden &&
				plan.Form.Get(path).Parent().Path == field.Parent().Path
			follows := followers[field.Path] != "" && strings.HasPrefix(path, followers[field.Path])
			if path != field.Path && !inList && !lapsed && !follows && before[path] != after[path] {
				t.Fatalf("editing %s moved %s from %v to %v; sent %s", field.Path, path, before[path], after[path], plan.Steps[0].Body)
			}
		}
		if now := w.sim.NodeNames(id, ask.Group); len(now) < len(nodes) && !plan.Says("ACK removes") {
			t.Fatalf("editing %s removed nodes without saying so", field.Path)
		}
		edited[field.Path] = true
	})
	t.Logf("edited %d different fields", len(edited))
}
