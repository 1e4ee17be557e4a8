package example

import (
	"context"
	"fmt"
	"net/http"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
)

func (p *provider) resizeForm(ctx context.Context, request providers.Request, f *form.Field) (providers.Draft, error) {
	live, err := get[cluster](ctx, p.api, clusterPath(request.Cluster.Key))
	if err != nil {
		return providers.Draft{}, err
	}
	if live.Ready != live.Nodes {
		return providers.Draft{}, apperr.Errorf(apperr.Conflict, stillResizing)
	}
	nodes := f.Add(form.Field{
		Name:     "nodes",
		Type:     form.Number,
		Label:    "Nodes",
		Current:  live.Nodes,
		Required: true,
		Integer:  true,
		Min:      form.Limit(1),
		Max:      form.Limit(50),
		Ordinary: true,
	})
	plan := func(context.Context) (ops.Proposal, error) {
		if !nodes.Changed() {
			return ops.Proposal{}, nil
		}
		return planResize(live, nodes.Int(), request.PlanID), nil
	}
	return providers.Draft{Plan: plan}, nil
}

// resizeRequest is the body of the write.
type resizeRequest struct {
	Nodes     int    `json:"nodes"`
	Revision  int    `json:"revision"`
	RequestID string `json:"requestId"`
}

// resizeGoal is stored with the plan, so its JSON must stay readable by later versions.
type resizeGoal struct {
	Cluster string        `json:"cluster"`
	Request resizeRequest `json:"request"`
}

func planResize(live cluster, nodes int, planID string) ops.Proposal {
	added := nodes - live.Nodes
	consequence := fleet.Info.Says("Adds %s.", english.Count(added, "node"))
	if added < 0 {
		consequence = fleet.Warning.Says("Removes %s, and evicts the pods there.", english.Count(-added, "node"))
	}
	body := resizeRequest{Nodes: nodes, Revision: live.Revision, RequestID: planID}
	return ops.Proposal{
		Title:        fmt.Sprintf("Resize %s from %d to %d", live.Name, live.Nodes, nodes),
		Consequences: []fleet.Consequence{consequence},
		Assumed:      []fleet.Fact{{Name: "The cluster", Value: live.ID}},
		Harmless:     added > 0,
		Adds:         fleet.Usage{Nodes: added},
		Goal:         providers.JSON(resizeGoal{Cluster: live.ID, Request: body}),
		Steps: []ops.Step{{
			Name:   "resize",
			Title:  "Ask for the new size",
			Method: http.MethodPost,
			Path:   clusterPath(live.ID) + "/resize",
			Body:   providers.JSON(body),
		}},
	}
}
