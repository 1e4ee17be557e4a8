package kube_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube"
	"example.com/watchbill/providers/kube/connection"
	"example.com/watchbill/providers/kube/diff"
	"example.com/watchbill/providers/kube/edit"
	"example.com/watchbill/providers/kube/manifest"
	"example.com/watchbill/providers/kube/watch"
	"example.com/watchbill/providers/kube/write"
)

// These tests use the toolkit as a provider would, for a product that none of its packages knows.

var (
	queues = connection.Product{
		Title: "Queues", Server: "queue host", Group: "example.org", Versions: []string{"v1", "v2"}, Plural: "queues",
		Budget: providers.Budget{Watching: 4000, Operating: 4000, Asking: 4000},
	}
	orders = kube.Resource{Group: "example.org", Version: "v2", Plural: "queues"}.Named("shop", "orders")
)

const ordersPath = "/apis/example.org/v2/namespaces/shop/queues/orders"

type answer struct {
	code int
	body string
}

// connect serves discovery and the answers, which are keyed by method and path.
func connect(t *testing.T, answers map[string]answer) *connection.Conn {
	t.Helper()
	answers["GET /apis/example.org"] = answer{200, `{"versions": [{"version": "v1"}, {"version": "v2"}, {"version": "v3"}]}`}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		given, known := answers[r.Method+" "+r.URL.Path]
		switch {
		case !known:
			http.NotFound(w, r)
		case r.URL.Query().Has("watch"):
			<-r.Context().Done()
		default:
			w.WriteHeader(given.code)
			_, _ = io.WriteString(w, given.body)
		}
	}))
	t.Cleanup(server.Close)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	text := fmt.Appendf(nil, `{"current-context": "c", "clusters": [{"name": "c", "cluster": {"server": %q}}],
		"contexts": [{"name": "c", "context": {"cluster": "c", "namespace": "shop"}}]}`, server.URL)
	if err := os.WriteFile(kubeconfig, text, 0o600); err != nil {
		t.Fatal(err)
	}
	options := providers.Options{Wrap: func(next http.RoundTripper) http.RoundTripper { return next }}
	conn, err := connection.Open(queues, connection.Settings{Kubeconfig: kubeconfig}, options)
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

// listingSink takes listings and reports, and nothing else.
type listingSink struct {
	providers.Sink
	records []fleet.Record
	report  func(error)
}

func (s *listingSink) Replace(_ string, list func(func(...fleet.Record)) error) error {
	return list(func(records ...fleet.Record) { s.records = append(s.records, records...) })
}

func (s *listingSink) Report(_ string, problem error) { s.report(problem) }

func TestWatchUsesTheNewestKnownVersionInTheNamespaceThatItMayList(t *testing.T) {
	const listing = `{"metadata": {"resourceVersion": "1"}, "items": [{"metadata": {"name": "orders"}}]}`
	conn := connect(t, map[string]answer{
		"GET /apis/example.org/v2/queues":                 {403, `{"message": "forbidden"}`},
		"GET /apis/example.org/v2/namespaces/shop/queues": {200, listing},
	})
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	sink := &listingSink{report: func(problem error) {
		if problem != nil {
			t.Error(problem)
		}
		stop()
	}}
	watch.Run(ctx, conn, sink, func(w *watch.Watcher) {
		watch.Add(w, watch.Feed[kube.Object]{Resource: w.API.Resource("absent"), Optional: true})
		watch.Add(w, watch.Feed[kube.Object]{Resource: w.API.Resource("queues"), Records: func(queue *kube.Object) []fleet.Record {
			return []fleet.Record{fleet.Cluster{Key: queue.Metadata.Name}}
		}})
	})
	if len(sink.records) != 1 {
		t.Errorf("it reported all current with the records %v", sink.records)
	}
}

// resize edits the size of the queue from 1 to 9.
func resize(conn *connection.Conn) (*edit.Editor, *form.Field) {
	e := edit.New(conn, form.New(form.Values{"size": 9}), "plan")
	e.Subject = orders
	e.Meta = kube.Metadata{Name: "orders", Namespace: "shop", UID: "uid"}
	e.Before = jsondoc.Object{"kind": "Queue", "spec": jsondoc.Object{"size": 1.0}}
	return e, e.Bind(jsondoc.Keys("spec.size"), form.Field{Name: "size", Type: form.Number})
}

func TestEditBecomesAGuardedPatch(t *testing.T) {
	e, _ := resize(connect(t, map[string]answer{"PATCH " + ordersPath: {200, `{"spec": {"size": 9}}`}}))
	checked, err := e.DryRun(t.Context(), e.Edited())
	want := []kube.PatchOp{kube.Test("/metadata/uid", "uid"), kube.Test("/spec/size", 1), kube.Replace("/spec/size", 9)}
	if err != nil || checked.Step.Title != "Patch the Queue" || !jsondoc.Equal(checked.Step.Body, want) {
		t.Errorf("got %q with %s, %v", checked.Step.Title, checked.Step.Body, err)
	}
}

func TestRefusedDryRunLandsOnItsField(t *testing.T) {
	refusal := `{"message": "invalid", "details": {"causes": [{"field": "spec.size", "message": "Invalid value: 9: must be even"}]}}`
	e, size := resize(connect(t, map[string]answer{"PATCH " + ordersPath: {422, refusal}}))
	if _, err := e.DryRun(t.Context(), e.Edited()); err == nil || size.Error != "Must be even." {
		t.Errorf("got %v, and %q on the field", err, size.Error)
	}
}

func TestLostPatchIsJudgedByTheLiveObject(t *testing.T) {
	target := write.Target{Subject: orders, UID: "uid", Generation: 1, Changes: []diff.Difference{{Path: []string{"size"}, After: 9}}}
	for live, want := range map[string]providers.Effect{
		`{"metadata": {"name": "orders", "uid": "uid", "generation": 2}, "size": 9}`:   providers.Happened,
		`{"metadata": {"name": "orders", "uid": "uid", "generation": 1}, "size": 1}`:   providers.SafeToSend,
		`{"metadata": {"name": "orders", "uid": "uid", "generation": 3}, "size": 1}`:   providers.CannotTell,
		`{"metadata": {"name": "orders", "uid": "other", "generation": 1}, "size": 9}`: providers.CannotTell,
	} {
		conn := connect(t, map[string]answer{"GET " + ordersPath: {200, live}})
		if got, err := target.Find(t.Context(), conn, providers.Job{}, ops.Step{Name: write.StepPatch}); err != nil || got != want {
			t.Errorf("%s: got %v, %v; want %v", live, got, err, want)
		}
	}
}

func TestManifestGivesItsOneObjectOfTheKind(t *testing.T) {
	const file = "kind: Secret\n---\napiVersion: example.org/v1\nkind: Queue\nmetadata: {name: orders}\n"
	kind := manifest.Kind{Group: queues.Group, Name: "Queue", Versions: queues.Versions}
	wantNotes := []string{"Left aside, and not applied: Secret."}
	object, notes, err := kind.Read([]byte(file))
	if err != nil || jsondoc.Get(object, "metadata.name") != "orders" || !slices.Equal(notes, wantNotes) {
		t.Errorf("got %v, %q, %v", object, notes, err)
	}
	if _, _, err := kind.Read([]byte(strings.Replace(file, "/v1", "/v3", 1))); err == nil || !strings.Contains(err.Error(), "v1 and v2") {
		t.Errorf("an unknown version gave %v", err)
	}
}
