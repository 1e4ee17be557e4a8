package change

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/history"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/policies"
	"example.com/watchbill/store"
)

const (
	policyChanged = "policy.change"
	// policyRecovered is an operator's loosening with fewer approvals than the rule asked for.
	policyRecovered = "policy.recover"
	// floorChanged is a team's own entry for a change to the floor.
	floorChanged = "policy.floor"
)

// ruleEdit is one change of policy. It is the detail of its audit entry.
type ruleEdit struct {
	Before []policies.Rule `json:"before"`
	After  []policies.Rule `json:"after"`
}

// verbFor says what the edit did to the rule of this name; empty if nothing.
func (e ruleEdit) verbFor(name string) string {
	isNamed := func(rule policies.Rule) bool { return rule.Name == name }
	was, is := slices.IndexFunc(e.Before, isNamed), slices.IndexFunc(e.After, isNamed)
	switch {
	case was < 0 && is < 0:
		return ""
	case was < 0:
		return "added"
	case is < 0:
		return "removed"
	case !reflect.DeepEqual(e.Before[was], e.After[is]):
		return "changed"
	}
	return ""
}

// String reads as in "added “A” and removed “B”". It is empty if no rule differs.
func (e ruleEdit) String() string {
	var parts []string
	for _, rule := range slices.Concat(e.After, e.Before) {
		verb := e.verbFor(rule.Name)
		part := verb + " “" + rule.Name + "”"
		if verb != "" && !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
	}
	return english.Listed(parts)
}

func (e ruleEdit) summary() string { return cmp.Or(e.String(), "reordered the rules") }

// pastEdit is a ruleEdit with who made it and when.
type pastEdit struct {
	ruleEdit
	entry history.AuditEntry
}

func (e pastEdit) day() string { return e.entry.At.UTC().Format("2 January 2006") }

// policyHistory reads the latest changes to a policy from the audit log, newest first.
func policyHistory(ctx context.Context, q store.Queries, team string) (edits []pastEdit, err error) {
	filter := filters.Audit{Team: cmp.Or(team, fleet.Unowned), Action: policyChanged, Paging: lists.Paging{Uncounted: true}}
	page, err := q.AuditLog(ctx, auth.Everything, filter)
	if err != nil {
		return nil, err
	}
	for _, entry := range page.Items {
		edit := pastEdit{entry: entry}
		detail, _ := entry.Detail.(json.RawMessage)
		if err := json.Unmarshal(detail, &edit.ruleEdit); err != nil {
			return nil, err
		}
		edits = append(edits, edit)
	}
	return edits, nil
}

// lastTouched says who last added or changed a rule; empty if the history no longer has that.
func lastTouched(history []pastEdit, name string) string {
	for _, edit := range history {
		if verb := edit.verbFor(name); verb != "" {
			return fmt.Sprintf("%s %s it on %s.", edit.entry.Actor.Name, verb, edit.day())
		}
	}
	return ""
}

// revisionOf is what a plan assumes of the policy that it changes.
func revisionOf(policy policies.Policy) string { return cmp.Or(policy.Operation, "never set") }

// CheckPolicyPlan refuses a change of policy that was planned before the latest one, and says who has changed what since.
func (s *Service) CheckPolicyPlan(ctx context.Context, plan *ops.Plan) error {
	return checkPolicyPlan(ctx, s.store.Queries, plan)
}

func checkPolicyPlan(ctx context.Context, q store.Queries, plan *ops.Plan) error {
	if !isPolicyChange(plan) || len(plan.Assumed) == 0 {
		return nil
	}
	seen := plan.Assumed[0].Value
	policy, err := q.ChangePolicy(ctx, plan.Team)
	if err != nil || revisionOf(policy) == seen {
		return err
	}
	history, err := policyHistory(ctx, q, plan.Team)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(history, func(edit pastEdit) bool { return edit.entry.Object == seen }); i >= 0 {
		history = history[:i]
	}
	return apperr.Errorf(apperr.Conflict, "%s",
		sentences("The policy has changed since this was planned.", whoDidWhat(history), "It has to be planned again."))
}

// whoDidWhat tells of the edits in the order in which they were made.
func whoDidWhat(history []pastEdit) string {
	var told []string
	for _, edit := range slices.Backward(history) {
		told = append(told, edit.entry.Actor.Name+" "+edit.summary()+".")
	}
	return sentences(told...)
}
