package repairs

import (
	"example.com/watchbill/internal/model/ops"
)

// FleetSnapshot is what the revision of the fleet's limits and the write stop holds.
type FleetSnapshot struct {
	Limits FleetLimits `json:"limits"`
	// StoppedAt is in Unix milliseconds, and tells one stop from the next. It is zero while writes go on.
	StoppedAt int64 `json:"stoppedAt,omitempty"`
}

// FleetSnapshotOf describes the limits and the stop, which may be nil.
func FleetSnapshotOf(limits FleetLimits, stop *ops.WriteStop) FleetSnapshot {
	snapshot := FleetSnapshot{Limits: limits}
	if stop != nil {
		snapshot.StoppedAt = stop.Since.UnixMilli()
	}
	return snapshot
}

// PolicySnapshot is what the revision of a target's policy and pause holds.
type PolicySnapshot struct {
	Own       Policy `json:"own"`
	Inherited Policy `json:"inherited"`
	// PausedAt is in Unix milliseconds, and tells one pause from the next. It is zero while repairs go on.
	PausedAt int64 `json:"pausedAt,omitempty"`
}

// PolicySnapshotOf describes a target's setting and what it inherits.
func PolicySnapshotOf(setting Setting, inherited Policy) PolicySnapshot {
	snapshot := PolicySnapshot{Own: setting.Policy, Inherited: inherited}
	if setting.Pause != nil {
		snapshot.PausedAt = setting.Pause.Since.UnixMilli()
	}
	return snapshot
}
