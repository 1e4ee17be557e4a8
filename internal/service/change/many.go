package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
)

// maxMany bounds a roll-out, as every part is planned while its author waits.
const maxMany = 100

// planParts plans each cluster as if it were alone, and leaves out those with nothing to change.
func (b builtin) planParts(ctx context.Context, clusters []*fleet.Detail, ids []fleet.ActionID, values form.Values) ([]ops.Plan, error) {
	parts := make([]ops.Plan, len(ids))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(callsAtOnce)
	for i, id := range ids {
		group.Go(func() (err error) {
			parts[i], err = b.planPart(ctx, id, values)
			if known, is := errors.AsType[*apperr.Error](err); is && len(known.Problems) > 0 {
				err = fmt.Errorf("%s %s", known.Problems[0].Path, known.Problems[0].Message)
			}
			if err != nil {
				return apperr.Errorf(apperr.Invalid, "%s: %s", clusters[i].Name, err)
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(parts, func(part ops.Plan) bool { return part.IsEmpty() }), err
}

func (b builtin) planPart(ctx context.Context, id fleet.ActionID, values form.Values) (ops.Plan, error) {
	filled, err := b.fillOffered(ctx, b.scope(), id, values, fleet.NewID())
	if err != nil {
		return ops.Plan{}, err
	}
	part, err := b.propose(ctx, auth.Actor{}, filled)
	if err == nil && (part.Sealed != nil || part.Deletes != "") {
		err = errors.New("a change that deletes or holds a secret is made one cluster at a time")
	}
	if err == nil {
		err = b.checkOwnership(ctx, b.scope(), filled.subject, part.Proposal)
	}
	return part.Plan, err
}

func proposeMany(action string, parts []ops.Plan, picked, batch int) ops.Proposal {
	proposal := ops.Proposal{Changes: []form.Change{}, Harmless: true, NeverWaits: true, Cancellable: true, Parts: parts, Batch: batch}
	if len(parts) == 0 {
		return proposal
	}
	proposal.Title = fmt.Sprintf("Roll out “%s” to %d of %d clusters", action, len(parts), picked)
	proposal.Consequences = []fleet.Consequence{{Severity: fleet.Info, Text: fmt.Sprintf(
		"Changes %d at a time, in this order, and stops at the first that does not succeed. Cancelling stops those not yet sent.",
		min(batch, len(parts)))}}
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
