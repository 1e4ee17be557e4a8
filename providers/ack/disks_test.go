package ack_test

import (
	"testing"

	"example.com/watchbill/internal/model/ops"
)

func TestTheDefaultDisksFitRecentInstanceTypes(t *testing.T) {
	t.Parallel()
	w := open(t, automatic)
	plan := w.Plan(w.create(`{"scaling_group": {"instance_types": ["ecs.g8i.2xlarge"], "data_disks": [{"size": 100}]}}`))
	ended(t, w.Finish(plan), ops.StateSucceeded, "")
}

func TestAListOfSystemDiskTypesReplacesTheDefaultOne(t *testing.T) {
	t.Parallel()
	w := open(t, manual)
	plan := w.Plan(w.create(`{"scaling_group": {"system_disk_categories": ["cloud_auto"]}}`))
	if sent := at(object(t, string(plan.Steps[0].Body)), "scaling_group.system_disk_category"); sent != nil {
		t.Errorf("it also sends the type %v", sent)
	}
}

func TestAnOldDiskTypeOnARecentInstanceIsWarnedOf(t *testing.T) {
	t.Parallel()
	w := open(t, manual)
	for settings, isWarned := range map[string]bool{
		`{}`:                                    false,
		`{"system_disk_category": "cloud_ssd"}`: true,
		`{"data_disks": [{"category": "cloud_efficiency"}]}`:                        true,
		`{"system_disk_categories": ["cloud_essd", "cloud_ssd"]}`:                   false,
		`{"system_disk_category": "cloud_ssd", "instance_types": ["ecs.g6.large"]}`: false,
	} {
		if plan := w.Plan(w.create(`{"scaling_group": ` + settings + `}`)); plan.Says("only ESSD") != isWarned {
			t.Errorf("%s: the plan says %v", settings, plan.Consequences)
		}
	}
}
