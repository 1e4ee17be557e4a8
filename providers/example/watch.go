package example

import (
	"context"
	"errors"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/poll"
)

func (p *provider) Watch(ctx context.Context, sink providers.Sink) {
	p.Run(ctx, sink, poll.Source{
		Poll: func(ctx context.Context) error {
			return sink.Replace("clusters", func(put func(...fleet.Record)) error { return p.list(ctx, put) })
		},
		// One call reads the whole fleet, so the way to refresh a cluster is to poll early.
		Refresh: func(context.Context, []string) (pollNow bool) { return true },
	})
}

func (p *provider) list(ctx context.Context, put func(...fleet.Record)) error {
	type listing struct {
		Items []cluster `json:"items"`
	}
	listed, err := get[listing](ctx, p.api, "/clusters")
	if err != nil {
		return err
	}
	if listed.Items == nil {
		return errors.New("the answer holds no list of clusters")
	}
	for _, c := range listed.Items {
		put(c.record())
	}
	return nil
}

func (c cluster) record() fleet.Cluster {
	status := fleet.Status{Health: fleet.Healthy}
	if c.Ready != c.Nodes {
		status = fleet.Status{Health: fleet.Changing, Summary: "It is being resized."}
	}
	return fleet.Cluster{
		Key:      c.ID,
		Identity: fleet.Identity{UID: c.ID, Name: c.Name},
		Kind:     "Kubernetes",
		Status:   status,
		Ready:    c.Ready,
		Desired:  c.Nodes,
		Usage:    fleet.Usage{Nodes: c.Nodes},
	}
}
