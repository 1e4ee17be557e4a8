package ops

import "time"

// Activity is something that happened to a cluster without a plan here. It joins the history.
type Activity struct {
	Cluster string // the cluster's Key
	// Key is the provider's id for it, such as a task's. Reporting a key again updates
	// its entry, and one that an operation lists in Run.Tasks is left out.
	Key     string
	Origin  Origin
	Title   string
	Message string
	Actor   string // as the provider names them, if it does
	Group   string
	Member  string
	State   State
	Started time.Time
	Ended   time.Time
}
