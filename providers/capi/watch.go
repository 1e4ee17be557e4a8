package capi

import (
	"context"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/kube/watch"
)

// Watch mirrors clusters, their groups and their machines, and looks for faults among them.
func (p *provider) Watch(ctx context.Context, sink providers.Sink) {
	watch.Run(ctx, p.Conn, sink, p.addFeeds)
}

func (p *provider) addFeeds(w *watch.Watcher) {
	repairs := watchRepairs(w, p.poll, p.readOnly)
	planes := &planeVersions{Watcher: w}
	watch.Add(w, watch.Feed[cluster]{
		Resource: w.API.Resource("clusters"),
		Saw:      repairs.sawCluster,
		Records: func(c *cluster) []fleet.Record {
			if c.Spec.Topology == nil {
				c.controlPlaneVersion = planes.of(c)
			}
			return p.clusterRecords(c)
		},
	})
	for _, kind := range workerKinds {
		watch.Add(w, watch.Feed[machineGroup]{
			Resource: w.API.Resource(kind.plural()),
			Optional: kind == machinePool,
			Saw:      repairs.sawGroup,
			Records: func(g *machineGroup) []fleet.Record {
				g.Kind = kind
				return []fleet.Record{groupRecord(g)}
			},
		})
	}
	watch.Add(w, watch.Feed[machine]{
		Resource: w.API.Resource("machines"),
		Records:  p.machineRecords,
		Saw:      repairs.sawMachine,
		Listing:  repairs.listingMachines,
	})
}
