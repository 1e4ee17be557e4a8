package demo

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/store"
)

// pastChange is a past change to a group's size. From and to are counted from its size now.
type pastChange struct {
	from, to     int
	state        ops.State
	note, reason string
}

var pastChanges = []pastChange{
	{-1, 0, ops.StateSucceeded, "More room before the month-end run.", ""},
	{2, 0, ops.StateSucceeded, "The load test is over.", "Fine, the graphs are flat."},
	{-1, 0, ops.StateSucceeded, "", ""},
	{0, -1, ops.StateRejected, "It looks idle at night.", "The nightly batch needs all of them."},
	{1, 0, ops.StateSucceeded, "Saving on the bill.", ""},
	{0, 4, ops.StateFailed, "Getting ready for the sale.", "The zone had no capacity left for this machine size."},
	{-1, 0, ops.StateSucceeded, "Queue times have doubled.", ""},
}

// writeHistory makes up the last few days so that they end in the fleet as it is.
func (s Seeder) writeHistory(ctx context.Context, tx *store.Tx, clusters []*fleet.Detail) (err error) {
	for i, cluster := range clusters {
		if len(cluster.Groups) == 0 {
			continue
		}
		group := cluster.Groups[len(cluster.Groups)-1]
		past := pastChanges[i%len(pastChanges)]
		if group.Desired+min(past.from, past.to) < 1 {
			continue
		}
		age := time.Duration(50+i*977%5700) * time.Minute
		err = errors.Join(err, tx.AddOperation(ctx, s.pastOperation(cluster, group, past, tx.Now.Add(-age)), nil))
	}
	return err
}

func (s Seeder) pastOperation(cluster *fleet.Detail, group fleet.Group, past pastChange, asked time.Time) ops.Operation {
	asker, decider := s.Accounts["operator"], s.Accounts["operator"]
	switch cluster.Team {
	case Teams[0]:
		asker, decider = s.Accounts["member"], s.Accounts["admin"]
	case Teams[1]:
		asker = s.Accounts["outsider"]
	}
	from, to := group.Desired+past.from, group.Desired+past.to
	op := ops.Operation{
		ID: fleet.NewID(), State: past.state, Origin: ops.FromRequest, Title: fmt.Sprintf("Scale %s from %d to %d", group.Name, from, to),
		Connection: cluster.Connection, Provider: cluster.Provider, ClusterID: cluster.ID, ClusterName: cluster.Name, Team: cluster.Team,
		Kind: ops.KindSteps, Revision: 1, HasStarted: past.state != ops.StateRejected,
		Requester: asker.Actor, Note: past.note, Created: asked, Started: asked.Add(6 * time.Minute), Ended: asked.Add(11 * time.Minute),
	}
	if past.state == ops.StateRejected || to < from && !asker.Can(auth.Administer, cluster.Team) {
		if decider.ID == asker.ID {
			op.Requester = auth.Actor{Name: "Analytics member"}
		}
		op.Approvals = 1
		op.Decisions = []ops.Decision{{By: decider.Actor, Approved: past.state != ops.StateRejected, Reason: past.reason, At: op.Started}}
	}
	if past.state == ops.StateRejected {
		op.Started, op.Ended = time.Time{}, op.Started
	}
	if past.state != ops.StateSucceeded {
		op.Progress.Message = past.reason
	}
	op.Plan = &ops.Plan{
		ID: op.ID, Operation: op.ID,
		Action:     fleet.Target{Connection: cluster.Connection, Cluster: cluster.ID, Action: "scale", Group: group.Key}.ID(),
		Connection: op.Connection, Provider: op.Provider, ClusterID: op.ClusterID, ClusterName: op.ClusterName, Team: op.Team,
		Author: op.Requester, Values: form.Values{}, Approvals: op.Approvals, Created: asked, Expires: asked.Add(time.Hour),
		Proposal: ops.Proposal{
			Title:        op.Title,
			Changes:      []form.Change{{Path: "/replicas", Label: "Size", Before: strconv.Itoa(from), After: strconv.Itoa(to)}},
			Consequences: []fleet.Consequence{{Severity: fleet.Info, Text: "This entry is part of the demo's made-up past."}},
		},
	}
	return op
}
