package providers

import (
	"context"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
)

// Sink takes what a provider sees into the mirror. Records are fleet.Cluster, Group,
// Member, Gate and Fault values, stripped of secrets, in any order. Putting one that has
// not changed is cheap, so a provider need not remember what it has sent.
//
// A cluster whose size cannot be told has Usage.Unmeasured set to 1, and keeps the last that the mirror knew.
//
// A source is the provider's name for one of its listings, such as "machines" or "nodes/c123".
// The parts of a cluster that is gone are cleared away without being removed one by one.
type Sink interface {
	Put(source string, records ...fleet.Record)
	Remove(refs ...fleet.Ref)
	// Replace calls list, which puts all that the source has now. Only if list returns
	// nil are the source's other records removed.
	Replace(source string, list func(put func(...fleet.Record)) error) error
	// Report says that a part of the connection is current as of now (nil), or why it is
	// not. The connection is down while any part fails, or when none has reported for two minutes
	// (longer for a slow Poller).
	Report(part string, err error)
	// Note adds to the history what happened without a plan.
	Note(activity ops.Activity)
	// OpenActivities lists the keys of those noted as running, also by an earlier process, so that their ends can be noted.
	OpenActivities(ctx context.Context) (keys []string, err error)
}
