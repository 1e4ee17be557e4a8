package sim_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"example.com/watchbill/providers"
	"example.com/watchbill/providers/capi/sim"
	"example.com/watchbill/providers/kube"
)

var (
	clusters = kube.Resource{Group: "cluster.x-k8s.io", Version: "v1beta2", Plural: "clusters"}
	machines = kube.Resource{Group: "cluster.x-k8s.io", Version: "v1beta2", Plural: "machines"}
	requests = kube.Resource{Group: "watchbill.example.com", Version: "v1alpha1", Plural: "repairrequests"}

	first = clusters.Named("payments", "payments-api-prod-eu")
)

const replicasPath = "/spec/topology/workers/machineDeployments/0/replicas"

type object struct {
	kube.Object
	Spec   struct{ Version string }
	Status struct{ Conditions kube.Conditions }
}

type world struct {
	*kube.Client
	t         testing.TB
	simulator providers.Simulator
}

func start(t testing.TB, count int, stateFile string) world {
	t.Helper()
	simulator, err := sim.Start(providers.SimOptions{Teams: []string{"payments", "search"}, Clusters: count,
		StateFile: stateFile, Pace: time.Millisecond})
	check(t, err)
	server := httptest.NewServer(simulator)
	t.Cleanup(server.Close)
	t.Cleanup(func() { check(t, simulator.Close()) })
	settings, err := simulator.Settings(server.URL, t.TempDir())
	check(t, err)
	client, err := kube.New(kube.Config{Kubeconfig: settings["kubeconfig"].(string)})
	check(t, err)
	return world{client, t, simulator}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (w world) list(resource kube.Resource, labels string) []object {
	w.t.Helper()
	all, err := kube.All[object](w.t.Context(), w.Client, resource, kube.Query{Labels: labels})
	check(w.t, err)
	return all
}

func (w world) patch(ref kube.Ref, ops ...kube.PatchOp) error {
	_, err := w.Patch(w.t.Context(), ref, ops, kube.WriteOptions{}, nil)
	return err
}

func (w world) await(what string, done func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatal("gave up waiting for", what)
		}
	}
}

// awaitMachines waits until a cluster has exactly count machines, all ready at version.
func (w world) awaitMachines(cluster string, count int, version string) {
	w.t.Helper()
	w.await("the machines of "+cluster, func() bool {
		all := w.list(machines, "cluster.x-k8s.io/cluster-name="+cluster)
		return len(all) == count && !slices.ContainsFunc(all, func(m object) bool {
			return m.Spec.Version != version || !m.Status.Conditions.Get("Ready").True()
		})
	})
}

func TestPagesHoldEveryClusterOnce(t *testing.T) {
	names := map[string]bool{}
	all := start(t, 1200, "").list(clusters, "")
	for _, cluster := range all {
		names[cluster.Metadata.Name] = true
	}
	if len(all) != 1200 || len(names) != 1200 {
		t.Errorf("listed %d clusters with %d names, want 1200", len(all), len(names))
	}
}

