package command

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/sample"
)

func TestReferenceCheckFindsNoDifferenceInACKsOwnExamples(t *testing.T) {
	shared := os.Getenv("WATCHBILL_REFERENCE")
	if shared == "" {
		t.Skip("WATCHBILL_REFERENCE is not set")
	}
	p := newProxy(t, "ack", 12)
	for action, path := range map[string]string{
		"DescribeClustersForRegion":     "regions/{region}/clusters",
		"DescribeClusterNodePoolDetail": "nodepools/{pool}",
		"DescribeNodePoolVuls":          "vuls",
		"DescribeClusterNodes":          "clusters/{id}/nodes",
		"DescribeClusterTasks":          "clusters/{id}/tasks",
		"DescribeTaskInfo":              "tasks/{id}",
		"DescribeClusterEvents":         "clusters/{id}/events",
		"ListAutoRepairPolicies":        "auto_repair_policies",
	} {
		content, err := os.ReadFile(filepath.Join(shared, "reference", "ack", "samples", "vendor-"+action+".response.json"))
		check(t, err)
		var example any
		check(t, jsondoc.Decode(content, &example))
		pattern := strings.NewReplacer("{region}", "*", "{pool}", "*", "{id}", "*").Replace(path)
		results := p.sample(t, on(pattern, func(string, any) (int, any) { return http.StatusOK, example }))
		result := results[slices.IndexFunc(results, func(r sample.Result) bool { return strings.HasSuffix(r.Call, path) })]
		// The adapter refuses an example whose ids or totals are not those that it asked about.
		differences := slices.DeleteFunc(result.Differences, func(d sample.Difference) bool { return strings.Contains(d.Problem, "cannot use") })
		if len(differences) > 0 || len(result.Shape) < 2 {
			t.Errorf("%s: %+v, in the shape %v", action, differences, result.Shape)
		}
	}
}
