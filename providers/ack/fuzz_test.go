package ack

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/rest"
)

// FuzzDescribedPool holds that whatever ACK describes can be mirrored, and that its untouched form changes nothing.
func FuzzDescribedPool(f *testing.F) {
	for _, seed := range []string{
		`{}`,
		`{"nodepool_info": {"name": 7, "type": "future"}, "management": "on", "status": []}`,
		`{"management": {"enable": true, "auto_vul_fix_policy": {"vul_level": "asap,,urgent"}},
			"kubernetes_config": {"user_data": "%%%", "labels": [{}, {"key": "a"}]}}`,
		`{"auto_scaling": {"enable": true, "min_instances": "3"},
			"scaling_group": {"period": 0, "data_disks": [{"size": 0}], "instance_types": ["a", "a"]}}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, described []byte) {
		var p pool
		if json.Unmarshal(described, &p.document) != nil || p.document == nil {
			t.Skip()
		}
		(&snapshot{pools: []pool{p}}).records("cn-hangzhou")
		pf := &poolForm{target: &target{pool: p, Request: providers.Request{Cluster: &fleet.Detail{}}}, form: form.New(nil)}
		pf.build()
		if problems := pf.form.Validate(); len(problems) > 0 {
			t.Skip("a form that refuses sends nothing")
		}
		if proposal, err := pf.planEdit(t.Context()); err != nil || !proposal.IsEmpty() {
			t.Errorf("an untouched form gives %+v, %v", proposal.Steps, err)
		}
	})
}

// FuzzAnswer reads one answer as every kind. Whatever decodes must give records, faults and progress.
func FuzzAnswer(f *testing.F) {
	for _, seed := range []string{
		`{"cluster_id": "c", "state": "running", "created": "2026-01-02T03:04:05+08:00", "tags": [{"key": "a"}],
			"node_status": "NotReady", "creation_time": 1767225600000}`,
		`{"task_type": "nodepool_upgrade", "state": "fail", "created": "1767225600000",
			"stages": [{"state": "running", "message": "."}], "task_result": [{"status": "success"}]}`,
		`{"id": "p", "rules": [{"incidents": [{"name": "x"}],
			"repair_procedure": [{"name": "Repair", "intervention": {"enable": true, "inquiring_label": {"key": "k"}}}]}],
			"metadata": {"labels": {"k": "", "intervention.autorepair.node.k8s.aliyun.com/": "inquiring"}},
			"status": {"conditions": [{"type": "Ready"}]}}`,
		`{"Code": "Throttling.User", "Message": "", "accessDeniedDetail": {"AuthAction": "cs:A"}}`,
		`{"created": "8796093022207", "creation_time": "9999-12-31T23:59:59-23:00"}`,
	} {
		f.Add([]byte(seed), "1000")
	}
	f.Fuzz(func(t *testing.T, answer []byte, wait string) {
		gated := pool{document{"management": map[string]any{"enable": true, "auto_repair_policy": map[string]any{"auto_repair_policy_id": "p"}}}}
		live := &kubeNode{}
		seen := &snapshot{
			pools:     []pool{gated},
			nodes:     make([]node, 1),
			policies:  make([]policy, 1),
			tasks:     make([]task, 1),
			kubeNodes: map[string]*kubeNode{"": live},
		}
		for _, kind := range []any{&seen.cluster, &seen.nodes[0], &seen.policies[0], &seen.tasks[0], live} {
			_ = json.Unmarshal(answer, kind) // What did decode is still used.
		}
		seen.faults = new(provider).trackFaults(t.Context(), &clusterState{}, seen, time.Now())
		record, parts := seen.records("cn-hangzhou")
		providers.JSON([]any{record, parts, taskProgress(seen.tasks[0], goal{}, true)})

		refusal := &rest.Error{Status: http.StatusBadRequest, Rejected: true}
		parseError(refusal, nil, rest.Answer{Status: refusal.Status, Header: http.Header{"X-Acs-Retry-After": {wait}}, Body: answer})
		sentenceOf(refusal)
		if refusal.RetryAfter < 0 || refusal.RetryAfter > longestThrottle {
			t.Errorf("it would wait %s", refusal.RetryAfter)
		}
	})
}
