package change_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/watchbill/internal/model/accounts"
	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/pubsub"
	"example.com/watchbill/internal/platform/secret"
	"example.com/watchbill/internal/service/change"
	"example.com/watchbill/internal/service/mirror"
	"example.com/watchbill/providers"
	"example.com/watchbill/store"
	"example.com/watchbill/store/storetest"
)

// farm is a provider whose every fault a test can set. Its cluster "shop" has the groups "web" and "batch".
type farm struct {
	mu       sync.Mutex
	sink     providers.Sink
	sizes    map[string]int
	received []string
	// loseAnswer, isBlind and isStuck make a write's answer, its effect and its end go missing.
	loseAnswer, isBlind, isStuck bool
	// cannotLook fails each look for an effect, isInGit leaves plans without steps, and canCancel offers Cancel.
	cannotLook, isInGit, canCancel bool
	// stuckCluster names one cluster whose changes do not end.
	stuckCluster string
}

func (f *farm) set(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

func (f *farm) writes() (received []string) {
	f.set(func() { received = append(received, f.received...) })
	return received
}

func (*farm) Endpoint() string { return "farm" }

func farmCluster(name, namespace string) fleet.Cluster {
	return fleet.Cluster{Key: name, Identity: fleet.Identity{UID: name, Name: name, Place: fleet.Place{Namespace: namespace}}}
}

func (f *farm) Watch(ctx context.Context, sink providers.Sink) {
	f.set(func() { f.sink = sink })
	sink.Put("all", farmCluster("shop", "red"))
	sink.Report("all", sink.Replace("nothing", func(func(...fleet.Record)) error { return nil }))
	<-ctx.Done()
}

func (*farm) Actions(cluster *fleet.Detail) []fleet.Action {
	if cluster == nil {
		return []fleet.Action{{Name: "create"}}
	}
	return []fleet.Action{{Name: "scale", Group: "web"}, {Name: "scale", Group: "batch"}, {Name: "delete"}, {Name: "label"}}
}

func (f *farm) Form(_ context.Context, r providers.Request, root *form.Field) (providers.Draft, error) {
	var current any
	f.set(func() {
		if size, exists := f.sizes[r.Group]; exists {
			current = size
		}
	})
	size := root.Add(form.Field{Name: "size", Type: form.Number, Current: current, Ordinary: true})
	name := root.Add(form.Field{Name: "name", Type: form.Text, Ordinary: true})
	namespace := root.Add(form.Field{Name: "namespace", Type: form.Text, Ordinary: true})
	root.Add(form.Field{Name: "password", Type: form.Secret})
	root.Add(form.Field{Name: "script", Type: form.Text, Sensitive: true})
	return providers.Draft{Plan: func(context.Context) (p ops.Proposal, _ error) {
		switch was, _ := current.(int); r.Name {
		case "scale":
			if !root.Changed() {
				return p, nil
			}
			p = ops.Proposal{Locks: []string{r.Group}, Harmless: size.Int() >= was, Adds: fleet.Usage{Nodes: size.Int() - was}}
		case "create":
			p = ops.Proposal{Harmless: true, Creates: new(farmCluster(name.Text(), namespace.Text()).Identity)}
		case "delete":
			p.Deletes = r.Cluster.Name
		case "label":
			p.Labels = map[string]string{name.Text(): "blue"}
		}
		p.Title = r.Name + " " + r.Group
		p.Steps = []ops.Step{{Name: r.Name, Path: r.Group, Body: providers.JSON(root.Data()), Shown: providers.JSON(root.Masked())}}
		f.set(func() {
			if f.isInGit {
				p.Steps = nil
			}
		})
		return p, nil
	}}, nil
}

func (f *farm) Send(_ context.Context, job providers.Job, step ops.Step) (err error) {
	f.set(func() {
		f.received = append(f.received, fmt.Sprint(step.Name, " ", step.Path, " ", string(step.Body)))
		if made := job.Plan.Creates; made != nil {
			job.Run.CreatedUID = made.Name
			f.sink.Put("all", farmCluster(made.Name, made.Namespace))
		}
		if f.loseAnswer {
			err = errors.New("connection reset")
		}
	})
	return err
}

func (f *farm) Find(context.Context, providers.Job, ops.Step) (effect providers.Effect, err error) {
	f.set(func() {
		if f.cannotLook {
			err = errors.New("connection reset")
		} else if !f.isBlind {
			effect = providers.Happened
		}
	})
	return effect, err
}

func (f *farm) Follow(_ context.Context, job providers.Job) (progress ops.Progress, _ error) {
	f.set(func() {
		progress.Message = "Draining"
		switch {
		case job.Run.Learned["cancelled"] != "":
			progress.State = ops.StateCancelled
		case !f.isStuck && job.Plan.ClusterName != f.stuckCluster:
			progress.State = ops.StateSucceeded
		case f.canCancel:
			progress.Controls = []ops.Control{ops.Cancel}
		}
	})
	return progress, nil
}

func person(name, team string, role auth.Role) auth.Caller {
	return auth.Caller{Actor: auth.Actor{ID: name, Name: name}, Scope: auth.Scope{Roles: map[string]auth.Role{team: role}}}
}

var (
	member   = person("member", "red", auth.RoleMember)
	admin    = person("admin", "red", auth.RoleAdmin)
	deputy   = person("deputy", "red", auth.RoleAdmin)
	viewer   = person("viewer", "red", auth.RoleViewer)
	outsider = person("outsider", "blue", auth.RoleAdmin)
	operator = auth.Caller{Actor: auth.Actor{ID: "operator", Name: "operator"}, Scope: auth.Everything}
	shopID   = fleet.ClusterID("farm", "shop")
)

func action(name, group string) fleet.ActionID {
	if name == "create" {
		return fleet.Target{Connection: "farm", Action: name, Team: "red"}.ID()
	}
	return fleet.Target{Connection: "farm", Cluster: shopID, Action: name, Group: group}.ID()
}

// world is the real store, mirror and service around a farm.
type world struct {
	*change.Service
	t      testing.TB
	farm   *farm
	store  *store.Store
	mirror *mirror.Mirror
	key    secret.Key
	rights sync.Map
	ahead  atomic.Int64
	stop   func()
	// silent adds a connection of red's that never answers.
	silent bool
}

type silence struct{ *farm }

func (silence) Watch(context.Context, providers.Sink) {}

func newWorld(t testing.TB) *world {
	w := &world{t: t, farm: &farm{sizes: map[string]int{"web": 3, "batch": 3}}, store: storetest.Open(t), stop: func() {}}
	w.store.Now = func() time.Time { return time.Now().Add(time.Duration(w.ahead.Load())) }
	w.key, _ = secret.Parse(secret.Generate())
	for _, caller := range []auth.Caller{member, admin, deputy, viewer, outsider, operator} {
		w.addAccount(caller, accounts.PersonLocal, caller.ID)
	}
	w.restart()
	t.Cleanup(func() { w.stop() })
	return w
}

func (w *world) addAccount(caller auth.Caller, kind accounts.PersonKind, login string) auth.Caller {
	w.rights.Store(caller.ID, caller.Scope)
	account := accounts.Person{ID: caller.ID, Name: caller.Name, Kind: kind, Login: login, Subject: caller.ID}
	wantCode(w.t, w.store.Write(w.t.Context(), func(tx *store.Tx) error { return tx.SavePerson(w.t.Context(), account) }), "")
	caller.Service, caller.Folder = kind == accounts.PersonService, kind == accounts.PersonFolder
	return caller
}

func (w *world) restart() {
	w.stop()
	rule := func(namespace string) fleet.Rule { return fleet.Rule{Connection: "farm", Namespace: namespace} }
	teams := fleet.Teams{
		{Name: "red", Owns: []fleet.Rule{rule("red")}, Creates: []fleet.Rule{rule("red"), rule("shared")}, Quota: fleet.Quota{Nodes: new(10)}},
		{Name: "blue", Owns: []fleet.Rule{{Connection: "farm", Name: "blue-*"}, {Connection: "farm", Labels: map[string]string{"owner": "blue"}}}},
	}
	log := slog.New(slog.DiscardHandler)
	connections := []mirror.Connection{{Name: "farm", Provider: w.farm}}
	if w.silent {
		connections = append(connections, mirror.Connection{Name: "silent", Provider: silence{w.farm}})
		teams[0].Owns = append(teams[0].Owns, fleet.Rule{Connection: "silent"})
	}
	w.mirror = must(mirror.New(w.t.Context(), w.store, teams, connections, log))
	w.Service = change.New(change.Options{
		Store: w.store, Mirror: w.mirror, Key: w.key, Poll: 2 * time.Millisecond, Log: log,
		RightsOf: func(_ context.Context, id string) (auth.Scope, error) {
			scope, _ := w.rights.Load(id)
			return scope.(auth.Scope), nil
		},
	})
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { w.mirror.Run(ctx) })
	running.Go(func() { w.Run(ctx) })
	w.stop = func() { cancel(); running.Wait() }
	w.until("the mirror is current", func() bool { return w.mirror.State("farm") == fleet.Connected })
}

