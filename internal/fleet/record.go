package fleet

import "time"

// Record is something that a provider mirrors: a Cluster, Group, Member, Gate or Fault.
type Record interface{ Ref() Ref }

// RecordKind tells records apart.
type RecordKind string

// The kinds of record.
const (
	KindCluster RecordKind = "cluster"
	KindGroup   RecordKind = "group"
	KindMember  RecordKind = "member"
	KindGate    RecordKind = "gate"
	KindFault   RecordKind = "fault"
)

// Ref names a record within its connection. Key is empty for a cluster.
type Ref struct {
	Kind    RecordKind
	Cluster string
	Key     string
}

// Ref names the cluster.
func (c Cluster) Ref() Ref { return Ref{KindCluster, c.Key, ""} }

// Ref names the group.
func (g Group) Ref() Ref { return Ref{KindGroup, g.Cluster, g.Key} }

// Ref names the member.
func (m Member) Ref() Ref { return Ref{KindMember, m.Cluster, m.Key} }

// Ref names the gate.
func (g Gate) Ref() Ref { return Ref{KindGate, g.Cluster, g.Key} }

// Ref names the fault.
func (f Fault) Ref() Ref { return Ref{KindFault, f.Cluster, f.Key} }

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

// ConnectionState says whether a connection's data is being kept fresh.
type ConnectionState string

// The states of a connection.
const (
	Connecting ConnectionState = "connecting"
	Connected  ConnectionState = "connected"
	Down       ConnectionState = "down"
)

// Connection is one configured provider endpoint. Its ID is its name in the config.
type Connection struct {
	ID            string          `json:"id"`
	Name          string          `json:"name"`
	Provider      string          `json:"provider"`
	ProviderTitle string          `json:"providerTitle"`
	Endpoint      string          `json:"endpoint,omitempty"`
	ReadOnly      bool            `json:"readOnly"`
	State         ConnectionState `json:"state"`
	// Heard is when all its data was last known to be current.
	Heard       time.Time `json:"heard,omitzero"`
	LastError   string    `json:"lastError,omitempty"`
	LastErrorAt time.Time `json:"lastErrorAt,omitzero"`
	// Clusters counts those that the caller may see.
	Clusters int `json:"clusters"`
}
