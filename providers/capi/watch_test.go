package capi

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/capi/objects"
	pt "example.com/watchbill/providers/providertest"
)

// plainFleet is a management cluster in memory, of clusters without a topology. Each has a gated group of one machine.
type plainFleet struct {
	size int
	// ready is the status of every machine's node.
	ready string
	// fill is how many listings are refused first, as by a server that is filling its caches.
	fill int

	mu    sync.Mutex
	calls []call
}

type call struct {
	at           time.Time
	method, path string
}

var plainObjects = map[string]string{
	"clusters": `"spec":{"controlPlaneRef":{"apiGroup":"controlplane.cluster.x-k8s.io",
			"kind":"KubeadmControlPlane","name":"NAME"}}`,
	"kubeadmcontrolplanes": `"spec":{"version":"v1.33.4"}`,
	"machinedeployments":   `"spec":{"clusterName":"NAME","replicas":1}`,
	"machines": `"spec":{"clusterName":"NAME"},"status":{"nodeRef":{"name":"n"},
			"conditions":[{"type":"NodeReady","status":"READY"}]}`,
	"machinehealthchecks": `"spec":{"clusterName":"NAME","selector":{"matchLabels":{"` + objects.LabelDeployment + `":"NAME"}},
		"remediation":{"templateRef":{"apiVersion":"watchbill.example.com/v1alpha1","kind":"RepairRequestTemplate","name":"approval"}}}`,
}

func (f *plainFleet) object(plural, name string) string {
	return strings.NewReplacer("NAME", name, "READY", f.ready).Replace(`{"metadata":{"namespace":"` + pt.Team + `","name":"NAME","uid":"NAME",
		"labels":{"` + objects.LabelDeployment + `":"NAME"}},` + plainObjects[plural] + `}`)
}

func (f *plainFleet) RoundTrip(r *http.Request) (*http.Response, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls = append(f.calls, call{time.Now(), r.Method, r.URL.Path})
	w, last := httptest.NewRecorder(), path.Base(r.URL.Path)
	switch only, selected := strings.CutPrefix(r.FormValue("labelSelector"), objects.LabelCluster+"="); {
	case r.FormValue("watch") != "":
		silence, end := io.Pipe()
		context.AfterFunc(r.Context(), func() { _ = end.Close() })
		return &http.Response{StatusCode: http.StatusOK, Body: silence}, nil
	case strings.HasSuffix(last, objects.APIGroup):
		fmt.Fprint(w, `{"versions":[{"version":"v1beta2"}]}`)
	case last == objects.V1beta2:
		fmt.Fprint(w, `{"resources":[{"name":"kubeadmcontrolplanes","kind":"KubeadmControlPlane"}]}`)
	case strings.HasPrefix(last, "cluster-"):
		fmt.Fprint(w, f.object(path.Base(path.Dir(r.URL.Path)), last))
	case f.fill > 0:
		f.fill--
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	case plainObjects[last] == "":
		fmt.Fprint(w, `{"items":[]}`)
	case selected:
		fmt.Fprintf(w, `{"items":[%s]}`, f.object(last, only))
	default:
		items, template := make([]string, f.size), f.object(last, "NAME")
		for i := range items {
			items[i] = strings.ReplaceAll(template, "NAME", fmt.Sprintf("cluster-%06d", i))
		}
		fmt.Fprintf(w, `{"items":[%s]}`, strings.Join(items, ","))
	}
	return w.Result(), nil
}

// count gives how many calls there were since a time with the text in their method and path.
func (f *plainFleet) count(since time.Time, text string) (n int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, c := range f.calls {
		if !c.at.Before(since) && strings.Contains(c.method+" "+c.path, text) {
			n++
		}
	}
	return n
}

