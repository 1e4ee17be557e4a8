package fleet

import "time"

// DeletedCluster is what is remembered of a cluster that its connection no longer lists.
type DeletedCluster struct {
	ID, Team, Connection string
	Name, Kind, Version  string
	Place
	Created time.Time
	// Deleted is zero if the time is not known.
	Deleted time.Time
	// IsSeen says that Watchbill saw it go. Otherwise it may only be missing from the mirror.
	IsSeen bool
	// Deletion is the operation that deleted it, if there was one.
	Deletion *Operation
}

// RecycleBin holds a connection's deleted clusters that can still be brought back.
type RecycleBin struct {
	// Panel names the connection's panel that shows the bin.
	Panel string
	// Erased says, by UID, when each cluster will be erased. The time is zero if the provider does not say.
	Erased map[string]time.Time
}

// Recycled is one cluster's place in a recycle bin.
type Recycled struct {
	Erased time.Time
	// Panel shows the bin. It is empty if the caller may not open it.
	Panel ActionID
}
