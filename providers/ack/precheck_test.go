package ack

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAPrecheckPassesOnlyIfItSucceededAndMarksNoFault(t *testing.T) {
	isFault := map[string]bool{"error": true, "Failed": true, "CRITICAL": true}
	marks := rapid.SampledFrom([]string{"normal", "warning", "Passed", "error", "Failed", "CRITICAL"})
	keys := rapid.SampledFrom([]string{"level", "severity", "status", "result"})
	statuses := rapid.SampledFrom([]string{"Succeeded", "Failed", "Other", ""})
	rapid.Check(t, func(t *rapid.T) {
		check := precheck{Status: statuses.Draw(t, "status"), Items: map[string][]document{}}
		passes := check.Status == "Succeeded"
		for range rapid.IntRange(0, 14).Draw(t, "items") {
			group, mark := marks.Draw(t, "group"), marks.Draw(t, "mark")
			item := document{keys.Draw(t, "key"): mark, "message": strings.Repeat("x", rapid.IntRange(0, 900).Draw(t, "length"))}
			check.Items[group] = append(check.Items[group], item)
			passes = passes && !isFault[group] && !isFault[mark]
		}
		if objection := check.objection(); (objection == "") != passes || len(objection) > 4000 {
			t.Fatalf("the objection is %q", objection)
		}
	})
}
