package faults

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"example.com/watchbill/internal/demo"
	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/providers"
)

const (
	// pace is how long a stage of upstream work takes, and how often Watchbill polls.
	pace = 200 * time.Millisecond
	// repairsAtOnce is the fleet's limit, set low so that it is reached.
	repairsAtOnce = 2
)

// dice are seeded. The order in which requests arrive is not, so a seed gives a run of the same kind, not the same run.
type dice struct {
	mu     sync.Mutex
	source *rand.Rand
}

func (d *dice) below(n int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.source.IntN(n)
}

func (d *dice) chance(p float64) bool { return float64(d.below(1000)) < p*1000 }

func pick[T any](d *dice, from []T) T { return from[d.below(len(from))] }

// run is one storm and what was seen of it. Only the fields under mu, and stormy, are shared with the proxies.
type run struct {
	t                *testing.T
	app              *app
	choice, wire     *dice
	stormy           atomic.Bool
	simulators       map[string]providers.Simulator
	member, operator string
	clusters         []fleet.Cluster
	requests         map[string]*request
	// followed holds the operations that the harness has yet to see ended.
	followed map[string]bool
	// approvedRepairs has when the harness first approved each repair, and closed when it first saw each operation ended.
	approvedRepairs, closed map[string]time.Time
	// busy has when each cluster was last seen changing.
	busy     map[string]time.Time
	shift    time.Duration
	diskFull bool
	findings map[string][]string
	// refusals has why each provider's last plan was refused, to explain a run in which too little happened.
	refusals map[string]error

	mu     sync.Mutex
	writes []write
	tally  map[string]int
}

func (r *run) accepted(w write) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.writes = append(r.writes, w)
}

func (r *run) count(what string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tally[what]++
}

func (r *run) counted(what string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.tally[what]
}

// find notes that Watchbill broke a promise.
func (r *run) find(promise, format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.findings[promise], text) {
		r.findings[promise] = append(r.findings[promise], text)
	}
}

// begin starts the simulators and Watchbill, and waits in calm weather until the whole fleet is mirrored.
func begin(t *testing.T, binary string, seed uint64, kills int) *run {
	r := &run{
		t: t, app: &app{t: t, binary: binary, dir: t.TempDir(), wantKills: kills},
		choice: &dice{source: rand.New(rand.NewPCG(seed, 1))}, wire: &dice{source: rand.New(rand.NewPCG(seed, 2))},
		simulators: map[string]providers.Simulator{}, requests: map[string]*request{}, approvedRepairs: map[string]time.Time{},
		closed: map[string]time.Time{}, busy: map[string]time.Time{}, findings: map[string][]string{}, tally: map[string]int{},
		refusals: map[string]error{}, followed: map[string]bool{},
	}
	world := demo.NewWorld()
	t.Cleanup(func() { _ = world.Close() })
	for _, v := range vendors {
		behindProxy := func(options providers.SimOptions) (_ providers.Simulator, err error) {
			r.simulators[v.Name], err = v.start(options)
			return &proxy{r.simulators[v.Name], v.Name, r}, err
		}
		_, err := world.Add(demo.Vendor{Definition: v.Definition, Simulate: behindProxy, Connection: v.Name},
			providers.SimOptions{Clusters: v.clusters, Pace: pace}, "127.0.0.1:0", r.app.path(v.Name))
		check(t, err)
	}
	config, err := yaml.Marshal(world.Config)
	check(t, err)
	check(t, os.WriteFile(r.app.path("watchbill.yaml"), config, 0o600))
	r.operator = r.app.operatorToken()
	r.app.start()
	t.Cleanup(r.app.kill)

	roles := map[string]fleet.Role{}
	for _, team := range demo.Teams {
		roles[team] = fleet.RoleMember
	}
	var made struct{ ID, Secret string }
	check(t, r.post(r.operator, "/services", map[string]any{"name": "Requester", "roles": roles}, &made))
	check(t, r.post(r.operator, "/people/"+made.ID+"/tokens", map[string]any{"name": "faults", "days": 30}, &made))
	r.member = made.Secret
	check(t, r.app.call(r.operator, http.MethodPut, "/repairs/fleet", fleet.FleetLimits{MaxInFlight: repairsAtOnce, ZoneFailures: 100}, nil))
	r.await("every connection to be up", func() bool {
		connections, err := list[fleet.Connection](r, "/connections?")
		return err == nil && !slices.ContainsFunc(connections, func(c fleet.Connection) bool { return c.State != fleet.Connected || c.Clusters == 0 })
	})
	r.clusters, err = list[fleet.Cluster](r, "/clusters?")
	check(t, err)
	return r
}

