package repair_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
)

// stage is how far the yard has come with a node.
type stage int

const (
	serving  stage = iota
	approved       // it can still be withdrawn
	draining
	starting // it is a replacement, or rebooting
)

type node struct {
	cluster, name, zone string
	created, brokeAt    time.Time
	stage               stage
	// broken nodes are unhealthy, and have a fault unless their check has lost sight of them.
	broken, unflagged, outside bool
	// plan is the one being carried out, and remedy its action.
	plan, remedy, hold string
	// asked means that the first of two steps has marked it.
	asked bool
}

// yard is a provider whose nodes fail, and are repaired, a step at a time as a test says.
// Each cluster has the one group "pool".
type yard struct {
	mu          sync.Mutex
	sink        providers.Sink
	clusters    []string
	nodes       []*node
	gate        fleet.Gate
	remedies    []string
	unreachable bool
	// down fails every call. The mirror keeps what it last heard.
	down bool
	// sent lists the nodes whose repair was let go ahead, in order, and outcomes how each plan has ended.
	sent     []string
	outcomes map[string]ops.State
	// onSend is told of each write before it takes effect. An error loses the request.
	onSend func(*node, providers.Job) error
	// loseAnswer has the next write take effect, and the yard go down before it answers.
	loseAnswer bool
	// limit, if set, gives a repair a first step, and stops it before the second.
	limit string
}

var errDown = errors.New("the yard is down")

func newYard() *yard {
	return &yard{gate: fleet.Gate{Key: "check", Group: "pool", Mode: fleet.Gated}, remedies: []string{"replace", "reboot"}, outcomes: map[string]ops.State{}}
}

// add makes a cluster with nodes CLUSTER-0 and up, spread over the zones in turn.
func (y *yard) add(cluster string, size int, zones ...string) *yard {
	y.clusters = append(y.clusters, cluster)
	for i := range size {
		n := &node{cluster: cluster, name: fmt.Sprintf("%s-%d", cluster, i)}
		if len(zones) > 0 {
			n.zone = zones[i%len(zones)]
		}
		y.nodes = append(y.nodes, n)
	}
	return y
}

func (y *yard) node(name string) *node {
	if i := slices.IndexFunc(y.nodes, func(n *node) bool { return n.name == name }); i >= 0 {
		return y.nodes[i]
	}
	return nil
}

// change edits the yard, and shows the result to the mirror.
func (y *yard) change(edit func()) {
	y.mu.Lock()
	edit()
	sink, isDown, records := y.sink, y.down, y.records()
	y.mu.Unlock()
	switch {
	case sink == nil:
	case isDown:
		sink.Report("all", errDown)
	default:
		sink.Report("all", sink.Replace("all", func(put func(...fleet.Record)) error { put(records...); return nil }))
	}
}

func (y *yard) records() (records []fleet.Record) {
	sizes := map[string]int{}
	for _, n := range y.nodes {
		sizes[n.cluster]++
		member := fleet.Member{Cluster: n.cluster, Group: "pool", Key: n.name, UID: n.name, Name: n.name, Zone: n.zone, Created: n.created}
		switch {
		case y.unreachable:
			member.Health = fleet.Unknown
		case n.stage == starting:
			member.Health = fleet.Changing
		case n.broken:
			member.Health = fleet.Failed
		default:
			member.Health = fleet.Healthy
		}
		if records = append(records, member); member.Health == fleet.Failed && !n.unflagged {
			records = append(records, y.fault(n))
		}
	}
	for _, name := range y.clusters {
		gate := y.gate
		gate.Cluster = name
		records = append(records, gate, fleet.Group{Cluster: name, Key: "pool", Name: "pool", Desired: sizes[name]},
			fleet.Cluster{Key: name, Identity: fleet.Identity{UID: name, Name: name}, Unreachable: y.unreachable})
	}
	// The mirror may commit a listing in parts, and its members must not turn unknown before the cluster says why.
	if y.unreachable {
		slices.Reverse(records)
	}
	return records
}

func (y *yard) fault(n *node) fleet.Fault {
	fault := fleet.Fault{
		Cluster: n.cluster, Key: n.name + n.brokeAt.String(), Group: "pool", Member: n.name, MemberUID: n.name, MemberName: n.name, Zone: n.zone,
		Summary: "Its node is not ready.", Since: n.brokeAt, Hold: n.hold, ApprovedOutside: n.outside,
	}
	for _, action := range y.remedies {
		fault.Remedies = append(fault.Remedies, fleet.Remedy{
			Action: action, Title: action + " it", Consequences: []fleet.Consequence{{Severity: fleet.Warning, Text: "Local data is lost."}},
		})
	}
	return fault
}

// step takes the node's repair one stage on. A reboot does not mend it.
func (y *yard) step(n *node) {
	switch n.stage {
	case serving:
	case approved:
		n.stage = draining
	case draining:
		if n.stage = starting; n.remedy != "reboot" {
			n.name, n.broken, n.outside, n.created = n.name+"+", false, false, time.Now()
		}
	case starting:
		y.outcomes[n.plan], n.stage, n.plan = ops.StateSucceeded, serving, ""
	}
}

