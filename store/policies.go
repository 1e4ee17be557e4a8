package store

import (
	"context"

	"example.com/watchbill/internal/model/policies"
	"example.com/watchbill/internal/model/pubsub"
)

const policySetting = "change_policy/"

// ChangePolicy returns a team's own rules for changes, or with no team the operators' floor.
func (q Queries) ChangePolicy(ctx context.Context, team string) (policies.Policy, error) {
	policy := policies.Policy{Team: team, Rules: []policies.Rule{}}
	err := q.Setting(ctx, policySetting+team, &policy)
	return policy, err
}

// SetChangePolicy replaces a team's rules, or the floor.
func (tx *Tx) SetChangePolicy(ctx context.Context, policy policies.Policy) error {
	tx.Publish(pubsub.Event{Topic: pubsub.TopicPolicy, ID: policySetting + policy.Team, Team: policy.Team})
	return tx.SetSetting(ctx, policySetting+policy.Team, policy)
}