func (r *run) post(token, path string, body, into any) error {
	return r.app.call(token, http.MethodPost, path, body, into)
}

// list reads every page of a list as the operator. The address must end so that a parameter can follow.
func list[T any](r *run, address string) (items []T, err error) {
	for cursor := ""; ; {
		var page fleet.Page[T]
		if err := r.app.call(r.operator, http.MethodGet, address+"limit=500"+cursor, nil, &page); err != nil {
			return nil, err
		}
		if items = append(items, page.Items...); page.Next == "" {
			return items, nil
		}
		cursor = "&cursor=" + page.Next
	}
}

func (r *run) await(what string, holds func() bool) {
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(pace / 2) {
		if r.app.revive(); time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting for %s:\n%s", what, r.app.said())
		}
	}
}

// storm makes random moves under faults until enough has happened.
func (r *run) storm(limit time.Duration, enough func() bool) {
	r.stormy.Store(true)
	defer r.stormy.Store(false)
	// Stopping short of the test's timeout leaves time for the audit, and for ending the process.
	if end, has := r.t.Deadline(); has {
		limit = min(limit, time.Until(end)*2/3)
	}
	for deadline := time.Now().Add(limit); !enough(); time.Sleep(pace / 4) {
		if time.Now().After(deadline) {
			r.t.Errorf("too little happened in %s; the last refusals were %v", limit, r.refusals)
			return
		}
		r.app.revive()
		if r.diskFull && r.choice.chance(0.3) {
			r.diskFull = !r.app.limitFiles(false)
		}
		switch move := r.choice.below(100); {
		case move < 60:
			r.ask()
		case move < 65:
			r.breakMember()
		case move < 68 && r.app.mayKill():
			r.count("kill at any moment")
			r.app.kill()
		case move >= 96:
			if r.diskFull = r.app.limitFiles(true); r.diskFull {
				r.count("full disk")
			}
		case move >= 93:
			r.shift = pick(r.choice, []time.Duration{-25 * time.Hour, -time.Minute, 0, 0, 2 * time.Hour, 25 * time.Hour})
			r.app.shiftClock(r.shift)
		}
		r.observe()
	}
}

// calm ends the faults, and lets what is under way come to its end for as long as anything moves.
func (r *run) calm() {
	r.app.revive()
	r.app.limitFiles(false)
	open, moved := -1, time.Now()
	r.await("the operations to end", func() bool {
		now, ok := r.observe()
		if !ok || now != open {
			open, moved = now, time.Now()
		}
		return ok && (open == 0 || time.Since(moved) > 100*pace)
	})
}

func (r *run) breakMember() {
	breaker, can := r.simulators[pick(r.choice, vendors).Name].(providers.Breaker)
	if waiting, err := list[fleet.Repair](r, "/repairs?state=open&"); can && err == nil && len(waiting) <= repairsAtOnce {
		if _, err := breaker.Break(pick(r.choice, demo.Teams), false); err == nil {
			r.count("broken member")
		}
	}
}

func (r *run) summary() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	lines := []string{fmt.Sprintf("%d writes accepted upstream", len(r.writes))}
	for _, what := range slices.Sorted(maps.Keys(r.tally)) {
		lines = append(lines, fmt.Sprintf("%d × %s", r.tally[what], what))
	}
	return strings.Join(lines, "; ")
}
