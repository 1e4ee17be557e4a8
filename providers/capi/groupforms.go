package capi

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/capi/objects"
	"example.com/watchbill/providers/capi/remediation"
	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube/diff"
)

// requested is the group that the action is on, and whether the topology describes it.
func (e *editor) requested() (objects.GroupSpec, bool) {
	id := objects.ParseGroupKey(e.request.Group)
	group, described := objects.FindGroup(objects.TopologyGroups(e.Before), id)
	group.GroupID = id
	return group, described
}

// annotationsOf are those that a group of the topology has or will get.
func (e *editor) annotationsOf(group objects.GroupSpec) map[string]string {
	annotations := map[string]string{}
	if live := e.Group(group.GroupID); live != nil {
		// Those that the topology put there go when it no longer has them.
		was, _ := objects.FindGroup(objects.TopologyGroups(e.Before), group.GroupID)
		maps.Copy(annotations, live.Metadata.Annotations)
		for key := range e.classBefore().AnnotationsOf(was) {
			delete(annotations, key)
		}
	}
	maps.Copy(annotations, e.class.AnnotationsOf(group))
	return annotations
}

func (e *editor) scaleForm(ctx context.Context) (providers.Draft, error) {
	group, described := e.requested()
	replicasPath, annotationsPath := diff.Under(group.Path(), "replicas"), diff.Under(group.Path(), "metadata", "annotations")
	annotations := e.annotationsOf(group)
	if !described {
		if err := e.turnToGroup(ctx, group.GroupID); err != nil {
			return providers.Draft{}, err
		}
		replicasPath = jsondoc.Keys("spec.replicas")
		annotationsPath = jsondoc.Keys("metadata.annotations")
		annotations = e.Meta.Annotations
	}
	if bounds, autoscaled := objects.Autoscaling(annotations); autoscaled {
		return e.boundsForm(group.GroupID, bounds, annotationsPath), nil
	}
	field := form.Field{
		Name: "replicas", Label: "Machines", Type: form.Number, Integer: true, Required: true, Ordinary: true,
		Min: form.Limit(0), Max: form.Limit(mostInGroup),
	}
	field.Current = diff.ValueAt(e.Before, replicasPath)
	if field.Current == nil {
		count, known := e.Size(group.GroupID)
		if !known {
			return providers.Draft{}, apperr.Errorf(apperr.Conflict, "%s has no number of machines to set.", english.UpperFirst(group.Title()))
		}
		field.Current = count
	}
	if group.Kind == objects.ControlPlane && !e.hostsPlane() {
		field.Help = "An odd number, so that etcd can keep a majority. Three survive the loss of one."
	}
	replicas := e.Bind(replicasPath, field)
	return e.draft(func() string {
		return fmt.Sprintf("Scale %s from %s to %d", group.Title(), form.Format(replicas.Current), replicas.Int())
	}), nil
}

// mostInGroup is the number of nodes that Kubernetes supports in a whole cluster.
const mostInGroup = 5000

func (e *editor) boundsForm(id objects.GroupID, bounds objects.SizeRange, annotationsPath []string) providers.Draft {
	bind := func(name, label, annotation string, current int) *form.Field {
		path := diff.Under(annotationsPath, annotation)
		field := form.Field{
			Name: name, Label: label, Type: form.Number, Integer: true, Required: true, Ordinary: true,
			Min: form.Limit(0), Max: form.Limit(mostInGroup), Current: current,
		}
		return e.BindWith(path, field, func(after document, f *form.Field) {
			if f.Changed() {
				diff.SetAt(after, path, strconv.Itoa(f.Int()))
			}
		})
	}
	low := bind("min", "Fewest machines", objects.AnnotationMinSize, bounds.Min)
	high := bind("max", "Most machines", objects.AnnotationMaxSize, bounds.Max)
	high.Check = func(*form.Field) {
		if (low.Changed() || high.Changed()) && high.Int() < low.Int() {
			high.Fail("Enter at least the minimum, %d.", low.Int())
		}
	}
	count := e.form.Add(form.Field{Name: "replicas", Label: "Machines", Type: form.Number, Hidden: true})
	if count.Value != nil {
		e.form.Fail(fixedCountRefusal, id.Title())
	}
	draft := e.draft(func() string { return fmt.Sprintf("Autoscale %s between %d and %d", id.Title(), low.Int(), high.Int()) })
	now, _ := e.Size(id)
	draft.Notes = append(draft.Notes, info("The autoscaler sizes this group, which has %s now.", objects.CountMachines(now)))
	return draft
}

