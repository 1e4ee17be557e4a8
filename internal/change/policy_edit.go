package change

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/internal/form"
	"example.com/watchbill/providers"
	"example.com/watchbill/store"
)

func isPolicyChange(plan *fleet.Plan) bool {
	return plan.Connection == fleet.Builtin && plan.Action.Target().Action == fleet.EditPolicy
}

// Policies lists the floor, as far as it concerns the scope, and each of its teams' own rules.
func (s *Service) Policies(ctx context.Context, scope fleet.Scope) ([]fleet.Policy, error) {
	floor, err := s.store.ChangePolicy(ctx, "")
	policies := []fleet.Policy{{Rules: []fleet.PolicyRule{}}}
	for _, rule := range floor.Rules {
		isForAll := len(rule.Teams) == 0
		rule.Teams = slices.DeleteFunc(rule.Teams, func(team string) bool { return !scope.Can(fleet.See, team) })
		if isForAll || len(rule.Teams) > 0 {
			policies[0].Rules = append(policies[0].Rules, rule)
		}
	}
	for _, team := range s.mirror.Teams(scope) {
		policy, teamErr := s.store.ChangePolicy(ctx, team.Name)
		policies, err = append(policies, policy), errors.Join(err, teamErr)
	}
	return policies, err
}

func (b builtin) policyForm(ctx context.Context, f *form.Field) (providers.Draft, error) {
	policy, err := b.store.ChangePolicy(ctx, b.team)
	if err != nil {
		return providers.Draft{}, err
	}
	actions, err := b.knownActions(ctx)
	if err != nil {
		return providers.Draft{}, err
	}
	var teams []form.Option
	for _, team := range b.mirror.Teams(fleet.Everything) {
		if b.team == "" {
			teams = append(teams, form.Option{Value: team.Name, Label: team.Title})
		}
	}
	rules := f.Add(form.Field{
		Name: "rules", Type: form.List, Label: "Rules", Key: "name", Max: form.Limit(50), Current: policy.Rules, Item: ruleField(teams, actions),
		Help: "Every rule that covers a cluster applies to it, and the strictest wins.",
	})
	return providers.Draft{Plan: func(context.Context) (fleet.Proposal, error) { return b.proposePolicy(policy, rules) }}, nil
}

// sampledClusters is how many clusters of each connection are asked for the names of their actions.
const sampledClusters = 20

func (b builtin) knownActions(ctx context.Context) ([]form.Option, error) {
	connections, err := b.mirror.Connections(ctx, b.scope())
	if err != nil {
		return nil, err
	}
	titles := map[string]string{}
	for _, listed := range connections {
		page, err := b.store.Clusters(ctx, b.scope(), fleet.ClusterFilter{Connection: listed.ID, Paging: fleet.Paging{Limit: sampledClusters}})
		if err != nil {
			return nil, err
		}
		connection, _ := b.mirror.Connection(listed.ID) // it was just listed
		actions := connection.Provider.Actions(nil)
		for _, row := range page.Items {
			if cluster, err := b.store.Detail(ctx, b.scope(), row.ID); err == nil {
				actions = append(actions, connection.Provider.Actions(cluster)...)
			}
		}
		for _, action := range actions {
			if !action.Repair && titles[action.Name] == "" {
				titles[action.Name] = action.Title
			}
		}
	}
	var options []form.Option
	for _, name := range slices.Sorted(maps.Keys(titles)) {
		options = append(options, form.Option{Value: name, Label: name, Help: "Such as “" + titles[name] + "”"})
	}
	return options, nil
}

// scope is that of a member of the team.
func (b builtin) scope() fleet.Scope {
	return fleet.Scope{Operator: b.team == "", Roles: map[string]fleet.Role{b.team: fleet.RoleMember}}
}

func (b builtin) proposePolicy(policy fleet.Policy, rules *form.Field) (fleet.Proposal, error) {
	if !rules.Changed() {
		return fleet.Proposal{}, nil
	}
	next := []fleet.PolicyRule{}
	if rules.IsSet() {
		if err := json.Unmarshal(providers.JSON(rules.Data()), &next); err != nil {
			return fleet.Proposal{}, err
		}
	}
	proposal := fleet.Proposal{
		Title:   "Change the policy of " + cmp.Or(b.team, "every team"),
		Assumed: []fleet.Fact{{Name: "The policy", Value: cmp.Or(policy.Operation, "never set")}},
		Steps:   []fleet.Step{{Name: fleet.EditPolicy, Title: "Store the rules in Watchbill", Body: providers.JSON(next)}},
	}
	for _, rule := range fleet.Loosened(policy.Rules, next, b.store.Now()) {
		proposal.Consequences = append(proposal.Consequences,
			fleet.Consequence{Severity: fleet.Warning, Text: fmt.Sprintf("The rule “%s” is loosened, narrowed or removed.", rule.Name)})
	}
	if proposal.Consequences == nil {
		proposal.Consequences = []fleet.Consequence{{Severity: fleet.Info, Text: "No rule is loosened. Waiting changes must meet the new rules too."}}
	}
	return proposal, nil
}

// applyLoosening asks of a change of policy the approvals that it would remove.
func applyLoosening(ctx context.Context, q store.Queries, plan *fleet.Plan) error {
	plan.Approvals, plan.AsAdmin, plan.Why = 0, true, "It removes no approval, so your confirmation is enough."
	policy, err := q.ChangePolicy(ctx, plan.Team)
	if err != nil || plan.IsEmpty() {
		return err
	}
	var next []fleet.PolicyRule
	err = json.Unmarshal(plan.Steps[0].Body, &next)
	for _, rule := range fleet.Loosened(policy.Rules, next, plan.Created) {
		if rule.Approvals > plan.Approvals {
			plan.Approvals, plan.Why = rule.Approvals, fmt.Sprintf("Loosening “%s” needs the approval that the rule itself asks for.", rule.Name)
		}
	}
	return err
}

func (b builtin) setPolicy(ctx context.Context, plan *fleet.Plan, step fleet.Step) error {
	next := fleet.Policy{Team: b.team, Operation: plan.ID}
	if err := json.Unmarshal(step.Body, &next.Rules); err != nil {
		return providers.Refused("%s", err)
	}
	return b.store.Write(ctx, func(tx *store.Tx) error {
		was, err := tx.ChangePolicy(ctx, b.team)
		return errors.Join(err, tx.SetChangePolicy(ctx, next), tx.Audit(ctx, fleet.AuditEntry{
			Actor: plan.Author, Action: "policy.change", Team: b.team, Object: plan.ID,
			Summary: "Changed the policy of " + cmp.Or(b.team, "every team") + ".",
			Detail:  map[string]any{"before": was.Rules, "after": next.Rules},
		}))
	})
}
