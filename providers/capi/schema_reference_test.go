package capi

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/watchbill/providers"
	"example.com/watchbill/providers/capi/objects"
	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube/diff"
	"example.com/watchbill/providers/kube/schema"
	pt "example.com/watchbill/providers/providertest"
)

func referenceFile(t *testing.T, name string) []byte {
	folder := os.Getenv("WATCHBILL_REFERENCE")
	if folder == "" {
		t.Skip("needs the reference files: make test-reference")
	}
	return must(os.ReadFile(filepath.Join(folder, name)))
}

const referenceSchema = "spec/cluster-v1beta1.schema.json"

func TestReferenceEverySpecFieldCanBeReached(t *testing.T) {
	answers := serving("clusterclasses", *fromYAML[document](t, harbourClass))
	published := referenceFile(t, referenceSchema)
	answers["openapi"] = fmt.Appendf(nil, `{"components":{"schemas":{"io.x-k8s.cluster.v1beta1.Cluster":%s}}}`, published)
	wantEveryFieldReached(pt.Open(t, canned(t, objects.V1beta1, answers)), "harbour", objects.V1beta1)
}

func TestReferenceEveryStatusFieldIsShown(t *testing.T) {
	var values []string
	var sample func(s *schema.Schema) any
	sample = func(s *schema.Schema) any {
		switch {
		case s.Items != nil:
			return []any{sample(s.Items)}
		case s.Values != nil:
			return document{"key": sample(s.Values.Schema)}
		case len(s.Properties) == 0:
			values = append(values, fmt.Sprintf("<%d>", len(values)))
			return values[len(values)-1]
		}
		object := document{}
		for name, property := range s.Properties {
			object[name] = sample(property)
		}
		return object
	}
	status := sample(fromYAML[schema.Schema](t, string(referenceFile(t, referenceSchema))).At("status"))
	panel := must(statusPanel(t.Context(), &objects.Snapshot{Object: document{"status": status}}))
	shown := fmt.Sprint(*fromYAML[any](t, string(providers.JSON(panel))))
	for _, value := range values {
		if !strings.Contains(shown, value) {
			t.Errorf("%s of %v is not shown", value, status)
		}
	}
}

// Durations come back in seconds; all else comes back as it was.
func TestReferenceFullManifestIsConvertedWithNothingLeftBehind(t *testing.T) {
	object, _, err := clusterKind.Read(referenceFile(t, "reference/cluster-api/cluster-full-v1beta1.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	original := jsondoc.Clone(object)
	notes := objects.ConvertCluster(object, objects.V1beta2)
	for _, group := range objects.TopologyGroups(object) {
		for _, old := range []string{"machineHealthCheck", "strategy", "nodeDrainTimeout", "nodeDeletionTimeout", "nodeVolumeDetachTimeout"} {
			if group.Fields[old] != nil {
				t.Errorf("%s keeps %s: %v", group.Title(), old, group.Fields[old])
			}
		}
	}
	objects.ConvertCluster(object, objects.V1beta1)
	for _, d := range diff.Between(original, object) {
		path := diff.ShowPath(d.Path)
		if !strings.Contains(strings.ToLower(path), "timeout") && !strings.HasSuffix(path, "unhealthyConditions") || d.After == nil {
			t.Errorf("there and back, %s went from %v to %v", diff.ShowPath(d.Path), d.Before, d.After)
		}
	}
	if len(notes) != 1 || !strings.Contains(notes[0], "1500ms") {
		t.Errorf("the notes are %q", notes)
	}
}
