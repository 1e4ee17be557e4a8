package capi

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"example.com/watchbill/providers/capi/objects"
	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube/diff"
	"example.com/watchbill/providers/kube/manifest"
)

const smallest = "apiVersion: cluster.x-k8s.io/v1beta2\nkind: Cluster\nmetadata: {name: tug}\n"

func TestManifestReadsTheSameHoweverItWasSaved(t *testing.T) {
	clean := string(must(os.ReadFile("testdata/generated.yaml")))
	want, wantNotes, err := clusterKind.Read([]byte(clean))
	notes := []string{"Left aside, and not applied: ConfigMap tug-cni.", "Still to be filled in: ${CONTACT}."}
	if diff := cmp.Diff(notes, wantNotes); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
	for name, text := range map[string]string{
		"BOM and CRLF":    "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR alone":        strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16":          must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"empty documents": "---\n# nothing\n---\n" + clean + "---\n",
		"no last newline": strings.TrimSpace(clean),
	} {
		if got, notes, err := clusterKind.Read([]byte(text)); err != nil || !jsondoc.Equal(got, want) || !cmp.Equal(notes, wantNotes) {
			t.Errorf("%s: %v, %q, %v", name, got, notes, err)
		}
	}
}

func TestBadManifestIsRefusedWithItsCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                             "is empty",
		"a: ${A}\nb:\n\tc: 1":          "not tabs",
		"```yaml\n" + smallest + "```": "remove the ``` lines",
		"just words":                   "not a Kubernetes object",
		"kind: Secret":                 "no Cluster of cluster.x-k8s.io, only: Secret",
		smallest + "---\n" + smallest:  "2 Clusters",
		smallest + "kind: Cluster":     `"kind" already set`,
		smallest + "spec: {a: ${A}}":   "variables such as ${A}",
		"a: 1\n---\n\ta: 1":            "document 2",
		strings.Replace(smallest, "v1beta2", "v1alpha3", 1):                                  "v1alpha3",
		strings.Replace(smallest, "cluster.x-k8s.io", "apps.kubeblocks.io", 1):               "no Cluster of",
		smallest + "spec: " + strings.Repeat("[", 40) + strings.Repeat("]", 40):              "deeper than the limit of 32",
		smallest + "#" + strings.Repeat("x", manifest.MaxBytes):                              "limit of 1 MiB",
		"a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", 50) + "]": "aliases expand",
	} {
		if _, _, err := clusterKind.Read([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}

func TestAliasesAreRefusedBeforeTheyAreExpanded(t *testing.T) {
	bomb := func(size, uses int) string {
		return "a: &a " + strings.Repeat("x", size) + "\nb: [" + strings.Repeat("*a,", uses) + "]\n"
	}
	laughs := "l0: &l0 [x, x]\n"
	for i := range 25 {
		laughs += fmt.Sprintf("l%d: &l%[1]d {a: *l%d, b: *l%[2]d}\n", i+1, i)
	}
	for name, text := range map[string]string{
		"a long text many times": bomb(100_000, 5000), "behind a variable": bomb(100_000, 5000) + "c: {d: ${D}}",
		"many documents": strings.Repeat(bomb(1000, 500)+"---\n", 300), "doubling": laughs, "itself": "a: &a [*a]",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, _, err := clusterKind.Read([]byte(text))
		runtime.ReadMemStats(&after)
		if used := (after.TotalAlloc - before.TotalAlloc) >> 20; err == nil || used > 100 {
			t.Errorf("%s: %v, after %d MiB", name, err, used)
		}
	}
}

func TestConversionGoesBothWays(t *testing.T) {
	object, _, _ := clusterKind.Read(must(os.ReadFile("testdata/generated.yaml")))
	objects.ConvertCluster(object, objects.V1beta2)
	web := objects.GroupID{Kind: objects.MachineDeployment, Name: "web", Managed: true}.Path()
	current := jsondoc.Clone(object)
	if jsondoc.Get(current, "spec.topology.classRef.name") != "harbour" ||
		jsondoc.Get(diff.ValueAt(current, web), "deletion.order") != "Oldest" ||
		!jsondoc.Equal(jsondoc.Get(diff.ValueAt(current, web), "rollout"),
			document{"strategy": document{"type": "RollingUpdate", "rollingUpdate": document{"maxSurge": "25%"}}}) {
		t.Errorf("in v1beta2: %v", current)
	}
	objects.ConvertCluster(object, objects.V1beta1)
	if jsondoc.Get(object, "spec.topology.controlPlane.nodeDrainTimeout") != "1s" ||
		jsondoc.Get(diff.ValueAt(object, web), "deletion") != nil {
		t.Errorf("back in v1beta1: %v", object)
	}
	objects.ConvertCluster(object, objects.V1beta2)
	if !jsondoc.Equal(object, current) {
		t.Errorf("there and back: %+v", diff.Between(current, object))
	}
}
