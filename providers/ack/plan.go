package ack

import (
	"maps"
	"strings"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
)

// goal is what an operation must reach.
type goal struct {
	Cluster string
	// Pool is the pool's ID; a pool still to be created has only its Name.
	Pool, Name string `json:",omitempty"`
	// Nodes is how many the pool must come to have, all Ready but those Excused, which were not before.
	Nodes   int      `json:",omitempty"`
	Excused []string `json:",omitempty"`
	// Removed are instances that must be gone, and Visited are nodes that must be Ready afterwards.
	Removed []string `json:",omitempty"`
	Visited []string `json:",omitempty"`
	// Image is what the visited nodes must run.
	Image string `json:",omitempty"`
	// Unseen means that the pool or node would read the same with or without the change, as with a new password.
	Unseen bool `json:",omitempty"`
	// From and To are the control plane's versions before and after its upgrade.
	From, To string `json:",omitempty"`
	// Task is the one to pause, resume or cancel.
	Task    string   `json:",omitempty"`
	Inquiry *inquiry `json:",omitempty"`
}

// propose starts a proposal that locks the target's pool.
func (t *target) propose(title string, g goal, steps ...ops.Step) ops.Proposal {
	g.Cluster = t.clusterID
	g.Pool = t.pool.id()
	g.Excused = unreadyKeys(t.nodes)
	proposal := ops.Proposal{
		Title: title, Steps: steps, Goal: providers.JSON(g),
		Assumed: providers.Facts("The cluster", t.clusterID, "The node pool", g.Pool),
	}
	if g.Pool != "" {
		proposal.Locks = []string{g.Pool}
	}
	if stateHealth[t.pool.state()] == fleet.Changing {
		proposal.Consequences = append(proposal.Consequences,
			info("The pool is busy (%s), so this waits until ACK takes changes again.", strings.ReplaceAll(t.pool.state(), "_", " ")))
	}
	return proposal
}

// step makes one write. Its name is the vendor's action.
func step(name, title, method, path string, body document) ops.Step {
	s := ops.Step{Name: name, Title: title, Method: method, Path: path}
	if body == nil {
		return s
	}
	s.Body = providers.JSON(body)
	if body.at(pathPassword) != nil {
		masked := body.clone()
		masked.set(pathPassword, form.Mask)
		s.Shown = providers.JSON(masked)
	}
	return s
}

// requestBody is the form's values, for a form whose fields are those of the request.
func requestBody(f *form.Field) document {
	values, _ := f.Data().(map[string]any)
	return maps.Clone(values)
}

var info, warning, danger = fleet.Info.Says, fleet.Warning.Says, fleet.Danger.Says

var cannotStop = info("ACK cannot stop this once it has begun.")