const fixedCountRefusal = "The autoscaler sizes %s, and would fight a fixed count. Set its minimum and maximum instead."

func (e *editor) editGroupForm(ctx context.Context) (providers.Draft, error) {
	published, err := e.clusterSchema(ctx, e.API)
	if err != nil {
		return providers.Draft{}, err
	}
	group, _ := e.requested()
	for _, field := range e.groupFields(published.At(group.Path()...), group.Kind) {
		if field.Name != "name" {
			field.Default = nil
			field.Ordinary = field.Name == "replicas"
			field.Section = ""
			e.Bind(diff.Under(group.Path(), field.Name), *field)
		}
	}
	e.completeGroup(e.form, group.Kind)
	e.FinishFields()
	return e.draft(func() string { return "Change " + group.Title() }), e.classErr
}

func (e *editor) addGroupForm(ctx context.Context) (providers.Draft, error) {
	published, err := e.clusterSchema(ctx, e.API)
	if err != nil || e.classErr != nil {
		return providers.Draft{}, cmp.Or(err, e.classErr)
	}
	kinds := form.Field{Name: "kind", Label: "Kind", Type: form.Choice, Required: true, Ordinary: true}
	for _, kind := range objects.WorkerKinds {
		if len(e.class.WorkerClasses(kind)) > 0 && published.At(kind.ListPath()...) != nil {
			kinds.Choices = append(kinds.Choices, form.Option{Value: string(kind), Label: kind.Title()})
		}
	}
	if len(kinds.Choices) == 0 {
		return providers.Draft{}, apperr.Errorf(apperr.Conflict, "The class of this cluster defines no workers.")
	}
	kinds.Default = kinds.Choices[0].Value
	kinds.Advanced = len(kinds.Choices) == 1
	id := objects.GroupID{Kind: objects.MachineDeployment, Managed: true}
	if e.form.Add(kinds).Text() == string(objects.MachinePool) {
		id.Kind = objects.MachinePool
	}
	var bound []*form.Field
	for _, field := range e.groupFields(published.At(id.Path()...), id.Kind) {
		if field.Name == "replicas" {
			field.Default = 2
		}
		bound = append(bound, e.form.Add(*field))
	}
	name := e.form.Get("name")
	id.Name = name.Text()
	if _, taken := objects.FindGroup(objects.TopologyGroups(e.Before), id); taken {
		name.Fail("The cluster already has a group of this name.")
	}
	e.Attach(id.Path(), name, func(after document) {
		list, _ := diff.ValueAt(after, id.Kind.ListPath()).([]any)
		diff.SetList(after, id.Kind.ListPath(), append(list, document{"name": id.Name}))
	})
	for _, field := range bound {
		e.Attach(diff.Under(id.Path(), field.Name), field, nil)
	}
	e.completeGroup(e.form, id.Kind)
	e.FinishFields()
	return e.draft(func() string { return "Add the group " + id.Name }), nil
}

func (e *editor) removeGroupForm(context.Context) (providers.Draft, error) {
	group, _ := e.requested()
	return e.fixedDraft("Remove the group "+group.Name, func(after document) {
		list, _ := diff.ValueAt(after, group.Kind.ListPath()).([]any)
		isRemoved := func(item any) bool { return jsondoc.Get(item, "name") == group.Name }
		diff.SetList(after, group.Kind.ListPath(), slices.DeleteFunc(slices.Clone(list), isRemoved))
	}, form.Change{Label: group.Kind.Title(), Before: group.Name, After: "removed"}), nil
}

