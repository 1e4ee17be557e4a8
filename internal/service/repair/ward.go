package repair

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/repairs"
	"example.com/watchbill/store"
)

// ward is one cluster with all that bears on its repairs.
type ward struct {
	*surroundings
	// cluster is nil if the mirror no longer has it.
	cluster *fleet.Detail
	roll
	// isCurrent says that the connection is being heard, so that what is missing from the mirror is gone.
	isCurrent, isReadOnly bool
	settings              repairs.Settings
	repairs               []*repairs.Repair
	// operations holds those of the approved repairs, by id.
	operations map[string]*ops.Operation

	// The rest is what the rules leave for the transaction and the loop to do.
	entries   []entry
	admitted  []*ops.Operation
	cancelled []cancellation
	// toRecall lists approvals to take back from the provider, and toApprove those that are due automatically.
	toRecall, toApprove []*repairs.Repair
	// due is when the passing of time alone next changes something.
	due time.Time
}

// surroundings is what the wards of one transaction share.
type surroundings struct {
	now, started time.Time
	steady       time.Duration
	limits       repairs.FleetLimits
	census       store.OpenRepairCounts
	stop         *ops.WriteStop
}

// entry is an audit entry about a repair.
type entry struct {
	repair        *repairs.Repair
	actor         auth.Actor
	verb, summary string
	// shown is the repair as a person saw it when they acted, or else as the rules leave it.
	shown *repairs.Repair
}

type cancellation struct {
	operation *ops.Operation
	why       string
}

func (w *ward) record(r *repairs.Repair, actor auth.Actor, verb, format string, args ...any) {
	shown := r
	if actor != auth.Watchbill || verb == string(Approve) {
		shown = new(*r)
	}
	w.entries = append(w.entries, entry{r, actor, verb, fmt.Sprintf(format, args...), shown})
}

// name says which repair an audit entry is about.
func name(r *repairs.Repair) string { return "the repair of " + r.MemberName + " in " + r.ClusterName }

// hasPassed reports whether the time has come, and otherwise has the ward looked at again then.
func (w *ward) hasPassed(t time.Time) bool {
	if !t.After(w.now) {
		return true
	}
	if w.due.IsZero() || t.Before(w.due) {
		w.due = t
	}
	return false
}

// isSeen reports whether the mirror can be believed about the cluster's members.
func (w *ward) isSeen() bool { return w.isCurrent && (w.cluster == nil || !w.cluster.Unreachable) }

func (w *ward) find(id string) *repairs.Repair {
	return firstOf(w.repairs, func(r *repairs.Repair) bool { return r.ID == id })
}

// repairOf returns the one repair that speaks for a member, if any does.
func (w *ward) repairOf(memberUID string) *repairs.Repair {
	return firstOf(w.repairs, func(r *repairs.Repair) bool { return r.MemberUID == memberUID && r.Ended.IsZero() })
}

func (w *ward) group(key string) fleet.Group {
	if w.cluster != nil {
		if group := pointTo(w.cluster.Groups, func(g *fleet.Group) bool { return g.Key == key }); group != nil {
			return *group
		}
	}
	return fleet.Group{Key: key, Name: key}
}

func (w *ward) policy(r *repairs.Repair) (repairs.Policy, *repairs.Setting) {
	return w.settings.For(repairs.PolicyTarget{Team: r.Team, Cluster: r.ClusterID, Group: r.Group})
}

func (w *ward) approvalLife(r *repairs.Repair) time.Duration {
	policy, _ := w.policy(r)
	return time.Duration(policy.ApprovalMinutes) * time.Minute
}

// open starts a request for a member of the cluster.
func (w *ward) open(requester auth.Actor, member fleet.Member, earlier []repairs.Repair) *repairs.Repair {
	c := w.cluster
	r := &repairs.Repair{
		ID: fleet.NewID(), State: ops.StatePendingApproval, Requester: requester, Created: w.now, Since: w.now,
		Team: c.Team, Connection: c.Connection, Provider: c.Provider, ClusterID: c.ID, ClusterName: c.Name,
		Group: member.Group, GroupName: w.group(member.Group).Name,
		Member: member.Key, MemberUID: uidOf(&member), MemberName: member.Name, Zone: member.Zone, Remedies: []fleet.Remedy{},
	}
	const earlierShown = 5
	e := &r.Evidence
	for _, before := range earlier {
		if e.EarlierInGroup++; len(e.Earlier) < earlierShown {
			e.Earlier = append(e.Earlier, repairs.EarlierRepair{ID: before.ID, MemberName: before.MemberName, State: before.State, Created: before.Created})
		}
		isSame := before.MemberUID == r.MemberUID
		if isSame {
			e.EarlierOfMember++
		}
		// A replacement that fails too inherits the count, or a bad image would be replaced for ever.
		replacedIt := before.State == ops.StateSucceeded && !member.Created.Before(before.Started.Truncate(time.Second)) && !member.Created.After(before.Ended)
		if (isSame || replacedIt) && w.now.Sub(before.Ended) < attemptMemory {
			e.Attempts = max(e.Attempts, before.Evidence.Attempts)
		}
	}
	w.repairs = append(w.repairs, r)
	return r
}

// unraised lists the faults that no repair speaks for.
func (w *ward) unraised() (faults []fleet.Fault) {
	if w.cluster == nil || !w.isSeen() {
		return nil
	}
	for _, fault := range w.cluster.Faults {
		if w.repairOf(fault.MemberUID) == nil && w.faults[fault.MemberUID].Key == fault.Key {
			faults = append(faults, fault)
		}
	}
	return faults
}

// raise opens a request for a fault.
func (w *ward) raise(fault fleet.Fault, earlier []repairs.Repair) {
	member := fleet.Member{Group: fault.Group, Key: fault.Member, UID: fault.MemberUID, Name: fault.MemberName, Zone: fault.Zone}
	if known := w.members[fault.MemberUID]; known != nil {
		member.Created = known.Created
	}
	r := w.open(auth.Watchbill, member, earlier)
	r.Since = cmp.Or(fault.Since, w.now)
	w.record(r, auth.Watchbill, "raise", "%s in %s needs repair. %s", r.MemberName, r.ClusterName, fault.Summary)
}

func firstOf[T any](items []*T, matches func(*T) bool) *T {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i]
	}
	return nil
}

func pointTo[T any](items []T, matches func(*T) bool) *T {
	for i := range items {
		if matches(&items[i]) {
			return &items[i]
		}
	}
	return nil
}
