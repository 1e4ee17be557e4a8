package capi

import (
	"context"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/providers"
)

const manifestFile = "Cluster manifest (YAML)"

// An action is offered by the same rule in a menu, from the mirror, and in its form, from a fresh read.
type action struct {
	fleet.Action
	// offered says whether it is in the menu, and if so why it does not apply now.
	offered func(situation) (shown bool, unavailable string)
	form    func(*editor, context.Context) (providers.Draft, error)
}

// situation is the cluster, and the group if there is one, that an action is asked about.
type situation struct {
	cluster, group traits
	id             groupID
}

// managed reports whether the topology describes the group.
func (s situation) managed() bool {
	return s.cluster.Topology && (s.id.managed || s.id.kind == controlPlane)
}

func always(situation) (bool, string) { return true, "" }

func withTopology(s situation) (bool, string) {
	if !s.cluster.Topology {
		return true, "This cluster was not made from a ClusterClass."
	}
	return true, ""
}

var clusterActions = []action{
	{fleet.Action{Name: "upgrade", Title: "Upgrade", Help: "Move to a newer Kubernetes version, or release groups that were held back.", Primary: true},
		withTopology, (*editor).upgradeForm},
	{fleet.Action{Name: "edit", Title: "Edit", Help: "Change any of the cluster's settings.", Primary: true, Imports: manifestFile},
		always, (*editor).editForm},
	{fleet.Action{Name: "add-group", Title: "Add a worker group"}, withTopology, (*editor).addGroupForm},
	{fleet.Action{Name: "variables", Title: "Edit variables", Help: "Change the settings that the cluster's class offers."},
		withTopology, (*editor).variablesForm},
	{fleet.Action{Name: "pause", Title: "Pause", Help: "Stop Cluster API from changing or repairing anything. Workloads keep running."},
		func(s situation) (bool, string) { return !s.cluster.Paused, "" }, (*editor).pauseForm},
	{fleet.Action{Name: "resume", Title: "Resume", Primary: true},
		func(s situation) (bool, string) { return s.cluster.Paused, "" }, (*editor).resumeForm},
	{fleet.Action{Name: "protect", Title: "Protect from deletion"},
		func(s situation) (bool, string) { return !s.cluster.Protected, "" }, (*editor).protectForm},
	{fleet.Action{Name: "unprotect", Title: "Remove deletion protection"},
		func(s situation) (bool, string) { return s.cluster.Protected, "" }, (*editor).unprotectForm},
	{fleet.Action{Name: "delete", Title: "Delete", Destructive: true}, deletable, (*editor).deleteForm},
}

func deletable(s situation) (bool, string) {
	switch {
	case s.cluster.Management:
		return true, "This is the management cluster itself."
	case s.cluster.Protected:
		return true, "It is protected. Remove its deletion protection first."
	case s.cluster.Paused:
		return true, "It is paused, so nothing would be deleted. Resume it first."
	}
	return true, ""
}

var groupActions = []action{
	{fleet.Action{Name: "scale", Title: "Scale", Primary: true},
		func(s situation) (bool, string) { return true, s.group.Unsized }, (*editor).scaleForm},
	{fleet.Action{Name: "edit-group", Title: "Edit", Help: "Change this group's variables, rollout, health check and other settings."},
		func(s situation) (bool, string) { return s.managed(), "" }, (*editor).editGroupForm},
	{fleet.Action{Name: "roll", Title: "Replace all machines", Help: "Roll out new machines with the same settings."},
		func(s situation) (bool, string) { return s.id.kind != machinePool && s.group.Unsized == "", "" }, (*editor).rollForm},
	{fleet.Action{Name: "remove-group", Title: "Remove", Destructive: true},
		func(s situation) (bool, string) { return s.managed() && s.id.kind != controlPlane, "" }, (*editor).removeGroupForm},
	approvalAction,
}

func (a action) in(s situation) (fleet.Action, bool) {
	offer := a.Action
	shown, unavailable := a.offered(s)
	switch {
	case s.cluster.Deleting && a.Name != "resume":
		unavailable = "The cluster is being deleted."
	case s.group.Deleting:
		unavailable = "The group is being removed."
	}
	if s.group.Autoscaled && a.Name == "scale" {
		offer.Help = "Set the least and most machines that the autoscaler may choose."
	}
	offer.Group, offer.Unavailable, offer.OperatorsOnly = s.id.key(), unavailable, s.cluster.Management
	return offer, shown
}

func (p *provider) Actions(cluster *fleet.Detail) (offers []fleet.Action) {
	if cluster == nil {
		return []fleet.Action{{
			Name: "create", Title: "Create a Kubernetes cluster", Help: "From a ClusterClass, with the form or a manifest.", Primary: true, Imports: manifestFile,
		}, classApprovalAction}
	}
	add := func(actions []action, s situation) {
		for _, a := range actions {
			if offer, shown := a.in(s); shown {
				offers = append(offers, offer)
			}
		}
	}
	own := traitsIn(cluster.Private)
	add(clusterActions, situation{cluster: own})
	for _, group := range cluster.Groups {
		add(groupActions, situation{own, traitsIn(group.Private), parseGroupKey(group.Key)})
	}
	return append(offers, repairActions(cluster)...)
}

var errNoSuchAction = apperr.Errorf(apperr.NotFound, "Cluster API has no such action here.")

func (p *provider) Form(ctx context.Context, request providers.Request, f *form.Field) (providers.Draft, error) {
	if request.Cluster == nil {
		if request.Name == "create" {
			return p.createForm(ctx, request, f)
		}
		if request.Name == actionClassApproval {
			return p.classApprovalForm(ctx, f)
		}
		return providers.Draft{}, errNoSuchAction
	}
	if request.Name == actionRepair {
		return p.repairForm(request), nil
	}
	actions := clusterActions
	if request.Group != "" {
		actions = groupActions
	}
	for _, a := range actions {
		if a.Name != request.Name {
			continue
		}
		e, err := p.newEditor(ctx, request, f)
		if err != nil {
			return providers.Draft{}, err
		}
		s, err := e.situation()
		if err != nil {
			return providers.Draft{}, err
		}
		if offer, shown := a.in(s); !shown {
			return providers.Draft{}, apperr.Errorf(apperr.Conflict, "%q no longer applies here.", a.Title)
		} else if offer.Unavailable != "" {
			return providers.Draft{}, apperr.Errorf(apperr.Conflict, "%s", offer.Unavailable)
		}
		return a.form(e, ctx)
	}
	return providers.Draft{}, errNoSuchAction
}

func (e *editor) situation() (situation, error) {
	s := situation{cluster: e.traitsOf(e.cluster), id: parseGroupKey(e.request.Group)}
	_, described := findGroup(topologyGroups(e.before), s.id)
	switch live := e.group(s.id); {
	case e.request.Group == "":
	case s.id.kind == controlPlane:
		s.group = traitsIn(controlPlaneRecord(e.cluster).Private)
	case s.managed() && !described, live == nil && !described:
		return s, errGroupGone
	case live != nil:
		s.group = live.traits()
	}
	return s, nil
}