// heal also drops an approval that has not been acted on, as Cluster API does.
func (y *yard) heal(n *node) {
	if n.broken = false; n.stage == approved {
		y.outcomes[n.plan], n.stage, n.plan = ops.StateCancelled, serving, ""
	}
}

func (*yard) Endpoint() string { return "the yard" }

func (y *yard) Watch(ctx context.Context, sink providers.Sink) {
	y.change(func() { y.sink = sink })
	for {
		select {
		case <-time.After(time.Minute):
			y.mu.Lock()
			isDown := y.down
			y.mu.Unlock()
			if !isDown {
				sink.Report("all", nil)
			}
		case <-ctx.Done():
			y.mu.Lock()
			defer y.mu.Unlock()
			y.sink = nil
			return
		}
	}
}

func (*yard) Actions(cluster *fleet.Detail) (actions []fleet.Action) {
	if cluster == nil {
		return nil
	}
	for _, m := range cluster.Members {
		actions = append(actions, fleet.Action{Name: "replace", Title: "Replace", Group: m.Group, Member: m.Key, Repair: true})
	}
	return append(actions, fleet.Action{Name: "ungate", Title: "Turn approval off"})
}

func (y *yard) Form(_ context.Context, request providers.Request, _ *form.Field) (providers.Draft, error) {
	return providers.Draft{Plan: func(context.Context) (ops.Proposal, error) {
		y.mu.Lock()
		defer y.mu.Unlock()
		switch n := y.node(request.Member); {
		case y.down:
			return ops.Proposal{}, errDown
		case request.Name == "ungate":
		case n == nil || request.Fault != nil && !n.broken:
			return ops.Proposal{}, apperr.Errorf(apperr.Conflict, "The node has recovered or gone.")
		}
		steps := []ops.Step{{Name: request.Name, Path: request.Member}}
		if y.limit != "" {
			steps = slices.Insert(steps, 0, ops.Step{Name: "ask", Path: request.Member})
		}
		return ops.Proposal{
			Title: request.Name + " it", NeverWaits: true, Deadline: 30 * time.Minute, Ungates: request.Name == "ungate",
			Steps: steps, Cancellable: true,
		}, nil
	}}, nil
}

// Send checks nothing, so that only Watchbill stands between a request and the node.
func (y *yard) Send(_ context.Context, job providers.Job, step ops.Step) error {
	y.mu.Lock()
	defer y.mu.Unlock()
	if y.down {
		return errDown
	}
	if step.Name == "ungate" {
		y.gate.Mode, y.outcomes[job.Plan.ID] = fleet.Automatic, ops.StateSucceeded
		return nil
	}
	n := y.node(step.Path)
	if n.asked = n.asked || step.Name == "ask"; step.Name == "ask" {
		return nil
	}
	if y.limit != "" {
		return providers.Later(0, "%s", y.limit)
	}
	if y.onSend != nil {
		if err := y.onSend(n, job); err != nil {
			return err
		}
	}
	n.stage, n.plan, n.remedy, y.sent = approved, job.Plan.ID, step.Name, append(y.sent, n.name)
	if y.loseAnswer {
		y.loseAnswer, y.down = false, true
		return errDown
	}
	return nil
}

func (y *yard) working(plan string) *node {
	if i := slices.IndexFunc(y.nodes, func(n *node) bool { return n.plan == plan }); i >= 0 {
		return y.nodes[i]
	}
	return nil
}

func (y *yard) Find(_ context.Context, job providers.Job, _ ops.Step) (providers.Effect, error) {
	y.mu.Lock()
	defer y.mu.Unlock()
	switch {
	case y.down:
		return providers.CannotTell, errDown
	case y.working(job.Plan.ID) != nil || y.outcomes[job.Plan.ID] != "":
		return providers.Happened, nil
	}
	return providers.SafeToSend, nil
}

func (y *yard) Follow(_ context.Context, job providers.Job) (ops.Progress, error) {
	y.mu.Lock()
	defer y.mu.Unlock()
	switch n := y.working(job.Plan.ID); {
	case y.down:
		return ops.Progress{}, errDown
	case n == nil:
		return ops.Progress{State: y.outcomes[job.Plan.ID], Message: "The yard has finished with it."}, nil
	case n.stage == approved:
		return ops.Progress{Message: "Waiting for the yard.", Controls: []ops.Control{ops.Cancel}}, nil
	case n.stage == draining:
		return ops.Progress{Message: "The disruption budget ledger blocks the drain of " + n.name + "."}, nil
	}
	return ops.Progress{Message: "Starting."}, nil
}

func (y *yard) Control(_ context.Context, job providers.Job, _ ops.Control) error {
	y.mu.Lock()
	defer y.mu.Unlock()
	n := y.working(job.Plan.ID)
	switch {
	case y.down:
		return errDown
	case job.Run.Step < len(job.Plan.Steps):
		y.node(job.Plan.Steps[0].Path).asked = false
		return nil
	case n == nil || n.stage != approved:
		return apperr.Errorf(apperr.Conflict, "It is too late.")
	}
	y.outcomes[n.plan], n.stage, n.plan = ops.StateCancelled, serving, ""
	return nil
}