func (e *editor) rollForm(ctx context.Context) (providers.Draft, error) {
	published, err := e.clusterSchema(ctx, e.API)
	if err != nil {
		return providers.Draft{}, err
	}
	group, described := e.requested()
	path := diff.Under(group.Path(), "rollout", "after")
	field, err := e.rolloutField(ctx, group.GroupID)
	if err != nil {
		return providers.Draft{}, err
	}
	// Older releases cannot ask for it in the topology, and leave the group's own field alone.
	if !described || published.At(path...) == nil || field != objects.RolloutField {
		if err := e.turnToGroup(ctx, group.GroupID); err != nil {
			return providers.Draft{}, err
		}
		path = jsondoc.Keys(field)
	}
	now := e.request.At.UTC().Format(time.RFC3339)
	return e.fixedDraft("Replace the machines of "+group.Title(), func(after document) { diff.SetAt(after, path, now) },
		form.Change{Label: labels["after"], Before: form.Format(diff.ValueAt(e.Before, path)), After: now}), nil
}

// rolloutField is where the group's own object is asked for new machines.
func (e *editor) rolloutField(ctx context.Context, id objects.GroupID) (string, error) {
	if id.Kind != objects.ControlPlane {
		if e.version() == objects.V1beta1 {
			return objects.OldRolloutField, nil
		}
		return objects.RolloutField, nil
	}
	kind, err := e.planeKind(ctx)
	if err == nil && kind.Rollout() == "" {
		err = apperr.Errorf(apperr.Conflict, rolloutUnknown)
	}
	return kind.Rollout(), err
}

// The ways in which a worker group can take part in an upgrade, with the annotation that asks for each.
var upgradeTurns = []struct {
	option     form.Option
	annotation string
}{
	{form.Option{Value: "upgrade", Label: "Upgrade in turn"}, ""},
	{
		form.Option{Value: "defer", Label: "Defer", Help: "It stays at its version; the groups after it go ahead."},
		objects.AnnotationDeferUpgrade,
	},
	{
		form.Option{Value: "hold", Label: "Hold, with those after it", Help: "It and the groups after it stay at their version."},
		objects.AnnotationHoldUpgrade,
	},
}

func (e *editor) upgradeForm(context.Context) (providers.Draft, error) {
	version := e.bindVersion()
	for _, kind := range objects.WorkerKinds {
		e.bindUpgradeTurns(kind)
	}
	draft := e.draft(func() string {
		if version.Changed() {
			return fmt.Sprintf("Upgrade %s from %s to %s", e.Meta.Name, version.Current, version.Text())
		}
		return "Change which groups of " + e.Meta.Name + " are held back"
	})
	draft.Notes = append(draft.Notes, info("The control plane goes first, then the groups one at a time, in the order shown."))
	return draft, nil
}

func (e *editor) bindUpgradeTurns(kind objects.GroupKind) {
	groups := slices.DeleteFunc(objects.TopologyGroups(e.Before), func(g objects.GroupSpec) bool { return g.Kind != kind })
	turns := form.Field{Name: kind.List(), Label: kind.Title() + "s", Type: form.Group, Hidden: len(groups) == 0}
	current := document{}
	for _, g := range groups {
		field := &form.Field{Name: g.Name, Label: g.Name, Type: form.Choice, Required: true}
		for _, turn := range upgradeTurns {
			field.Choices = append(field.Choices, turn.option)
			if turn.annotation == "" || jsondoc.As[document](g.Fields, "metadata.annotations")[turn.annotation] != nil {
				current[g.Name] = turn.option.Value
			}
		}
		if live := e.Group(g.GroupID); live != nil {
			field.Help = fmt.Sprintf("%s at %s.", objects.CountMachines(live.Spec.Replicas), live.Spec.Template.Spec.Version)
		}
		turns.Fields = append(turns.Fields, field)
	}
	turns.Current = current
	e.BindWith(kind.ListPath(), turns, func(after document, bound *form.Field) {
		for i, g := range groups {
			for _, turn := range upgradeTurns[1:] {
				var marker any
				if bound.Fields[i].Data() == turn.option.Value {
					marker = ""
				}
				if bound.Fields[i].Changed() {
					diff.SetAt(after, diff.Under(g.Path(), "metadata", "annotations", turn.annotation), marker)
				}
			}
		}
	})
}

func (e *editor) approvalForm(ctx context.Context) (providers.Draft, error) {
	edited := remediation.EditedCluster{Snapshot: e.Snapshot, Editor: e.Editor, Class: e.class, ClassErr: e.classErr}
	return e.repairs.GroupApprovalForm(ctx, edited, e.request.Group, e.form)
}
