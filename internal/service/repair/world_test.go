package repair_test

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/repairs"
	"example.com/watchbill/internal/service/change"
	"example.com/watchbill/internal/service/mirror"
	"example.com/watchbill/internal/service/repair"
	"example.com/watchbill/providers"
	"example.com/watchbill/store"
	"example.com/watchbill/store/storetest"
)

func person(id, team string, role auth.Role) auth.Caller {
	return auth.Caller{Actor: auth.Actor{ID: id, Name: id}, Scope: auth.Scope{Roles: map[string]auth.Role{team: role}}}
}

var (
	admin    = person("admin", "pay", auth.RoleAdmin)
	deputy   = person("deputy", "pay", auth.RoleAdmin)
	onCall   = person("on-call", "pay", auth.RoleOnCall)
	member   = person("member", "pay", auth.RoleMember)
	outsider = person("outsider", "search", auth.RoleAdmin)
	operator = auth.Caller{Actor: auth.Actor{ID: "operator", Name: "operator"}, Scope: auth.Everything}
	pay      = repairs.PolicyTarget{Team: "pay"}
)

// steady is the product's own period, and moment enough for all that waits on nothing else.
const (
	steady = 30 * time.Second
	moment = 11 * time.Second
)

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
	Errorf(format string, args ...any)
}

// world is Watchbill over real SQLite and a yard. It runs in a synctest bubble, so its hours take no time.
// Clusters whose names start with "search" are that team's, and the rest are pay's.
type world struct {
	*yard
	t       tester
	ctx     context.Context
	dir     string
	store   *store.Store
	change  *change.Service
	repairs *repair.Service
	halt    func()
	// ahead is how far the store's clock is off.
	ahead atomic.Int64
}

func within(t *testing.T, y *yard, test func(*world)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, y)
		defer w.close()
		test(w)
		storetest.CheckPlans(t, w.dir)
	})
}

func newWorld(t tester, y *yard) *world {
	w := &world{yard: y, t: t, ctx: context.Background()}
	var err error
	w.dir, err = os.MkdirTemp("", "watchbill-repair-")
	w.must(err)
	w.start()
	return w
}

func (w *world) close() {
	w.stop()
	w.must(os.RemoveAll(w.dir))
}

// errorLog fails the test for whatever Watchbill logs as an error.
type errorLog struct{ t tester }

func (l errorLog) Write(line []byte) (int, error) {
	if !strings.Contains(string(line), "context canceled") {
		l.t.Errorf("logged %s", line)
	}
	return len(line), nil
}

func (w *world) start() {
	log := slog.New(slog.NewTextHandler(errorLog{w.t}, &slog.HandlerOptions{Level: slog.LevelError}))
	var err error
	w.store, err = store.Open(w.ctx, w.dir, log)
	w.must(err)
	w.store.UseKey(storetest.Key)
	w.store.Now = func() time.Time { return time.Now().Add(time.Duration(w.ahead.Load())) }
	teams := fleet.Teams{
		{Name: "pay", Owns: []fleet.Rule{{Connection: "yard", Name: "?"}, {Connection: "yard", Name: "c*"}}},
		{Name: "search", Owns: []fleet.Rule{{Connection: "yard", Name: "search*"}}},
	}
	m, err := mirror.New(w.ctx, w.store, teams, []mirror.Connection{{Name: "yard", Definition: providers.Definition{Name: "yard"}, Provider: w.yard}}, log)
	w.must(err)
	w.change = change.New(change.Options{Store: w.store, Mirror: m, Log: log, RightsOf: func(context.Context, string) (auth.Scope, error) { return auth.Everything, nil }})
	w.repairs = repair.New(repair.Options{Store: w.store, Mirror: m, Change: w.change, Log: log})

	ctx, cancel := context.WithCancel(w.ctx)
	var running sync.WaitGroup
	for _, run := range []func(context.Context){m.Run, w.change.Run, w.repairs.Run} {
		running.Go(func() { run(ctx) })
	}
	w.halt = func() { cancel(); running.Wait() }
	w.pass(2 * time.Second)
}

func (w *world) stop() {
	w.halt()
	w.must(w.store.Close())
}

func (w *world) restart(downtime time.Duration) {
	w.stop()
	time.Sleep(downtime)
	w.start()
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("%v", err)
	}
}

func (w *world) pass(length time.Duration) {
	time.Sleep(length)
	synctest.Wait()
}

