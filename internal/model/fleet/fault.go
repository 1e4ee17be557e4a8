package fleet

import (
	"encoding/json"
	"time"
)

// Fault is a provider's finding that a member needs repair now. It is mirrored for as
// long as it holds, and removed when the member recovers or goes. A member of a cluster
// that cannot be reached has none.
type Fault struct {
	Cluster string `json:"-"` // the cluster's Key
	// Key names this episode; a member that fails again may get another.
	Key string `json:"key"`
	// Group and Member are Keys; MemberUID tells the member from a later one of its name.
	Group      string `json:"group"`
	Member     string `json:"member"`
	MemberUID  string `json:"memberUID"`
	MemberName string `json:"memberName"`
	Zone       string `json:"zone,omitempty"`
	// Summary says what is wrong in one plain sentence.
	Summary    string      `json:"summary"`
	Since      time.Time   `json:"since,omitzero"`
	Conditions []Condition `json:"conditions,omitempty"`
	// Remedies are what approving can do, the mildest first.
	Remedies []Remedy `json:"remedies"`
	// Hold says why the provider's own limits forbid the repair now.
	Hold string `json:"hold,omitempty"`
	// ApprovedOutside means that someone let the repair go ahead without Watchbill.
	ApprovedOutside bool            `json:"approvedOutside,omitempty"`
	Private         json.RawMessage `json:"private,omitempty"`
}

// Remedy is a member's action that mends a fault. Its form must be valid with just Values.
type Remedy struct {
	Action string         `json:"action"`
	Title  string         `json:"title"`
	Values map[string]any `json:"values,omitempty"`
	// Consequences say what it does and what is lost with it.
	Consequences []Consequence `json:"consequences,omitempty"`
}

// GateMode says who decides on a group's repairs.
type GateMode string

// The modes of a gate. A group without a gate is unchecked.
const (
	Gated     GateMode = "gated"     // the provider waits for Watchbill
	Automatic GateMode = "automatic" // the provider repairs without asking
	External  GateMode = "external"  // another system decides
	Unchecked GateMode = "unchecked"
)

// Gate is a health check that the provider runs on a group. Of several on one group,
// any that is not Gated bypasses the rest.
type Gate struct {
	Cluster string   `json:"-"` // the cluster's Key
	Key     string   `json:"key"`
	Group   string   `json:"group"` // the group's Key; empty for all of the cluster's
	Mode    GateMode `json:"mode"`
	// MaxInFlight and MaxUnhealthy are the provider's own limits, as a count or a
	// percentage such as "40%"; empty if it has none.
	MaxInFlight  string `json:"maxInFlight,omitempty"`
	MaxUnhealthy string `json:"maxUnhealthy,omitempty"`
	// Note says what else a person should know, such as which faults are repaired unasked.
	Note string `json:"note,omitempty"`
	// Problem says why faults cannot be raised or approved now, so that the queue does not just look empty.
	Problem string `json:"problem,omitempty"`
}
