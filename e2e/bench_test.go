package e2e

import (
	"bytes"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/platform/secret"
	"example.com/watchbill/store"
)

// measure reports the median and the 99th percentile of once, resting between its rounds.
func measure(b *testing.B, name string, rest time.Duration, once func(b *testing.B, round int)) {
	b.Run(name, func(b *testing.B) {
		var times []time.Duration
		for b.Loop() {
			time.Sleep(rest)
			start := time.Now()
			once(b, len(times))
			times = append(times, time.Since(start))
		}
		reportPercentiles(b, "", times)
	})
}

func reportPercentiles(b *testing.B, prefix string, times []time.Duration) {
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[len(times)/2].Seconds()*1000, prefix+"p50-ms")
	b.ReportMetric(times[len(times)*99/100].Seconds()*1000, prefix+"p99-ms")
}

// timeGets times each address for a role. An "{i}" in it becomes another number each time.
func (a *App) timeGets(b *testing.B, role string, addresses ...string) {
	for _, address := range addresses {
		measure(b, role+" "+strings.ReplaceAll(address, "/", "∕"), 0, func(b *testing.B, round int) {
			a.get(b, role, strings.ReplaceAll(address, "{i}", strconv.Itoa(100+round*7919%900)))
		})
	}
}

func (a *App) get(b *testing.B, role, address string) {
	if status := a.Call(b, role, http.MethodGet, address, nil, nil); status != http.StatusOK {
		b.Fatalf("%s gave %d", address, status)
	}
}

// everyCluster lists the whole fleet.
func (a *App) everyCluster(b *testing.B) (clusters []fleet.Cluster) {
	for cursor := ""; ; {
		var page lists.Page[fleet.Cluster]
		a.Call(b, "operator", http.MethodGet, "/api/v1/clusters?limit=500&cursor="+cursor, nil, &page)
		clusters = append(clusters, page.Items...)
		cursor = page.Next
		if cursor == "" {
			return clusters
		}
	}
}

// addHistory stops the app, gives its clusters a year of ended operations until there are count, and starts it again.
func (a *App) addHistory(b *testing.B, count int) {
	var present lists.Page[ops.Operation]
	a.Call(b, "operator", http.MethodGet, "/api/v1/operations", nil, &present)
	if present.Total >= count {
		return
	}
	clusters, random := a.everyCluster(b), rand.New(rand.NewPCG(1, 2))
	a.Kill()
	s, err := store.Open(b.Context(), a.Dir, slog.New(slog.DiscardHandler))
	check(b, err)
	keyText, err := os.ReadFile(filepath.Join(a.Dir, "secret.key"))
	check(b, err)
	key, err := secret.Parse(string(keyText))
	check(b, err)
	s.UseKey(key)
	const year, batch = 365 * 24 * time.Hour, 10_000
	start := time.Now().Add(-year)
	for first := present.Total; first < count; first += batch {
		check(b, s.Write(b.Context(), func(tx *store.Tx) (err error) {
			for i := first; i < min(first+batch, count) && err == nil; i++ {
				at := start.Add(year / time.Duration(count) * time.Duration(i))
				err = tx.AddOperation(b.Context(), pastOperation(random, clusters[random.IntN(len(clusters))], at), nil)
			}
			return err
		}))
	}
	check(b, s.Close())
	a.Restart(b)
}

func pastOperation(random *rand.Rand, cluster fleet.Cluster, at time.Time) ops.Operation {
	from, to := strconv.Itoa(1+random.IntN(40)), strconv.Itoa(1+random.IntN(40))
	op := ops.Operation{
		ID: fleet.NewID(), State: ops.StateSucceeded, Origin: ops.FromRequest, Title: "Scale workers from " + from + " to " + to,
		Connection: cluster.Connection, Provider: cluster.Provider, ClusterID: cluster.ID, ClusterName: cluster.Name, Team: cluster.Team,
		Requester: auth.Actor{Name: fmt.Sprint("Member ", random.IntN(200))}, Created: at, Started: at, Ended: at.Add(time.Minute),
	}
	switch chance := random.IntN(1000); {
	case chance == 0:
		op.State = ops.StateExpired
	case chance < 30:
		op.State, op.Progress.Message = ops.StateFailed, "The zone had no capacity left."
	case chance < 300:
		op.Note, op.Approvals = fmt.Sprint("For ticket ", random.IntN(100_000)), 1
		op.Decisions = []ops.Decision{{By: auth.Actor{Name: "Admin"}, Approved: true, At: at}}
	}
	changes := []form.Change{{Path: "/replicas", Label: "Size", Before: from, After: to}}
	op.Plan = &ops.Plan{ID: op.ID, Proposal: ops.Proposal{Title: op.Title, Changes: changes}}
	return op
}

// usage reads the process's CPU time, and its present and peak memory in MB. Only Linux tells them so.
func (a *App) usage(b *testing.B) (cpu time.Duration, memory, peak float64) {
	field := func(file, after string, skip int) float64 {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", a.process.Process.Pid, file))
		check(b, err)
		_, text, _ = bytes.Cut(text, []byte(after))
		value, err := strconv.ParseFloat(string(bytes.Fields(text)[skip]), 64)
		check(b, err)
		return value
	}
	ticks := field("stat", ")", 11) + field("stat", ")", 12)
	return time.Duration(ticks) * 10 * time.Millisecond, field("status", "VmRSS:", 0) / 1024, field("status", "VmHWM:", 0) / 1024
}
