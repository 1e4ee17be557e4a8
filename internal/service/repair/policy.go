package repair

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/history"
	"example.com/watchbill/internal/model/repairs"
	"example.com/watchbill/internal/model/revisions"
	"example.com/watchbill/internal/service/change"
	"example.com/watchbill/store"
)

// Setting returns what is set for a target, and the policy that it inherits from wider ones.
// A cluster's team need not be given, and fleet.Unowned stands for the clusters of no team.
func (s *Service) Setting(ctx context.Context, scope auth.Scope, target repairs.PolicyTarget) (repairs.Setting, repairs.Policy, error) {
	return s.setting(ctx, s.store.Queries, scope, target)
}

func (s *Service) setting(
	ctx context.Context, q store.Queries, scope auth.Scope, target repairs.PolicyTarget,
) (own repairs.Setting, inherited repairs.Policy, err error) {
	if own, err = s.resolve(ctx, q, scope, target); err != nil {
		return own, inherited, err
	}
	settings, err := q.RepairSettingsOf(ctx, own.Team, own.Cluster)
	var wider repairs.Settings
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
func (s *Service) resolve(ctx context.Context, q store.Queries, scope auth.Scope, target repairs.PolicyTarget) (repairs.Setting, error) {
	team, clusterID := strings.ToLower(strings.TrimSpace(target.Team)), strings.ToLower(strings.TrimSpace(target.Cluster))
	if clusterID == "" {
		_, isKnown := s.owners.Teams(scope).Find(team)
		switch {
		case team == "" || target.Group != "":
			return repairs.Setting{}, apperr.Invalidf("/team", "Name a team, a cluster, or a cluster and one of its groups.")
		case team == fleet.Unowned && scope.SeesAll():
			return repairs.Setting{Title: "the clusters of no team"}, nil
		case !isKnown:
			return repairs.Setting{}, apperr.ErrNotFound
		}
		return repairs.Setting{PolicyTarget: repairs.PolicyTarget{Team: team}, Title: "team " + team}, nil
	}
	cluster, err := s.store.Cache.Detail(ctx, scope, clusterID)
	if err != nil {
		return repairs.Setting{}, err
	}
	setting := repairs.Setting{PolicyTarget: repairs.PolicyTarget{Team: cluster.Team, Cluster: cluster.ID, Group: target.Group},
		Title: cluster.Name}
	if target.Group == "" {
		return setting, nil
	}
	group := pointTo(cluster.Groups, func(g *fleet.Group) bool { return g.Key == target.Group })
	if group == nil {
		return repairs.Setting{}, apperr.ErrNotFound
	}
	setting.Title = group.Name + " of " + cluster.Name
	return setting, nil
}

func needsPerson(what string) error {
	return apperr.Errorf(apperr.Forbidden, "A service token cannot %s. Loosening a guardrail takes a person.", what)
}

// Saved is a target's setting after a write.
type Saved struct {
	repairs.Setting
	Inherited repairs.Policy
	// Kept says what others had changed since the revision was read. The write left that alone.
	Kept []string
}

// settingEdit is a change to one target's setting, within its transaction.
type settingEdit struct {
	Saved
	tx *store.Tx
	// seen is what the caller's revision holds, and current what is stored.
	seen, current repairs.PolicySnapshot
	// verb and summary are for the audit entry.
	verb, summary string
}

// edit changes a target's setting for a team admin, and audits it with what it was before.
func (s *Service) edit(
	ctx context.Context, caller auth.Caller, target repairs.PolicyTarget, revision string, apply func(*settingEdit) error,
) (Saved, error) {
	var e settingEdit
	err := s.store.Write(ctx, func(tx *store.Tx) error {
		before, inherited, err := s.setting(ctx, tx.Queries, caller.Scope, target)
		if err != nil {
			return err
		}
		if err := caller.Require(auth.Administer, before.Team); err != nil {
			return err
		}
		e = settingEdit{Saved: Saved{Setting: before, Inherited: inherited}, tx: tx}
		e.current = repairs.PolicySnapshotOf(before, inherited)
		if e.seen, err = revisions.Decode(revision, e.current); err != nil {
			return err
		}
		if err := apply(&e); err != nil || e.Setting == before {
			return err
		}
		return errors.Join(tx.SaveRepairSetting(ctx, e.Setting), tx.Audit(ctx, history.AuditEntry{
			Actor: caller.Actor, Action: "repair_policy." + e.verb, Team: e.Team, Object: e.Cluster, Summary: e.summary,
			Detail: map[string]any{"before": before, "after": e.Setting},
		}))
	})
	return e.Saved, err
}

// lastTo names who last did the verb to a setting of the team in a way that matches.
func (e *settingEdit) lastTo(
	ctx context.Context, verb string, matches func(before, after repairs.Setting) bool,
) (string, error) {
	return lastToChange(ctx, e.tx, filters.Audit{Team: cmp.Or(e.Team, fleet.Unowned), Action: "repair_policy." + verb}, matches)
}

// changedBy names who last changed a field of the target's own policy, or else of one that it inherits from.
func (e *settingEdit) changedBy(ctx context.Context, name string, isOwn bool) (string, error) {
	return e.lastTo(ctx, "set", func(before, after repairs.Setting) bool {
		isMeant := after.Covers(e.PolicyTarget) && (after.PolicyTarget == e.PolicyTarget) == isOwn
		return isMeant && valuesOf(before.Policy)[name] != valuesOf(after.Policy)[name]
	})
}

// SetPolicy replaces a target's policy, and leaves its pause alone.
// With a revision it changes only the fields that differ from those that were read.
func (s *Service) SetPolicy(
	ctx context.Context, caller auth.Caller, target repairs.PolicyTarget, policy repairs.Policy, revision string,
) (Saved, error) {
	if caller.Service {
		return Saved{}, apperr.Errorf(apperr.Forbidden, "A service token cannot set repair policy, which could approve for it.")
	}
	policy, err := policy.Clean()
	if err != nil {
		return Saved{}, err
	}
	return s.edit(ctx, caller, target, revision, func(e *settingEdit) error {
		merged, err := mergeSettings(policyFields, e.seen.Own, policy, e.current.Own, func(name string) (string, error) {
			return e.changedBy(ctx, name, true)
		})
		if err != nil {
			return err
		}
		if err := e.checkCleared(ctx, merged); err != nil {
			return err
		}
		e.verb, e.summary, e.Kept = "set", "Changed the repair policy of "+e.Title+".", merged.kept
		e.Policy, err = merged.result(policyFields, e.current)
		return err
	})
}

// checkCleared adds a conflict for each field that is cleared, and would then inherit another value than the one shown.
func (e *settingEdit) checkCleared(ctx context.Context, merged *merge[repairs.Policy]) error {
	own, shown, inherited := valuesOf(e.current.Own), valuesOf(e.seen.Inherited), valuesOf(e.current.Inherited)
	for _, field := range policyFields {
		isCleared := own[field.name] != nil && merged.values[field.name] == nil
		if !isCleared || shown[field.name] == inherited[field.name] {
			continue
		}
		who, err := e.changedBy(ctx, field.name, false)
		if err != nil {
			return err
		}
		value := valueInWords(field.name, inherited[field.name])
		merged.conflict(field, who+" changed what “"+field.label+"” would inherit to "+value+".")
	}
	return nil
}

// Pause holds every repair of a target, and withdraws the approvals not yet acted on; or lets them go on.
// With a revision it is refused if someone has paused or resumed them since.
func (s *Service) Pause(
	ctx context.Context, caller auth.Caller, target repairs.PolicyTarget, pause bool, reason, revision string,
) (Saved, error) {
	reason = strings.TrimSpace(reason)
	if err := change.CheckReason(reason, pause); err != nil {
		return Saved{}, err
	}
	return s.edit(ctx, caller, target, revision, func(e *settingEdit) error {
		switch {
		case !pause && caller.Service:
			return needsPerson("resume repairs")
		case e.seen.PausedAt != e.current.PausedAt:
			return e.stalePause(ctx)
		case pause:
			e.Pause = &repairs.Pause{By: caller.Actor, Reason: reason, Since: e.tx.Now}
			e.verb, e.summary = "pause", "Paused the repairs of "+e.Title+because(reason)
		default:
			e.Pause = nil
			e.verb, e.summary = "resume", "Resumed the repairs of "+e.Title+because(reason)
		}
		return nil
	})
}

func (e *settingEdit) stalePause(ctx context.Context) error {
	if e.Pause != nil {
		return apperr.Errorf(apperr.Conflict, "Nothing was changed. Since you looked, %s has paused these repairs: %s",
			e.Pause.By.Name, e.Pause.Reason)
	}
	who, err := e.lastTo(ctx, "resume", func(_, after repairs.Setting) bool { return after.PolicyTarget == e.PolicyTarget })
	return cmp.Or(err, apperr.Errorf(apperr.Conflict, "Nothing was changed. Since you looked, %s has resumed these repairs.", who))
}