// connect opens a connection with its real intervals and limits, for a test on synctest's clock.
func (f *plainFleet) connect(t *testing.T) pt.Setup {
	setup := cannedAt(t, "http://127.0.0.1")
	setup.Tick = 100 * time.Millisecond
	setup.Definition.Open = func(options providers.Options) (providers.Provider, error) {
		options.Poll = 0
		options.BudgetScale = providers.BudgetScale{}
		options.Wrap = func(http.RoundTripper) http.RoundTripper { return f }
		return open(options)
	}
	return setup
}

func TestIdleFleetWithoutTopologiesCostsFewCallsAndNoWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		upstream, start := &plainFleet{size: 100, ready: "True"}, time.Now()
		c := pt.Open(t, upstream.connect(t))
		time.Sleep(time.Minute)
		for _, cluster := range c.Clusters() {
			if cluster.Version != "v1.33.4" || len(cluster.Gates) != 1 {
				t.Fatalf("%s is at %q, with the gates %v", cluster.Name, cluster.Version, cluster.Gates)
			}
		}
		if n := upstream.count(start, "kubeadmcontrolplanes"); n != 2 || len(c.Clusters()) != upstream.size {
			t.Errorf("the versions of %d clusters took %d calls, want a listing and a watch", len(c.Clusters()), n)
		}
		idle := time.Now()
		time.Sleep(time.Hour)
		if calls, reads := upstream.count(idle, ""), upstream.count(idle, "GET "); calls > 6*60 || reads != calls {
			t.Errorf("an idle hour took %d calls, of which %d were reads", calls, reads)
		}
	})
}

func TestFleetInTroubleKeepsToTheBudgetAndFormsStillOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		upstream, start := &plainFleet{size: 300, ready: "False"}, time.Now()
		c := pt.Open(t, upstream.connect(t))
		time.Sleep(time.Minute - time.Since(start))
		if n := upstream.count(start, ""); n > objects.Product.Budget.Watching || n < objects.Product.Budget.Watching*9/10 {
			t.Errorf("the first minute took %d calls, of a budget of %d", n, objects.Product.Budget.Watching)
		}
		asked := time.Now()
		c.Form(pt.Ask{Name: "pause", Cluster: "cluster-000007"})
		if time.Since(asked) > 0 {
			t.Errorf("a form waited %s behind the watch", time.Since(asked))
		}
	})
}

func TestCheckWaitsForAServerThatHasJustStarted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := must((&plainFleet{fill: 3}).connect(t).Provider())
		for _, finding := range p.(providers.Checker).Check(t.Context()) {
			if finding.Problem != "" {
				t.Errorf("%+v", finding)
			}
		}
	})
}

// Clusters without a topology cost the most to remember.
func TestWatchRemembersLittleOfEachCluster(t *testing.T) {
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	upstream := &plainFleet{size: 2000, ready: "True"}
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		p, before := must(upstream.connect(t).Provider()), heap()
		go p.Watch(ctx, discard{listed: func() {}})
		time.Sleep(4 * time.Minute)
		synctest.Wait()
		upstream.calls = nil
		if each := (heap() - before) / upstream.size; each > 700 {
			t.Errorf("it holds %d bytes for each cluster", each)
		} else {
			t.Logf("it holds %d bytes for each cluster", each)
		}
	})
}

func TestDeeplyNestedClassIsRefused(t *testing.T) {
	deep := strings.Repeat(`{"additionalProperties":`, 5000) + "{}" + strings.Repeat("}", 5000)
	class := `{"metadata":{"name":"deep"},"spec":{"variables":[{"name":"deep","schema":{"openAPIV3Schema":` + deep + `}}]}}`
	p := must(canned(t, objects.V1beta2, map[string][]byte{"deep": []byte(class)}).Provider()).(*provider)
	_, err := p.ReadClass(t.Context(), currentAPI, pt.Team, "deep")
	if apperr.CodeOf(err) != apperr.Conflict || !strings.Contains(err.Error(), "nesting") {
		t.Errorf("got %v", err)
	}
}