// skip moves the clock on, and has the runner look at it.
func (w *world) skip(d time.Duration) {
	w.ahead.Add(int64(d))
	w.store.Publish(pubsub.Event{Topic: pubsub.TopicPolicy})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (w *world) until(what string, holds func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatal("gave up waiting until", what)
		}
	}
}

func (w *world) plan(caller auth.Caller, id fleet.ActionID, values form.Values) *ops.Plan {
	w.t.Helper()
	_, plan, err := w.Plan(w.t.Context(), caller, id, values)
	if err != nil {
		w.t.Fatal(err)
	}
	return plan
}

func (w *world) ask(caller auth.Caller, id fleet.ActionID, values form.Values) ops.Operation {
	w.t.Helper()
	plan := w.plan(caller, id, values)
	return must(w.Submit(w.t.Context(), caller, change.Submission{Plan: plan.ID, Confirm: plan.Deletes}))
}

func (w *world) await(op ops.Operation, what string, holds func(ops.Operation) bool) ops.Operation {
	w.t.Helper()
	w.until(op.Title+" "+what, func() bool {
		op = must(w.Operation(w.t.Context(), auth.Everything, op.ID))
		return holds(op)
	})
	return op
}

func (w *world) awaitEnd(op ops.Operation, state ops.State) ops.Operation {
	w.t.Helper()
	if op = w.await(op, "ends", func(op ops.Operation) bool { return !op.State.IsOpen() }); op.State != state {
		w.t.Fatalf("%s ended %s, want %s: %s", op.Title, op.State, state, op.Progress.Message)
	}
	return op
}

func (w *world) wantWrites(count int) {
	w.t.Helper()
	if writes := w.farm.writes(); len(writes) != count {
		w.t.Errorf("the provider received %q, want %d writes", writes, count)
	}
}

func wantCode(t testing.TB, err error, code apperr.Code) {
	t.Helper()
	if apperr.CodeOf(err) != code {
		t.Errorf("got the error %v, want %q", err, code)
	}
}
