package fleet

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
