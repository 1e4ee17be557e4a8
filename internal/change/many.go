package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/internal/form"
	"example.com/watchbill/providers"
)

// maxMany bounds a roll-out, as every part is planned while its author waits.
const maxMany = 100

// manyForm asks for clusters, then an action that they all offer, then that action's own fields.
func (b builtin) manyForm(ctx context.Context, f *form.Field) (providers.Draft, error) {
	search := f.Add(form.Field{Name: "search", Type: form.Text, Label: "Narrow the list", Help: "Part of a name, kind or place.", Refresh: true})
	listed, err := b.store.Clusters(ctx, b.scope(), fleet.ClusterFilter{
		Team: cmp.Or(b.team, fleet.Unowned), Search: search.Text(), Paging: fleet.Paging{Limit: maxMany},
	})
	if err != nil {
		return providers.Draft{}, err
	}
	var clusters []*fleet.Detail
	for _, id := range f.Peek("clusters", maxMany) {
		if cluster, err := b.store.Detail(ctx, fleet.Everything, id); err == nil && cluster.Team == b.team {
			clusters = append(clusters, cluster)
			if !slices.ContainsFunc(listed.Items, func(c fleet.Cluster) bool { return c.ID == id }) {
				listed.Items = append(listed.Items, cluster.Cluster)
			}
		}
	}
	var choices []form.Option
	for _, c := range listed.Items {
		choices = append(choices, form.Option{Value: c.ID, Label: c.Name, Help: c.Kind + " " + c.Version})
	}
	picked := f.Add(form.Field{
		Name: "clusters", Type: form.List, Label: "Clusters", Required: true, Max: form.Limit(maxMany),
		Item: &form.Field{Type: form.Choice, Choices: choices}, Refresh: true,
	})

	shared := b.sharedActions(clusters)
	action := f.Add(form.Field{
		Name: "action", Type: form.Choice, Label: "Action", Required: true, Hidden: len(clusters) == 0,
		Choices: form.Options(slices.Sorted(maps.Keys(shared))...), Help: "Those that every ticked cluster offers now. Deleting is done one by one.",
	})
	settings := f.Add(form.Field{Name: "values", Type: form.Group, Label: "Settings", Help: "What is left blank stays as each cluster has it.", Hidden: !action.IsSet()})
	ids := shared[action.Text()]
	if len(ids) > 0 {
		sample, err := b.Service.Form(ctx, b.scope(), ids[0], nil)
		if err != nil {
			return providers.Draft{}, err
		}
		for _, field := range sample.Root.Blank().Fields {
			settings.Add(*field)
		}
	}
	size := f.Add(form.Field{
		Name: "batch", Type: form.Number, Label: "Clusters at a time", Integer: true, Required: true, Default: 1, Min: form.Limit(1), Max: form.Limit(maxMany),
		Help: "The next batch starts only once all of this one has succeeded.",
	})
	return providers.Draft{Plan: func(ctx context.Context) (fleet.Proposal, error) {
		values, _ := settings.Data().(form.Values)
		parts, err := b.planParts(ctx, clusters, ids, values)
		if fleet.CodeOf(err) == fleet.Invalid {
			picked.Fail("%s", err)
		}
		return proposeMany(action.Text(), parts, len(ids), size.Int()), err
	}}, nil
}

// sharedActions lists, by a title for people, the ids of each action that every cluster offers. Groups are matched by name.
func (b builtin) sharedActions(clusters []*fleet.Detail) map[string][]fleet.ActionID {
	shared := map[string][]fleet.ActionID{}
	for i, cluster := range clusters {
		for _, action := range b.Service.Actions(b.scope(), cluster) {
			title := action.Name
			if g := slices.IndexFunc(cluster.Groups, func(group fleet.Group) bool { return group.Key == action.Group }); g >= 0 {
				title += " " + cluster.Groups[g].Name
			}
			if len(shared[title]) == i && action.Member == "" && action.Unavailable == "" && !action.Destructive && cluster.Provider == clusters[0].Provider {
				shared[title] = append(shared[title], action.ID)
			}
		}
	}
	maps.DeleteFunc(shared, func(_ string, ids []fleet.ActionID) bool { return len(ids) < len(clusters) })
	return shared
}

// planParts plans each cluster as if it were alone, and leaves out those with nothing to change.
func (b builtin) planParts(ctx context.Context, clusters []*fleet.Detail, ids []fleet.ActionID, values form.Values) ([]fleet.Plan, error) {
	parts := make([]fleet.Plan, len(ids))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(callsAtOnce)
	for i, id := range ids {
		group.Go(func() (err error) {
			parts[i], err = b.planPart(ctx, id, values)
			if known, is := errors.AsType[*fleet.Error](err); is && len(known.Problems) > 0 {
				err = fmt.Errorf("%s %s", known.Problems[0].Path, known.Problems[0].Message)
			}
			if err != nil {
				return fleet.Errorf(fleet.Invalid, "%s: %s", clusters[i].Name, err)
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(parts, func(part fleet.Plan) bool { return part.IsEmpty() }), err
}

func (b builtin) planPart(ctx context.Context, id fleet.ActionID, values form.Values) (fleet.Plan, error) {
	filled, err := b.fillOffered(ctx, b.scope(), id, values, fleet.NewID())
	if err != nil {
		return fleet.Plan{}, err
	}
	part, err := b.propose(ctx, fleet.Actor{}, filled)
	if err == nil && (part.Sealed != nil || part.Deletes != "") {
		err = errors.New("a change that deletes or holds a secret is made one cluster at a time")
	}
	if err == nil {
		err = b.checkOwnership(ctx, b.scope(), filled.subject, part.Proposal)
	}
	return part.Plan, err
}

func proposeMany(action string, parts []fleet.Plan, picked, batch int) fleet.Proposal {
	proposal := fleet.Proposal{Changes: []form.Change{}, Harmless: true, NeverWaits: true, Cancellable: true, Parts: parts, Batch: batch}
	if len(parts) == 0 {
		return proposal
	}
	proposal.Title = fmt.Sprintf("Roll out “%s” to %d of %d clusters", action, len(parts), picked)
	proposal.Consequences = []fleet.Consequence{{Severity: fleet.Info, Text: fmt.Sprintf(
		"Changes %d at a time, in this order, and stops at the first that does not succeed. Cancelling stops those not yet sent.", min(batch, len(parts)))}}
	for _, part := range parts {
		proposal.Harmless, proposal.Adds = proposal.Harmless && part.Harmless, proposal.Adds.Plus(part.Adds.Growth())
		proposal.Deadline += cmp.Or(part.Deadline, defaultDeadline) / time.Duration(min(batch, len(parts)))
		for _, change := range part.Changes {
			change.Label = part.ClusterName + " › " + change.Label
			proposal.Changes = append(proposal.Changes, change)
		}
		for _, consequence := range part.Consequences {
			consequence.Text = part.ClusterName + ": " + consequence.Text
			proposal.Consequences = append(proposal.Consequences, consequence)
		}
	}
	return proposal
}
