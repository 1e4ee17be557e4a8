package ack

import (
	"context"
	"maps"
	"slices"
	"strings"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
)

// The names of the actions.
const (
	actionCreate      = "create-pool"
	actionEdit        = "edit"
	actionScale       = "scale"
	actionScaleIn     = "scale-in"
	actionUpgrade     = "upgrade"
	actionFix         = "fix-cves"
	actionKubelet     = "kubelet"
	actionRepairNodes = "repair-nodes"
	actionDelete      = "delete"
	actionApprove     = "approve-repair"
	actionRepair      = "repair"
)

func taskAction(control ops.Control) string { return string(control) + "-task" }

func (p *provider) Actions(cluster *fleet.Detail) []fleet.Action {
	if cluster == nil {
		return nil
	}
	actions := []fleet.Action{{Name: actionCreate, Title: "Add a node pool", Primary: true}}
	for _, control := range []ops.Control{ops.Pause, ops.Resume, ops.Cancel} {
		action := fleet.Action{Name: taskAction(control), Title: english.Sentence(string(control)) + " a task"}
		if !slices.Contains(private[clusterTraits](cluster.Private).Controls, control) {
			action.Unavailable = "There is no upgrade or CVE fix to " + string(control) + "."
		}
		actions = append(actions, action)
	}
	for _, group := range cluster.Groups {
		populated := slices.ContainsFunc(cluster.Members, func(m fleet.Member) bool { return m.Group == group.Key })
		actions = append(actions, poolActions(group, populated)...)
	}
	for _, fault := range cluster.Faults {
		actions = append(actions, fleet.Action{Name: actionApprove, Title: "Approve ACK's repair", Group: fault.Group, Member: fault.Member, Repair: true})
	}
	for _, member := range cluster.Members {
		actions = append(actions, fleet.Action{
			Name: actionRepair, Title: "Repair", Help: "Has ACK restart the node's failed services.", Group: member.Group, Member: member.Key, Repair: true,
		})
	}
	for i := range actions {
		if cluster.Phase == "deleting" || cluster.Phase == "initial" || cluster.Phase == "failed" {
			actions[i].Unavailable = "ACK reports the cluster as " + cluster.Phase + "."
		}
	}
	return actions
}

func poolActions(group fleet.Group, populated bool) []fleet.Action {
	traits := private[poolTraits](group.Private)
	var noNodes, locked string
	if !populated {
		noNodes = "The pool has no nodes."
	}
	if locked = noNodes; traits.AutoMode {
		locked = "In auto mode, ACK sees to this itself."
	}
	actions := []fleet.Action{
		{Name: actionScale, Title: "Scale out", Primary: true, Unavailable: traits.whyNoFixedSize()},
		{Name: actionEdit, Title: "Edit", Primary: true},
		{Name: actionScaleIn, Title: "Scale in", Help: "Drains and removes the nodes that you choose.", Destructive: true, Unavailable: noNodes},
		{Name: actionUpgrade, Title: "Upgrade", Unavailable: locked},
		{Name: actionFix, Title: "Fix CVEs", Unavailable: locked},
		{Name: actionKubelet, Title: "Configure the kubelet", Unavailable: locked},
		{Name: actionRepairNodes, Title: "Repair nodes", Unavailable: noNodes},
		{Name: actionDelete, Title: "Delete the pool", Destructive: true},
	}
	for i := range actions {
		if actions[i].Group = group.Key; group.Phase == "deleting" {
			actions[i].Unavailable = "The pool is being deleted."
		}
	}
	return actions
}

func (t poolTraits) whyNoFixedSize() string {
	switch {
	case t.Autoscaled:
		return "The pool autoscales, and a fixed size would fight the autoscaler. Edit its minimum and maximum instead."
	case t.Kind != "ess":
		return "This kind of pool gets its nodes by having them attached."
	}
	return ""
}

// target is what an action or panel is about, as ACK has it now. A cluster's action has no pool.
type target struct {
	providers.Request
	clusterID string
	pool      pool
	nodes     []node
}

func (p *provider) target(ctx context.Context, request providers.Request) (t *target, err error) {
	if request.Cluster == nil {
		return nil, apperr.ErrNotFound
	}
	t = &target{Request: request, clusterID: request.Cluster.Key}
	if i := slices.IndexFunc(request.Cluster.Members, func(m fleet.Member) bool { return m.Key == request.Member }); i >= 0 {
		t.Group = request.Cluster.Members[i].Group
	}
	if t.Group == "" {
		return t, nil
	}
	if t.pool, err = p.api.pool(ctx, t.clusterID, t.Group); err != nil {
		return nil, err
	}
	t.nodes, err = p.api.nodes(ctx, t.clusterID, t.Group)
	return t, err
}

