package ack

import (
	"slices"

	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers/actions"
)

// The names of the actions.
const (
	actionCreate              = "create-pool"
	actionUpgradeControlPlane = "upgrade-control-plane"
	actionEdit                = "edit"
	actionScale               = "scale"
	actionScaleIn             = "scale-in"
	actionUpgrade             = "upgrade"
	actionFix                 = "fix-cves"
	actionKubelet             = "kubelet"
	actionRepairNodes         = "repair-nodes"
	actionDelete              = "delete"
	actionApprove             = "approve-repair"
	actionRepair              = "repair"
)

func taskAction(control ops.Control) string { return string(control) + "-task" }

type action = actions.Action[subject]

func (p *provider) newActions() *actions.Table[subject] {
	return actions.New(actions.Config[subject]{
		Actions:  slices.Concat(p.clusterActions(), p.poolActions(), p.nodeActions()),
		Describe: describeSubject,
		Restrict: restrict,
		Execute:  actions.WithGoal(p.newPoolExecution),
	})
}

func (p *provider) clusterActions() []action {
	return []action{
		{
			Action: fleet.Action{Name: actionCreate, Title: "Add a node pool", Primary: true},
			Level:  actions.OnCluster,
			Form:   p.withTarget(p.poolForm),
		},
		{
			Action:  fleet.Action{Name: actionUpgradeControlPlane, Title: "Upgrade the control plane"},
			Level:   actions.OnCluster,
			Offer:   needsNewerVersion,
			Form:    p.withTarget(p.controlPlaneForm),
			Execute: actions.WithGoal(p.newControlPlaneExecution),
		},
		p.controlAction(ops.Pause),
		p.controlAction(ops.Resume),
		p.controlAction(ops.Cancel),
	}
}

func (p *provider) controlAction(control ops.Control) action {
	return action{
		Action: fleet.Action{Name: taskAction(control), Title: english.Sentence(string(control)) + " a task"},
		Level:  actions.OnCluster,
		Offer: func(s subject, offer *fleet.Action) bool {
			if !slices.Contains(s.cluster.Controls, control) {
				offer.Unavailable = "There is no upgrade or CVE fix to " + string(control) + "."
			}
			return true
		},
		Form:    p.withTarget(p.controlForm(control)),
		Execute: actions.WithGoal(p.newControlExecution),
	}
}

func (p *provider) poolActions() []action {
	return []action{
		{
			Action: fleet.Action{Name: actionScale, Title: "Scale out", Primary: true},
			Level:  actions.OnGroup,
			Offer:  needsFixedSize,
			Form:   p.withTarget(p.scaleForm),
		},
		{
			Action: fleet.Action{Name: actionEdit, Title: "Edit", Primary: true},
			Level:  actions.OnGroup,
			Form:   p.withTarget(p.poolForm),
		},
		{
			Action: fleet.Action{Name: actionScaleIn, Title: "Scale in", Help: "Drains and removes the nodes that you choose.", Destructive: true},
			Level:  actions.OnGroup,
			Offer:  needsNodes,
			Form:   p.withTarget(p.scaleInForm),
		},
		{
			Action: fleet.Action{Name: actionUpgrade, Title: "Upgrade"},
			Level:  actions.OnGroup,
			Offer:  needsNodesOutsideAutoMode,
			Form:   p.withTarget(p.upgradeForm),
		},
		{
			Action: fleet.Action{Name: actionFix, Title: "Fix CVEs"},
			Level:  actions.OnGroup,
			Offer:  needsNodesOutsideAutoMode,
			Form:   p.withTarget(p.fixForm),
		},
		{
			Action: fleet.Action{Name: actionKubelet, Title: "Configure the kubelet"},
			Level:  actions.OnGroup,
			Offer:  needsNodesOutsideAutoMode,
			Form:   p.withTarget(p.kubeletForm),
		},
		{
			Action: fleet.Action{Name: actionRepairNodes, Title: "Repair nodes"},
			Level:  actions.OnGroup,
			Offer:  needsNodes,
			Form:   p.withTarget(p.repairNodesForm),
		},
		{
			Action: fleet.Action{Name: actionDelete, Title: "Delete the pool", Destructive: true},
			Level:  actions.OnGroup,
			Form:   p.withTarget(p.deleteForm),
		},
	}
}

func (p *provider) nodeActions() []action {
	return []action{
		{
			Action:  fleet.Action{Name: actionApprove, Title: "Approve ACK's repair", Repair: true},
			Level:   actions.OnMember,
			Offer:   func(s subject, _ *fleet.Action) bool { return s.hasFault },
			Form:    p.withTarget(p.approveForm),
			Execute: actions.WithGoal(p.newApprovalExecution),
		},
		{
			Action: fleet.Action{Name: actionRepair, Title: "Repair", Help: "Has ACK restart the node's failed services.", Repair: true},
			Level:  actions.OnMember,
			Form:   p.withTarget(p.repairForm),
		},
	}
}

// subject is what the mirror knows of an action's target. Only the fields of its level are set.
type subject struct {
	actions.Target
	cluster  clusterTraits
	pool     poolTraits
	hasNodes bool
	hasFault bool
}

func describeSubject(t actions.Target) subject {
	s := subject{Target: t}
	switch t.Level {
	case actions.OnCluster:
		s.cluster = private[clusterTraits](t.Private)
	case actions.OnGroup:
		s.pool = private[poolTraits](t.Private)
		s.hasNodes = slices.ContainsFunc(t.Cluster.Members, func(m fleet.Member) bool { return m.Group == t.Group })
	case actions.OnMember:
		s.hasFault = slices.ContainsFunc(t.Cluster.Faults, func(f fleet.Fault) bool { return f.Member == t.Member })
	}
	return s
}

func restrict(s subject, offer *fleet.Action) {
	switch phase := s.Cluster.Phase; {
	case phase == "deleting" || phase == "initial" || phase == "failed":
		offer.Unavailable = "ACK reports the cluster as " + phase + "."
	case s.Level == actions.OnGroup && s.Phase == "deleting":
		offer.Unavailable = "The pool is being deleted."
	}
}

func needsNewerVersion(s subject, offer *fleet.Action) bool {
	switch {
	case s.Cluster.Phase == "upgrading":
		offer.Unavailable = alreadyUpgrading
	case s.cluster.IsLatest:
		offer.Unavailable = noNewerVersion
	}
	return true
}

func needsNodes(s subject, offer *fleet.Action) bool {
	if !s.hasNodes {
		offer.Unavailable = "The pool has no nodes."
	}
	return true
}

func needsNodesOutsideAutoMode(s subject, offer *fleet.Action) bool {
	if s.pool.AutoMode {
		offer.Unavailable = "In auto mode, ACK sees to this itself."
		return true
	}
	return needsNodes(s, offer)
}

func needsFixedSize(s subject, offer *fleet.Action) bool {
	offer.Unavailable = s.pool.whyNoFixedSize()
	return true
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
