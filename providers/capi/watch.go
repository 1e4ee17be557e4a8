package capi

import (
	"context"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/capi/objects"
	"example.com/watchbill/providers/capi/remediation"
	"example.com/watchbill/providers/kube/watch"
)

// Watch mirrors clusters, their groups and their machines, and looks for faults among them.
func (p *provider) Watch(ctx context.Context, sink providers.Sink) {
	watch.Run(ctx, p.Conn, sink, p.addFeeds)
}

func (p *provider) addFeeds(w *watch.Watcher) {
	repairs := remediation.Watch(w, p.poll, p.readOnly)
	planes := &planeVersions{Watcher: w}
	watch.Add(w, watch.Feed[objects.Cluster]{
		Resource: w.API.Resource("clusters"),
		Saw:      repairs.SawCluster,
		Records: func(c *objects.Cluster) []fleet.Record {
			if c.Spec.Topology == nil {
				c.ControlPlaneVersion = planes.of(c)
			}
			return p.clusterRecords(c)
		},
	})
	for _, kind := range objects.WorkerKinds {
		watch.Add(w, watch.Feed[objects.MachineGroup]{
			Resource: w.API.Resource(kind.Plural()),
			Optional: kind == objects.MachinePool,
			Saw:      repairs.SawGroup,
			Records: func(g *objects.MachineGroup) []fleet.Record {
				g.Kind = kind
				return []fleet.Record{objects.GroupRecord(g)}
			},
		})
	}
	watch.Add(w, watch.Feed[objects.Machine]{
		Resource: w.API.Resource("machines"),
		Records:  p.machineRecords,
		Saw:      repairs.SawMachine,
		Listing:  repairs.ListingMachines,
	})
}
