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
	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube/diff"
)

// requested is the group that the action is on, and whether the topology describes it.
func (e *editor) requested() (groupSpec, bool) {
	id := parseGroupKey(e.request.Group)
	group, described := findGroup(topologyGroups(e.Before), id)
	group.groupID = id
	return group, described
}

// annotationsOf are those that a group of the topology has or will get.
func (e *editor) annotationsOf(group groupSpec) map[string]string {
	annotations := map[string]string{}
	if live := e.group(group.groupID); live != nil {
		// Those that the topology put there go when it no longer has them.
		was, _ := findGroup(topologyGroups(e.Before), group.groupID)
		maps.Copy(annotations, live.Metadata.Annotations)
		for key := range e.classBefore().annotationsOf(was) {
			delete(annotations, key)
		}
	}
	maps.Copy(annotations, e.class.annotationsOf(group))
	return annotations
}

func (e *editor) scaleForm(ctx context.Context) (providers.Draft, error) {
	group, described := e.requested()
	replicasPath, annotationsPath := diff.Under(group.path(), "replicas"), diff.Under(group.path(), "metadata", "annotations")
	annotations := e.annotationsOf(group)
	if !described {
		if err := e.turnToGroup(ctx, group.groupID); err != nil {
			return providers.Draft{}, err
		}
		replicasPath, annotationsPath, annotations = jsondoc.Keys("spec.replicas"), jsondoc.Keys("metadata.annotations"), e.Meta.Annotations
	}
	if bounds, autoscaled := autoscaling(annotations); autoscaled {
		return e.boundsForm(group.groupID, bounds, annotationsPath), nil
	}
	field := form.Field{Name: "replicas", Label: "Machines", Type: form.Number, Integer: true, Required: true, Ordinary: true, Min: form.Limit(0), Max: form.Limit(mostInGroup)}
	if field.Current = diff.ValueAt(e.Before, replicasPath); field.Current == nil {
		count, known := e.size(group.groupID)
		if !known {
			return providers.Draft{}, apperr.Errorf(apperr.Conflict, "%s has no number of machines to set.", english.UpperFirst(group.title()))
		}
		field.Current = count
	}
	if group.kind == controlPlane {
		field.Help = "An odd number, so that etcd can keep a majority. Three survive the loss of one."
	}
	replicas := e.Bind(replicasPath, field)
	return e.draft(func() string {
		return fmt.Sprintf("Scale %s from %s to %d", group.title(), form.Format(replicas.Current), replicas.Int())
	}), nil
}

// mostInGroup is the number of nodes that Kubernetes supports in a whole cluster.
const mostInGroup = 5000

func (e *editor) boundsForm(id groupID, bounds sizeRange, annotationsPath []string) providers.Draft {
	bind := func(name, label, annotation string, current int) *form.Field {
		path := diff.Under(annotationsPath, annotation)
		field := form.Field{Name: name, Label: label, Type: form.Number, Integer: true, Required: true, Ordinary: true, Min: form.Limit(0), Max: form.Limit(mostInGroup), Current: current}
		return e.BindWith(path, field, func(after document, f *form.Field) {
			if f.Changed() {
				diff.SetAt(after, path, strconv.Itoa(f.Int()))
			}
		})
	}
	low := bind("min", "Fewest machines", annotationMinSize, bounds.min)
	high := bind("max", "Most machines", annotationMaxSize, bounds.max)
	high.Check = func(*form.Field) {
		if (low.Changed() || high.Changed()) && high.Int() < low.Int() {
			high.Fail("Enter at least the minimum, %d.", low.Int())
		}
	}
	count := e.form.Add(form.Field{Name: "replicas", Label: "Machines", Type: form.Number, Hidden: true})
	if count.Value != nil {
		e.form.Fail(fixedCountRefusal, id.title())
	}
	draft := e.draft(func() string { return fmt.Sprintf("Autoscale %s between %d and %d", id.title(), low.Int(), high.Int()) })
	now, _ := e.size(id)
	draft.Notes = append(draft.Notes, info("The autoscaler sizes this group, which has %s now.", machines(now)))
	return draft
}

const fixedCountRefusal = "The autoscaler sizes %s, and would fight a fixed count. Set its minimum and maximum instead."

func (e *editor) editGroupForm(ctx context.Context) (providers.Draft, error) {
	published, err := e.clusterSchema(ctx, e.snapshot.api)
	if err != nil {
		return providers.Draft{}, err
	}
	group, _ := e.requested()
	for _, field := range e.groupFields(published.At(group.path()...), group.kind) {
		if field.Name != "name" {
			field.Default, field.Ordinary, field.Section = nil, field.Name == "replicas", ""
			e.Bind(diff.Under(group.path(), field.Name), *field)
		}
	}
	e.completeGroup(e.form, group.kind)
	e.FinishFields()
	return e.draft(func() string { return "Change " + group.title() }), e.classErr
}

