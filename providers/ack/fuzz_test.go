package ack

import (
	"encoding/json"
	"testing"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/internal/form"
	"example.com/watchbill/providers"
)

// FuzzDescribedPool holds that whatever ACK describes can be mirrored, and that its untouched form changes nothing.
func FuzzDescribedPool(f *testing.F) {
	for _, seed := range []string{
		`{}`,
		`{"nodepool_info": {"name": 7, "type": "future"}, "management": "on", "status": []}`,
		`{"management": {"enable": true, "auto_vul_fix_policy": {"vul_level": "asap,,urgent"}}, "kubernetes_config": {"user_data": "%%%", "labels": [{}, {"key": "a"}]}}`,
		`{"auto_scaling": {"enable": true, "min_instances": "3"}, "scaling_group": {"period": 0, "data_disks": [{"size": 0}], "instance_types": ["a", "a"]}}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, described []byte) {
		var p pool
		if json.Unmarshal(described, &p.document) != nil || p.document == nil {
			t.Skip()
		}
		(&reading{pools: []pool{p}}).records("cn-hangzhou")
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
