package history

import (
	"time"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
)

// DeletedCluster is what is remembered of a cluster that its connection no longer lists.
type DeletedCluster struct {
	ID, Team, Connection string
	Name, Kind, Version  string
	fleet.Place
	Created time.Time
	// Deleted is zero if the time is not known.
	Deleted time.Time
	// IsSeen says that Watchbill saw it go. Otherwise it may only be missing from the mirror.
	IsSeen bool
	// Deletion is the operation that deleted it, if there was one.
	Deletion *ops.Operation
}