func (e *editor) addGroupForm(ctx context.Context) (providers.Draft, error) {
	published, err := e.clusterSchema(ctx, e.snapshot.api)
	if err != nil || e.classErr != nil {
		return providers.Draft{}, cmp.Or(err, e.classErr)
	}
	kinds := form.Field{Name: "kind", Label: "Kind", Type: form.Choice, Required: true, Ordinary: true}
	for _, kind := range workerKinds {
		if len(e.class.workerClasses(kind)) > 0 && published.At(kind.listPath()...) != nil {
			kinds.Choices = append(kinds.Choices, form.Option{Value: string(kind), Label: kind.title()})
		}
	}
	if len(kinds.Choices) == 0 {
		return providers.Draft{}, apperr.Errorf(apperr.Conflict, "The class of this cluster defines no workers.")
	}
	kinds.Default, kinds.Advanced = kinds.Choices[0].Value, len(kinds.Choices) == 1
	id := groupID{kind: machineDeployment, managed: true}
	if e.form.Add(kinds).Text() == string(machinePool) {
		id.kind = machinePool
	}
	var bound []*form.Field
	for _, field := range e.groupFields(published.At(id.path()...), id.kind) {
		if field.Name == "replicas" {
			field.Default = 2
		}
		bound = append(bound, e.form.Add(*field))
	}
	name := e.form.Get("name")
	id.name = name.Text()
	if _, taken := findGroup(topologyGroups(e.Before), id); taken {
		name.Fail("The cluster already has a group of this name.")
	}
	e.Attach(id.path(), name, func(after document) {
		list, _ := diff.ValueAt(after, id.kind.listPath()).([]any)
		diff.SetList(after, id.kind.listPath(), append(list, document{"name": id.name}))
	})
	for _, field := range bound {
		e.Attach(diff.Under(id.path(), field.Name), field, nil)
	}
	e.completeGroup(e.form, id.kind)
	e.FinishFields()
	return e.draft(func() string { return "Add the group " + id.name }), nil
}

func (e *editor) removeGroupForm(context.Context) (providers.Draft, error) {
	group, _ := e.requested()
	return e.fixedDraft("Remove the group "+group.name, func(after document) {
		list, _ := diff.ValueAt(after, group.kind.listPath()).([]any)
		diff.SetList(after, group.kind.listPath(), slices.DeleteFunc(slices.Clone(list), func(item any) bool { return jsondoc.Get(item, "name") == group.name }))
	}, form.Change{Label: group.kind.title(), Before: group.name, After: "removed"}), nil
}

func (e *editor) rollForm(ctx context.Context) (providers.Draft, error) {
	published, err := e.clusterSchema(ctx, e.snapshot.api)
	if err != nil {
		return providers.Draft{}, err
	}
	group, described := e.requested()
	path := diff.Under(group.path(), "rollout", "after")
	// Older releases cannot ask for it in the topology, and leave the group's own field alone.
	if !described || published.At(path...) == nil {
		if err := e.turnToGroup(ctx, group.groupID); err != nil {
			return providers.Draft{}, err
		}
		if path = jsondoc.Keys("spec.rollout.after"); e.Subject.Version == v1beta1 {
			path = jsondoc.Keys("spec.rolloutAfter")
		}
	}
	now := e.request.At.UTC().Format(time.RFC3339)
	return e.fixedDraft("Replace the machines of "+group.title(), func(after document) { diff.SetAt(after, path, now) },
		form.Change{Label: labels["after"], Before: form.Format(diff.ValueAt(e.Before, path)), After: now}), nil
}

// The ways in which a worker group can take part in an upgrade, with the annotation that asks for each.
var upgradeTurns = []struct {
	option     form.Option
	annotation string
}{
	{form.Option{Value: "upgrade", Label: "Upgrade in turn"}, ""},
	{form.Option{Value: "defer", Label: "Defer", Help: "It stays at its version; the groups after it go ahead."}, annotationDeferUpgrade},
	{form.Option{Value: "hold", Label: "Hold, with those after it", Help: "It and the groups after it stay at their version."}, annotationHoldUpgrade},
}

func (e *editor) upgradeForm(context.Context) (providers.Draft, error) {
	version := e.bindVersion()
	for _, kind := range workerKinds {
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

func (e *editor) bindUpgradeTurns(kind groupKind) {
	groups := slices.DeleteFunc(topologyGroups(e.Before), func(g groupSpec) bool { return g.kind != kind })
	turns := form.Field{Name: kind.list(), Label: kind.title() + "s", Type: form.Group, Hidden: len(groups) == 0}
	current := document{}
	for _, g := range groups {
		field := &form.Field{Name: g.name, Label: g.name, Type: form.Choice, Required: true}
		for _, turn := range upgradeTurns {
			field.Choices = append(field.Choices, turn.option)
			if turn.annotation == "" || jsondoc.As[document](g.fields, "metadata.annotations")[turn.annotation] != nil {
				current[g.name] = turn.option.Value
			}
		}
		if live := e.group(g.groupID); live != nil {
			field.Help = fmt.Sprintf("%s at %s.", machines(live.Spec.Replicas), live.Spec.Template.Spec.Version)
		}
		turns.Fields = append(turns.Fields, field)
	}
	turns.Current = current
	e.BindWith(kind.listPath(), turns, func(after document, bound *form.Field) {
		for i, g := range groups {
			for _, turn := range upgradeTurns[1:] {
				var marker any
				if bound.Fields[i].Data() == turn.option.Value {
					marker = ""
				}
				if bound.Fields[i].Changed() {
					diff.SetAt(after, diff.Under(g.path(), "metadata", "annotations", turn.annotation), marker)
				}
			}
		}
	})
}

func (e *editor) approvalForm(ctx context.Context) (providers.Draft, error) {
	edited := editedCluster{Snapshot: e.snapshot, Editor: e.Editor, Class: e.class, ClassErr: e.classErr}
	return e.repairs.groupApprovalForm(ctx, edited, e.request.Group, e.form)
}
