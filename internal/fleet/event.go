package fleet

import (
	"slices"
	"time"
)

// Topic is the kind of thing that changed.
type Topic string

// The topics.
const (
	// TopicCluster is a change to what lists show of a cluster; TopicParts, to its groups, members or gates.
	TopicCluster    Topic = "cluster"
	TopicParts      Topic = "parts"
	TopicFault      Topic = "fault"
	TopicConnection Topic = "connection"
	TopicOperation  Topic = "operation"
	TopicRepair     Topic = "repair"
	TopicPolicy     Topic = "policy"
	TopicAudit      Topic = "audit"
	// TopicAccess means that someone's rights or credentials changed. ID is the person's, or empty for anyone's.
	TopicAccess Topic = "access"
)

// Event says "this changed", after it was committed. It carries no data.
type Event struct {
	Topic Topic  `json:"type"`
	ID    string `json:"id"`
	// Cluster is the id of the cluster concerned, if any.
	Cluster string `json:"cluster,omitempty"`
	// Team is who may hear of it. A connection's events have none, and reach all who use it.
	Team string `json:"team,omitempty"`
	// Kept is what a change to a cluster is known to have left alone.
	Kept Facets `json:"-"`
}

// Facets are a set of the things about a cluster that lists and counts depend on.
type Facets uint8

// The facets.
const (
	// FacetIdentity is that it exists, its team, its age, and all that a search looks at.
	FacetIdentity Facets = 1 << iota
	// FacetHealth is its health, and since when it has been in trouble.
	FacetHealth
	FacetVersion
	// FacetRow is all that a list shows of it.
	FacetRow
)

// Watch is what a view of many clusters depends on: the rows of those that it shows, and some facets of the rest.
type Watch struct {
	shown  []string
	facets Facets
}

// Watching returns the Watch of a view that shows these lists. It always depends on FacetIdentity.
func Watching(facets Facets, lists ...[]Cluster) *Watch {
	w := &Watch{facets: facets | FacetIdentity}
	for _, list := range lists {
		for i := range list {
			w.shown = append(w.shown, list[i].ID)
		}
	}
	return w
}

// Spares reports whether the event cannot alter the view. A nil Watch spares it nothing.
func (w *Watch) Spares(event Event) bool {
	if w == nil || event.Kept&w.facets != w.facets {
		return false
	}
	return event.Kept&FacetRow != 0 || !slices.Contains(w.shown, event.ID)
}

// AuditEntry records who did what. It stays readable after its object is gone.
type AuditEntry struct {
	ID    int64     `json:"id"`
	At    time.Time `json:"at"`
	Actor Actor     `json:"actor"`
	// Action is a noun and a verb: "operation.approve", "token.create".
	Action string `json:"action"`
	Team   string `json:"team,omitempty"`
	// Object is the id of what was acted on, and Summary a sentence that names it.
	Object  string `json:"object,omitempty"`
	Summary string `json:"summary"`
	// Detail is the before and after, or the evidence shown. It is kept as JSON and holds no secrets.
	Detail any `json:"detail,omitempty"`
}

// WriteStop is the switch that stops every write to every provider.
type WriteStop struct {
	By     Actor     `json:"by"`
	Reason string    `json:"reason"`
	Since  time.Time `json:"since"`
}
