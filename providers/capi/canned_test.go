package capi

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/capi/objects"
	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube/write"
	pt "example.com/watchbill/providers/providertest"
)

// canned serves fixed answers by the last part of the path, and empty lists otherwise.
// Watches stay silent. Without answers it is a Kubernetes that has no Cluster API.
func canned(t testing.TB, version string, answers map[string][]byte) pt.Setup {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := path.Base(r.URL.Path)
		if strings.HasPrefix(r.URL.Path, "/openapi/") {
			name = "openapi"
		}
		switch answer, known := answers[name]; {
		case r.URL.Query().Has("watch"):
			<-r.Context().Done()
		case known:
			_, _ = w.Write(answer)
		case answers == nil || name == "openapi":
			http.NotFound(w, r)
		case name == objects.APIGroup:
			fmt.Fprintf(w, `{"versions":[{"version":%q}]}`, version)
		default:
			fmt.Fprint(w, `{"items":[]}`)
		}
	}))
	t.Cleanup(server.Close)
	return cannedAt(t, server.URL)
}

func cannedAt(t testing.TB, url string) pt.Setup {
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	text := "{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: '" + url + "'}}]}"
	if err := os.WriteFile(kubeconfig, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	rules := []fleet.Rule{{Connection: pt.Connection, Namespace: pt.Team}}
	teams := fleet.Teams{{Name: pt.Team, Owns: rules, Creates: rules}}
	return pt.Setup{Definition: Definition, Settings: map[string]any{"kubeconfig": kubeconfig}, Teams: teams}
}

// serving makes the answers for one object of the team's namespace.
func serving(plural string, object document) map[string][]byte {
	jsondoc.Put(object, pt.Team, "metadata", "namespace")
	jsondoc.Put(object, "uid", "metadata", "uid")
	return map[string][]byte{
		plural: providers.JSON(document{"items": []any{object}}),
		jsondoc.As[string](object, "metadata.name"): providers.JSON(object),
	}
}

func TestMissingClusterAPIIsNotTakenForMissingPermission(t *testing.T) {
	if problem := firstProblem(t, canned(t, objects.V1beta2, nil)); !strings.Contains(problem, "Cluster API is not installed") {
		t.Error(problem)
	}
}

func TestStrayAnswerToACreateIsNotTakenForTheNewCluster(t *testing.T) {
	p := must(canned(t, objects.V1beta2, map[string][]byte{"clusters": []byte(`{}`)}).Provider())
	target := write.Target{Subject: currentAPI.Resource("clusters").Named(pt.Team, "tug")}
	plan := &ops.Plan{Proposal: ops.Proposal{Goal: providers.JSON(goal{Target: target})}}
	err := p.Send(t.Context(), providers.Job{Plan: plan, Run: &ops.Run{}}, ops.Step{Name: write.StepCreate})
	if err == nil || !strings.Contains(err.Error(), "not the new cluster") {
		t.Errorf("got %v", err)
	}
}

func TestBadSettingsStopTheStart(t *testing.T) {
	for want, settings := range map[string]map[string]any{
		"either kubeconfig":     {},
		"no such file":          {"kubeconfig": filepath.Join(t.TempDir(), "absent")},
		"not a namespace":       {"in_cluster": true, "namespaces": []string{"a/b"}},
		"not a version":         {"in_cluster": true, "kubernetes_versions": []string{"1.34"}},
		"like namespace/name":   {"in_cluster": true, "management_cluster": "home"},
		`has no context "prod"`: {"kubeconfig": canned(t, objects.V1beta2, nil).Settings["kubeconfig"], "context": "prod"},
	} {
		if _, err := (pt.Setup{Definition: Definition, Settings: settings}).Provider(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestManagementClusterIsForOperatorsAndCannotBeDeleted(t *testing.T) {
	setup := canned(t, objects.V1beta2, serving("clusters", document{"metadata": document{"name": "home"}}))
	setup.Settings["management_cluster"] = pt.Team + "/home"
	c := pt.Open(t, setup)
	if home := c.Cluster("home"); !home.OperatorsOnly || home.Team != "" {
		t.Errorf("it belongs to %q", home.Team)
	}
	wantRefusal(c, pt.Ask{Name: "delete", Cluster: "home"}, "", "management cluster itself")

	p, described := must(canned(t, objects.V1beta2, nil).Provider()).(*provider), &objects.Cluster{}
	described.Spec.Endpoint.Host = "127.0.0.1"
	if p.isManagementCluster(described) {
		t.Error("another port of the same host passes for the management cluster")
	}
	described.Spec.Endpoint.Port, _ = countIn(p.Client.Server()[len("http://127.0.0.1:"):])
	if !p.isManagementCluster(described) {
		t.Error("it is not known by its endpoint")
	}
}

func TestSharedClassesAreOfferedButNotAnotherTeams(t *testing.T) {
	class := func(namespace, name string) any {
		return document{"metadata": document{"namespace": namespace, "name": name}}
	}
	setup := canned(t, objects.V1beta2, map[string][]byte{
		"clusterclasses": providers.JSON(document{"items": []any{class("shared", "common"), class(pt.Other, "private")}}),
		"common":         providers.JSON(class("shared", "common")),
	})
	setup.Settings["class_namespaces"] = []string{"shared"}
	c := pt.Open(t, setup)
	f, _ := c.Form(pt.Ask{Name: "create", Values: form.Values{"namespace": pt.Team}})
	if choices := f.Get("class").Choices; len(choices) != 1 || choices[0].Value != "shared/common" {
		t.Errorf("the classes are %v", choices)
	}
	f, _ = c.Form(pt.Ask{Name: "create", Values: form.Values{"namespace": pt.Other}})
	if f.Get("namespace").Error == "" || len(f.Get("class").Choices) > 0 {
		t.Errorf("in another team's namespace: %q, with the classes %v", f.Get("namespace").Error, f.Get("class").Choices)
	}
}

func BenchmarkFormOfAClassWith200Variables(b *testing.B) {
	class := *fromYAML[document](b, harbourClass)
	shapes := jsondoc.Objects(class, "spec.variables")
	var variables, resolved []any
	for i := range 200 {
		v := jsondoc.Clone(shapes[i%len(shapes)])
		v["name"] = fmt.Sprint(v["name"], i)
		variables, resolved = append(variables, v), append(resolved, document{"name": v["name"], "definitions": []any{v}})
	}
	jsondoc.Put(class, variables, "spec", "variables")
	jsondoc.Put(class, resolved, "status", "variables")
	c := pt.Open(b, canned(b, objects.V1beta2, serving("clusterclasses", class)))
	for b.Loop() {
		if f, _ := c.Form(pt.Ask{Name: "create"}); len(f.Get("variables").Fields) != 200 {
			b.Fatal("variables are missing")
		}
	}
}

// discard is a sink that keeps nothing, and says when all has been listed.
type discard struct {
	providers.Sink
	listed func()
}

func (discard) Put(string, ...fleet.Record) {}

func (discard) Replace(_ string, list func(func(...fleet.Record)) error) error {
	return list(func(...fleet.Record) {})
}

func (d discard) Report(string, error) { d.listed() }

// The sample is a Machine as the lab serves it, with its managedFields.
func BenchmarkDecode10000Machines(b *testing.B) {
	sample := *fromYAML[document](b, string(must(os.ReadFile("testdata/machine.json"))))
	items := make([]any, 10_000)
	for i := range items {
		items[i] = sample
	}
	listing := providers.JSON(document{"items": items})
	p := must(canned(b, objects.V1beta2, map[string][]byte{"machines": listing}).Provider())
	b.SetBytes(int64(len(listing)))
	b.ReportAllocs()
	for b.Loop() {
		ctx, stop := context.WithCancel(b.Context())
		p.Watch(ctx, discard{listed: stop})
	}
}
