package repair

import (
	"context"
	"strings"

	"example.com/watchbill/internal/change"
	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/internal/form"
	"example.com/watchbill/store"
)

// Preview builds the form of a member's repair action and, once that is valid, its plan. It changes nothing.
func (s *Service) Preview(ctx context.Context, caller fleet.Caller, action fleet.ActionID, values form.Values) (*fleet.Form, fleet.Plan, error) {
	return s.change.RepairForm(ctx, caller, action, values)
}

// Pending returns the repair that speaks for the member of an action, or nil.
func (s *Service) Pending(ctx context.Context, scope fleet.Scope, action fleet.ActionID) (*fleet.Repair, error) {
	target := action.Target()
	repairs, err := s.store.CurrentRepairs(ctx, target.Cluster)
	return pointTo(repairs, func(r *fleet.Repair) bool { return r.Member == target.Member && scope.Can(fleet.See, r.Team) }), err
}

// Ask requests the repair of a member that no check has flagged. Someone else must approve it, whatever the policy.
func (s *Service) Ask(ctx context.Context, caller fleet.Caller, action fleet.ActionID, values form.Values, reason string) (fleet.Repair, error) {
	reason = strings.TrimSpace(reason)
	filled, plan, err := s.Preview(ctx, caller, action, values)
	if err != nil {
		return fleet.Repair{}, err
	}
	if err := change.CheckReason(reason, true); err != nil {
		return fleet.Repair{}, err
	}
	var r *fleet.Repair
	err = s.inWard(ctx, plan.ClusterID, func(tx *store.Tx, w *ward) error {
		if w.cluster == nil {
			return fleet.ErrNotFound
		}
		member := pointTo(w.cluster.Members, func(m *fleet.Member) bool { return m.Key == filled.Action.Member })
		switch {
		case member == nil || !caller.Can(fleet.Change, w.cluster.Team):
			return fleet.ErrNotFound
		case !w.isSeen():
			return fleet.Errorf(fleet.Conflict, "The cluster cannot be read just now, so none of its members may be repaired.")
		case w.repairOf(uidOf(member)) != nil:
			return fleet.Errorf(fleet.Conflict, "%s already has a repair request.", member.Name)
		}
		earlier, err := tx.EarlierRepairs(ctx, w.cluster.ID, member.Group, w.now.Add(-historyShown))
		r = w.open(caller.Actor, *member, earlier)
		r.Summary, r.Conditions = reason, member.Conditions
		r.Remedies = []fleet.Remedy{{Action: filled.Action.Name, Title: plan.Title, Values: plan.Values, Consequences: withChanges(plan)}}
		w.assess(r)
		w.record(r, caller.Actor, "raise", "Asked for %s: %s", name(r), reason)
		return err
	})
	if err != nil {
		return fleet.Repair{}, err
	}
	return *r, nil
}

// withChanges adds the values that the requester chose to what the approver is told.
func withChanges(plan fleet.Plan) []fleet.Consequence {
	consequences := plan.Consequences
	if len(plan.Values) == 0 {
		return consequences
	}
	for _, c := range plan.ForViewers().Changes {
		consequences = append(consequences, fleet.Consequence{Severity: fleet.Info, Text: c.Label + ": " + c.After})
	}
	return consequences
}