func (t *target) path() string { return poolPath(t.clusterID, t.pool.id()) }

type formBuilder func(*provider, context.Context, *target, *form.Field) (providers.Draft, error)

var clusterForms = map[string]formBuilder{
	actionCreate:           (*provider).poolForm,
	taskAction(ops.Pause):  controlForm(ops.Pause),
	taskAction(ops.Resume): controlForm(ops.Resume),
	taskAction(ops.Cancel): controlForm(ops.Cancel),
}

var poolForms = map[string]formBuilder{
	actionEdit:        (*provider).poolForm,
	actionScale:       (*provider).scaleForm,
	actionScaleIn:     (*provider).scaleInForm,
	actionDelete:      (*provider).deleteForm,
	actionUpgrade:     (*provider).upgradeForm,
	actionFix:         (*provider).fixForm,
	actionKubelet:     (*provider).kubeletForm,
	actionRepairNodes: (*provider).repairNodesForm,
	actionRepair:      (*provider).repairForm,
	actionApprove:     (*provider).approveForm,
}

func (p *provider) Form(ctx context.Context, request providers.Request, f *form.Field) (providers.Draft, error) {
	t, err := p.target(ctx, request)
	if err != nil {
		return providers.Draft{}, forPeople(err)
	}
	build := poolForms[request.Name]
	if t.Group == "" {
		build = clusterForms[request.Name]
	}
	if build == nil {
		return providers.Draft{}, apperr.ErrNotFound
	}
	draft, err := build(p, ctx, t, f)
	return draft, forPeople(err)
}

// goal is what an operation must reach.
type goal struct {
	Cluster string
	// Pool is the pool's ID; a pool still to be created has only its Name.
	Pool, Name string `json:",omitempty"`
	// Nodes is how many the pool must come to have, all Ready but those Excused, which were not before.
	Nodes   int      `json:",omitempty"`
	Excused []string `json:",omitempty"`
	// Removed are instances that must be gone, and Visited are nodes that must be Ready afterwards.
	Removed []string `json:",omitempty"`
	Visited []string `json:",omitempty"`
	// Image is what the visited nodes must run.
	Image string `json:",omitempty"`
	// Unseen means that the pool would read the same with or without the change, as with a new password.
	Unseen bool `json:",omitempty"`
	// Task is the one to pause, resume or cancel.
	Task    string   `json:",omitempty"`
	Inquiry *inquiry `json:",omitempty"`
}

// propose starts a proposal that holds the target's pool.
func (t *target) propose(title string, g goal, steps ...ops.Step) ops.Proposal {
	g.Cluster, g.Pool = t.clusterID, t.pool.id()
	g.Excused = unreadyKeys(t.nodes)
	proposal := ops.Proposal{
		Title: title, Steps: steps, Goal: providers.JSON(g), Assumed: providers.Facts("The cluster", t.clusterID, "The node pool", g.Pool),
	}
	if g.Pool != "" {
		proposal.Locks = []string{g.Pool}
	}
	if stateHealth[t.pool.state()] == fleet.Changing {
		proposal.Consequences = append(proposal.Consequences,
			info("The pool is busy (%s), so this waits until ACK takes changes again.", strings.ReplaceAll(t.pool.state(), "_", " ")))
	}
	return proposal
}

// step makes one write. Its name is the vendor's action.
func step(name, title, method, path string, body document) ops.Step {
	s := ops.Step{Name: name, Title: title, Method: method, Path: path}
	if body == nil {
		return s
	}
	s.Body = providers.JSON(body)
	if body.at(pathPassword) != nil {
		masked := body.clone()
		masked.set(pathPassword, form.Mask)
		s.Shown = providers.JSON(masked)
	}
	return s
}

// requestBody is the form's values, for a form whose fields are those of the request.
func requestBody(f *form.Field) document {
	values, _ := f.Data().(map[string]any)
	return maps.Clone(values)
}

var info, warning, danger = fleet.Info.Says, fleet.Warning.Says, fleet.Danger.Says

var cannotStop = info("ACK cannot stop this once it has begun.")