// edit changes the named nodes, and lets Watchbill notice.
func (w *world) edit(change func(*node), names ...string) {
	w.yard.change(func() {
		for _, name := range names {
			change(w.node(name))
		}
	})
	w.pass(time.Second)
}

func (w *world) set(change func()) {
	w.yard.change(change)
	w.pass(time.Second)
}

func (w *world) fail(names ...string) {
	w.edit(func(n *node) { n.broken, n.brokeAt = true, time.Now() }, names...)
}

func (w *world) recover(names ...string) { w.edit(w.heal, names...) }

// finish has the yard carry out the node's approved repair to its end.
func (w *world) finish(name string) {
	w.edit(func(n *node) { w.step(n); w.step(n); w.step(n) }, name)
	w.pass(moment)
}

func (w *world) all() []repairs.Repair {
	page, err := w.store.Repairs(w.ctx, auth.Everything, filters.Repairs{Paging: lists.Paging{Limit: lists.MaxPageSize}})
	w.must(err)
	return page.Items
}

// of returns the node's latest repair.
func (w *world) of(name string) repairs.Repair {
	w.t.Helper()
	all := w.all()
	i := slices.IndexFunc(all, func(r repairs.Repair) bool { return r.MemberName == name })
	if i < 0 {
		w.t.Fatalf("%s has no repair", name)
	}
	return all[i]
}

func (w *world) try(caller auth.Caller, verb repair.Verb, name string) error {
	_, err := w.repairs.Decide(w.ctx, caller, repair.Act{Repair: w.of(name).ID, Verb: verb, Reason: "for the test"})
	w.pass(time.Second)
	return err
}

func (w *world) do(caller auth.Caller, verb repair.Verb, names ...string) {
	w.t.Helper()
	for _, name := range names {
		w.must(w.try(caller, verb, name))
	}
}

func (w *world) policy(target repairs.PolicyTarget, policy repairs.Policy) {
	w.t.Helper()
	_, err := w.repairs.SetPolicy(w.ctx, operator, target, policy, "")
	w.must(err)
	w.pass(time.Second)
}

func (w *world) setLimits(caller auth.Caller, limits repairs.FleetLimits, revision string) error {
	_, err := w.repairs.SetFleetLimits(w.ctx, caller, limits, revision)
	return err
}

func (w *world) pause(pause bool) {
	_, err := w.repairs.Pause(w.ctx, admin, pay, pause, "the network is being moved", "")
	w.must(err)
	w.pass(moment)
}

func (w *world) refused(code apperr.Code, err error) {
	w.t.Helper()
	if apperr.CodeOf(err) != code {
		w.t.Fatalf("got %v (%s), want %s", err, apperr.CodeOf(err), code)
	}
}

// is checks the node's latest repair for its state, and for exactly these holds.
func (w *world) is(name string, state ops.State, holds ...repairs.HoldKind) repairs.Repair {
	w.t.Helper()
	r := w.of(name)
	if r.State != state || !slices.EqualFunc(r.Holds, holds, func(h repairs.Hold, kind repairs.HoldKind) bool { return h.Kind == kind }) {
		w.t.Fatalf("%s is %s with holds %v (%s), want %s with %v", name, r.State, r.Holds, r.Outcome, state, holds)
	}
	return r
}

// hasSent checks every write that the yard has had.
func (w *world) hasSent(names ...string) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Equal(w.sent, names) {
		w.t.Fatalf("the yard was told to repair %v, want %v", w.sent, names)
	}
}

func (w *world) says(text string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.t.Fatalf("%q does not say %q", text, part)
		}
	}
}

// audited checks all the actions in an object's audit trail.
func (w *world) audited(object, want string) {
	w.t.Helper()
	entries, err := w.store.AuditOf(w.ctx, auth.Everything, object)
	w.must(err)
	var actions []string
	for _, entry := range entries {
		actions = append(actions, strings.TrimPrefix(entry.Action, "repair."))
	}
	equal(w, "the audit trail", strings.Join(actions, " "), want)
}

func (w *world) waiting() int {
	count, err := w.store.RepairsWaiting(w.ctx, auth.Everything)
	w.must(err)
	return count
}

func equal[T comparable](w *world, what string, got, want T) {
	w.t.Helper()
	if got != want {
		w.t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func clusterID(name string) string { return fleet.ClusterID("yard", name) }

func replacing(cluster, name string) fleet.ActionID {
	return fleet.Target{Connection: "yard", Cluster: clusterID(cluster), Action: "replace", Group: "pool", Member: name}.ID()
}