func TestAContinueTokenIsRefusedAsKubernetesWould(t *testing.T) {
	simulator := start(t, 1, "").simulator
	for query, want := range map[string]int{
		"continue=1:payments": http.StatusOK, "continue=1:payments&resourceVersion=0": http.StatusBadRequest,
		"continue=x:payments": http.StatusBadRequest, "continue=0:payments": http.StatusGone,
	} {
		answer := httptest.NewRecorder()
		simulator.ServeHTTP(answer,
			httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/apis/cluster.x-k8s.io/v1beta2/clusters?"+query, nil))
		if answer.Code != want {
			t.Errorf("%s gives %d, want %d", query, answer.Code, want)
		}
	}
}

func TestAClusterIsCreatedScaledUpgradedAndDeleted(t *testing.T) {
	w, shop := start(t, 0, ""), clusters.Named("payments", "shop")
	type fields = map[string]any
	_, err := w.Create(t.Context(), clusters, "payments", fields{"metadata": fields{"name": "shop"}, "spec": fields{"topology": fields{
		"classRef": fields{"name": "standard"}, "version": "v1.33.2",
		"workers": fields{"machineDeployments": []fields{{"name": "web", "class": "general", "replicas": 3}}},
	}}}, kube.WriteOptions{}, nil)
	check(t, err)
	w.awaitMachines("shop", 4, "v1.33.2")
	check(t, w.patch(shop, kube.Add(replicasPath, 2)))
	w.awaitMachines("shop", 3, "v1.33.2")
	check(t, w.patch(shop, kube.Add("/spec/topology/version", "v1.34.1")))
	w.awaitMachines("shop", 3, "v1.34.1")
	check(t, w.Delete(t.Context(), shop, kube.DeleteOptions{}))
	w.await("the deletion", func() bool { return len(w.list(clusters, "")) == 0 })
}

func TestRefusedAndDryWritesChangeNothing(t *testing.T) {
	w := start(t, 1, "")
	before := w.list(clusters, "")[0].Metadata
	if err := w.patch(first, kube.Test("/metadata/uid", "other"), kube.Add(replicasPath, 9)); !kube.IsTestFailed(err) {
		t.Errorf("a failed test gave %v", err)
	}
	if err := w.patch(first, kube.Replace("/metadata/resourceVersion", "7"), kube.Add(replicasPath, 9)); !kube.IsConflict(err) {
		t.Errorf("a stale version gave %v", err)
	}
	if err := w.Delete(t.Context(), first, kube.DeleteOptions{UID: "other"}); !kube.IsConflict(err) {
		t.Errorf("a failed precondition gave %v", err)
	}
	for path, value := range map[string]any{
		"/spec/topology/version": "v1.31.9", "/spec/topology/variables/0/value": "huge", replicasPath: "three",
		"/spec/topology/workers/machineDeployments/0/class": "none",
	} {
		if err := w.patch(first, kube.Add(path, value)); kube.Code(err) != http.StatusUnprocessableEntity || kube.IsTestFailed(err) {
			t.Errorf("%s = %v gave %v", path, value, err)
		}
	}
	var preview object
	_, err := w.Patch(t.Context(), first, []kube.PatchOp{kube.Add(replicasPath, 9)}, kube.WriteOptions{DryRun: true}, &preview)
	check(t, err)
	if preview.Metadata.Generation != before.Generation+1 {
		t.Errorf("the dry run shows generation %d after %d", preview.Metadata.Generation, before.Generation)
	}
	if after := w.list(clusters, "")[0].Metadata; after.ResourceVersion != before.ResourceVersion {
		t.Errorf("the cluster moved from version %s to %s", before.ResourceVersion, after.ResourceVersion)
	}
}

func TestABrokenMachineWaitsForApprovalAndIsThenReplaced(t *testing.T) {
	w := start(t, 1, "")
	count := len(w.list(machines, ""))
	_, err := w.simulator.(providers.Breaker).Break("payments", false)
	check(t, err)
	w.await("the request", func() bool { return len(w.list(requests, "")) == 1 })
	broken := machines.Named("payments", w.list(requests, "")[0].Metadata.Name)
	check(t, w.patch(broken.Status(), kube.Add("/status/conditions/-", kube.Condition{Type: "OwnerRemediated", Status: "False"})))
	w.awaitMachines(first.Name, count, "v1.33.2")
	if err := w.Get(t.Context(), broken, nil); !kube.IsNotFound(err) || len(w.list(requests, "")) != 0 {
		t.Errorf("the machine (%v) or its request is still there", err)
	}
}

func TestAWatchSeesChangesAndARestartKeepsThem(t *testing.T) {
	stateFile := filepath.Join(t.TempDir(), "state")
	w := start(t, 1, stateFile)
	check(t, w.patch(first, kube.Add(replicasPath, 1)))
	errSeen := errors.New("seen")
	watch := func(w world) error {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := kube.Watch(ctx, w.Client, machines, kube.Query{}, "1", kube.Handler[object]{
			Put: func(*object) error { return nil }, Delete: func(*object) error { return errSeen },
		})
		return err
	}
	if err := watch(w); !errors.Is(err, errSeen) {
		t.Fatalf("the watch ended with %v before a machine went", err)
	}
	check(t, w.simulator.Close())

	w = start(t, 1, stateFile)
	w.awaitMachines(first.Name, 4, "v1.33.2")
	if err := watch(w); kube.Code(err) != http.StatusGone {
		t.Errorf("a watch from before the restart gave %v, want 410", err)
	}
}

func BenchmarkStartAndListTenThousand(b *testing.B) {
	for b.Loop() {
		w := start(b, 10_000, "")
		b.ReportMetric(b.Elapsed().Seconds(), "s-to-start")
		runtime.GC()
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		b.ReportMetric(float64(memory.HeapAlloc>>20), "MiB-heap")
		w.list(machines, "")
	}
}
