package store

import (
	"context"

	"example.com/watchbill/internal/fleet"
)

const policySetting = "change_policy/"

// ChangePolicy returns a team's own rules for changes, or with no team the operators' floor.
func (q Queries) ChangePolicy(ctx context.Context, team string) (fleet.Policy, error) {
	policy := fleet.Policy{Team: team, Rules: []fleet.PolicyRule{}}
	err := q.Setting(ctx, policySetting+team, &policy)
	return policy, err
}

// SetChangePolicy replaces a team's rules, or the floor.
func (tx *Tx) SetChangePolicy(ctx context.Context, policy fleet.Policy) error {
	tx.Publish(fleet.Event{Topic: fleet.TopicPolicy, ID: policySetting + policy.Team, Team: policy.Team})
	return tx.SetSetting(ctx, policySetting+policy.Team, policy)
}
