package repair

import (
	"context"
	"errors"
	"strings"

	"example.com/watchbill/internal/change"
	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/store"
)

// Setting returns what is set for a target, and the policy that it inherits from wider ones.
// A cluster's team need not be given, and fleet.Unowned stands for the clusters of no team.
func (s *Service) Setting(ctx context.Context, scope fleet.Scope, target fleet.PolicyTarget) (fleet.RepairSetting, fleet.RepairPolicy, error) {
	return s.setting(ctx, s.store.Queries, scope, target)
}

func (s *Service) setting(ctx context.Context, q store.Queries, scope fleet.Scope, target fleet.PolicyTarget) (own fleet.RepairSetting, inherited fleet.RepairPolicy, err error) {
	if own, err = s.resolve(ctx, q, scope, target); err != nil {
		return own, inherited, err
	}
	settings, err := q.RepairSettingsOf(ctx, own.Team, own.Cluster)
	var wider fleet.RepairSettings
	for _, setting := range settings {
		if setting.PolicyTarget == own.PolicyTarget {
			own.Policy, own.Pause = setting.Policy, setting.Pause
		} else {
			wider = append(wider, setting)
		}
	}
	inherited, _ = wider.For(own.PolicyTarget)
	return own, inherited, err
}

// resolve checks that the target exists for the scope, and names it.
func (s *Service) resolve(ctx context.Context, q store.Queries, scope fleet.Scope, target fleet.PolicyTarget) (fleet.RepairSetting, error) {
	team, clusterID := strings.ToLower(strings.TrimSpace(target.Team)), strings.ToLower(strings.TrimSpace(target.Cluster))
	if clusterID == "" {
		_, isKnown := s.mirror.Teams(scope).Find(team)
		switch {
		case team == "" || target.Group != "":
			return fleet.RepairSetting{}, fleet.Invalidf("/team", "Name a team, a cluster, or a cluster and one of its groups.")
		case team == fleet.Unowned && scope.SeesAll():
			return fleet.RepairSetting{Title: "the clusters of no team"}, nil
		case !isKnown:
			return fleet.RepairSetting{}, fleet.ErrNotFound
		}
		return fleet.RepairSetting{PolicyTarget: fleet.PolicyTarget{Team: team}, Title: "team " + team}, nil
	}
	cluster, err := q.Detail(ctx, scope, clusterID)
	if err != nil {
		return fleet.RepairSetting{}, err
	}
	setting := fleet.RepairSetting{PolicyTarget: fleet.PolicyTarget{Team: cluster.Team, Cluster: cluster.ID, Group: target.Group}, Title: cluster.Name}
	if target.Group == "" {
		return setting, nil
	}
	group := pointTo(cluster.Groups, func(g *fleet.Group) bool { return g.Key == target.Group })
	if group == nil {
		return fleet.RepairSetting{}, fleet.ErrNotFound
	}
	setting.Title = group.Name + " of " + cluster.Name
	return setting, nil
}

// edit changes a target's setting for a team admin, and audits it with what it was before.
func (s *Service) edit(ctx context.Context, caller fleet.Caller, target fleet.PolicyTarget, edit func(*store.Tx, *fleet.RepairSetting) (verb, summary string)) (after fleet.RepairSetting, err error) {
	err = s.store.Write(ctx, func(tx *store.Tx) error {
		before, _, err := s.setting(ctx, tx.Queries, caller.Scope, target)
		if err != nil {
			return err
		}
		if err := caller.Require(fleet.Administer, before.Team); err != nil {
			return err
		}
		after = before
		verb, summary := edit(tx, &after)
		if after == before {
			return nil
		}
		return errors.Join(tx.SaveRepairSetting(ctx, after), tx.Audit(ctx, fleet.AuditEntry{
			Actor: caller.Actor, Action: "repair_policy." + verb, Team: after.Team, Object: after.Cluster, Summary: summary,
			Detail: map[string]any{"before": before, "after": after},
		}))
	})
	return after, err
}

// SetPolicy replaces a target's policy, and leaves its pause alone.
func (s *Service) SetPolicy(ctx context.Context, caller fleet.Caller, target fleet.PolicyTarget, policy fleet.RepairPolicy) (fleet.RepairSetting, error) {
	if caller.Service {
		return fleet.RepairSetting{}, fleet.Errorf(fleet.Forbidden, "A service token cannot set repair policy, which could approve for it.")
	}
	policy, err := policy.Clean()
	if err != nil {
		return fleet.RepairSetting{}, err
	}
	return s.edit(ctx, caller, target, func(_ *store.Tx, setting *fleet.RepairSetting) (string, string) {
		setting.Policy = policy
		return "set", "Changed the repair policy of " + setting.Title + "."
	})
}

// Pause holds every repair of a target, and withdraws the approvals not yet acted on; or lets them go on.
func (s *Service) Pause(ctx context.Context, caller fleet.Caller, target fleet.PolicyTarget, pause bool, reason string) (fleet.RepairSetting, error) {
	reason = strings.TrimSpace(reason)
	if err := change.CheckReason(reason, pause); err != nil {
		return fleet.RepairSetting{}, err
	}
	return s.edit(ctx, caller, target, func(tx *store.Tx, setting *fleet.RepairSetting) (string, string) {
		if !pause {
			setting.Pause = nil
			return "resume", "Resumed the repairs of " + setting.Title + because(reason)
		}
		setting.Pause = &fleet.RepairPause{By: caller.Actor, Reason: reason, Since: tx.Now}
		return "pause", "Paused the repairs of " + setting.Title + because(reason)
	})
}

// SetFleetLimits sets the operators' guardrails.
func (s *Service) SetFleetLimits(ctx context.Context, caller fleet.Caller, limits fleet.FleetLimits) error {
	if !caller.Can(fleet.Administer, "") {
		return fleet.Errorf(fleet.Forbidden, "Only operators set the fleet's limits.")
	}
	if err := limits.Check(); err != nil {
		return err
	}
	return s.store.Write(ctx, func(tx *store.Tx) error {
		before, err := tx.FleetLimits(ctx)
		if err != nil || before == limits {
			return err
		}
		return errors.Join(tx.SetFleetLimits(ctx, limits), tx.Audit(ctx, fleet.AuditEntry{
			Actor: caller.Actor, Action: "repair_limits.set", Summary: "Changed the fleet's limits on repairs.",
			Detail: map[string]any{"before": before, "after": limits},
		}))
	})
}
