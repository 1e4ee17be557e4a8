package capi

import (
	"reflect"
	"slices"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers/capi/objects"
	"example.com/watchbill/providers/kube"
)

// A pool's provider need not make Machines. Its members are then the Nodes that the pool names.
// The callers of all that follows hold the lock of the partsWatch.

const nodesSource = "nodes/"

// knowsNodes reports whether it can be told yet which pools have no Machines.
func (p *partsWatch) knowsNodes(namespace string) bool {
	pools, machines := p.firstListingOf(pluralPools, namespace), p.firstListingOf(pluralMachines, namespace)
	return pools != nil && pools.complete && machines.complete
}

func (known *clusterParts) nodeRecords(key string) (records []fleet.Record) {
	for _, pool := range known.parts {
		isMember := func(part knownPart) bool { return part.IsMachine && part.Group == pool.Group }
		if len(pool.nodes) == 0 || slices.ContainsFunc(known.parts, isMember) {
			continue
		}
		for _, node := range pool.nodes {
			records = append(records, objects.NodeRecord(key, pool.Part, node, pool.Ready >= len(pool.nodes)))
		}
	}
	return records
}

func (p *partsWatch) mirrorNodes(key string, known *clusterParts) {
	namespace, _ := kube.SplitKey(key)
	if !p.knowsNodes(namespace) {
		return
	}
	records := known.nodeRecords(key)
	if reflect.DeepEqual(records, known.nodes) {
		return
	}
	kept := map[fleet.Ref]bool{}
	for _, record := range records {
		kept[record.Ref()] = true
	}
	for _, old := range known.nodes {
		if !kept[old.Ref()] {
			p.Sink.Remove(old.Ref())
		}
	}
	p.Sink.Put(nodesSource+p.FeedOf(namespace), records...)
	known.nodes = records
}

func (p *partsWatch) replaceNodes(feed string) error {
	if !p.knowsNodes(feed) {
		return nil
	}
	return p.Sink.Replace(nodesSource+feed, func(put func(...fleet.Record)) error {
		for key, known := range p.known {
			if p.covers(feed, key) {
				known.nodes = known.nodeRecords(key)
				put(known.nodes...)
			}
		}
		return nil
	})
}
