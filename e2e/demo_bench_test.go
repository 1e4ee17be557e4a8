package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
)

// reportSpread runs once for each round, and reports the median and the 99th percentile of the times that it gives.
func reportSpread(b *testing.B, once func(round int) time.Duration) {
	var times []time.Duration
	for b.Loop() {
		times = append(times, once(len(times)))
	}
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(times[(len(times)-1)*99/100].Seconds()*1000, "p99-ms")
}

// BenchmarkDemoOf10000 times `watchbill demo --clusters 10000` from outside: pages and the API
// over loopback HTTP, and a write to the Kubernetes endpoint until an open list page has it.
func BenchmarkDemoOf10000(b *testing.B) {
	app := Demo(b, "--clusters=10000", "--pace=2s")
	first := app.Cluster(b, "operator", "provider=capi&health=healthy&sort=name")
	for _, page := range [][3]string{
		{"list", "operator", "/clusters?sort=name"}, {"list of a team", "member", "/clusters"},
		{"newest", "operator", "/clusters?sort=-created"}, {"by version in a team", "member", "/clusters?sort=version"},
		{"rare search", "operator", "/clusters?q=-{i}"}, {"common search", "operator", "/clusters?q=prod"},
		{"overview", "operator", "/"}, {"cluster", "operator", "/clusters/" + first.ID}, {"operations", "operator", "/operations"},
		{"repairs", "operator", "/repairs"}, {"kiosk", "operator", "/kiosk"}, {"palette", "operator", "/search?part&q=ap-{i}"},
		{"API list", "operator", "/api/v1/clusters"},
	} {
		b.Run(page[0], func(b *testing.B) {
			reportSpread(b, func(round int) time.Duration {
				path, start := strings.ReplaceAll(page[2], "{i}", fmt.Sprint(1000+round*7919%2300)), time.Now()
				if status := app.Call(b, page[1], http.MethodGet, path, nil, nil); status != http.StatusOK {
					b.Fatalf("status %d", status)
				}
				return time.Since(start)
			})
		})
	}

	b.Run("change to an open page", func(b *testing.B) {
		address := "ws" + strings.TrimPrefix(app.URL, "http") + "/ws?view=" + url.QueryEscape("/clusters?sort=name")
		socket, _, err := websocket.DefaultDialer.Dial(address, http.Header{"Authorization": {"Bearer " + app.Tokens["operator"]}})
		check(b, err)
		defer socket.Close()
		awaitRow := func() {
			check(b, socket.SetReadDeadline(time.Now().Add(patience)))
			for message := []byte(nil); !bytes.Contains(message, []byte(first.ID)); {
				_, message, err = socket.ReadMessage()
				check(b, err)
			}
		}
		awaitRow()
		kubeconfig, err := os.ReadFile(filepath.Join(app.Dir, "simulators", "capi", "capi.kubeconfig"))
		check(b, err)
		cluster := fmt.Sprintf("%s/apis/cluster.x-k8s.io/v1beta2/namespaces/%s/clusters/%s",
			regexp.MustCompile(`http://[0-9.:]+`).Find(kubeconfig), first.Namespace, first.Name)

		reportSpread(b, func(round int) time.Duration {
			b.StopTimer()
			time.Sleep(300 * time.Millisecond) // a view is sent at most four times a second
			b.StartTimer()
			patch := fmt.Sprintf(`[{"op": "add", "path": "/spec/paused", "value": %t}]`, round%2 == 0)
			request, err := http.NewRequestWithContext(b.Context(), http.MethodPatch, cluster, strings.NewReader(patch))
			check(b, err)
			request.Header.Set("Content-Type", "application/json-patch+json")
			start := time.Now()
			response, err := http.DefaultClient.Do(request)
			check(b, err)
			if check(b, response.Body.Close()); response.StatusCode != http.StatusOK {
				b.Fatal(response.Status)
			}
			awaitRow()
			return time.Since(start)
		})
	})
}
