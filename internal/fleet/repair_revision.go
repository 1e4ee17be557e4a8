package fleet

import (
	"encoding/base64"
	"encoding/json"
)

// EncodeRevision packs a snapshot of what a reader is shown into an opaque revision.
// A write that brings it back can be told not only that something has changed, but what.
func EncodeRevision(snapshot any) string {
	encoded, _ := json.Marshal(snapshot) // snapshots hold only strings and numbers
	return base64.RawURLEncoding.EncodeToString(encoded)
}

// DecodeRevision returns the snapshot that a write was made from. A write without a revision takes things as they are.
func DecodeRevision[T any](revision string, current T) (T, error) {
	if revision == "" {
		return current, nil
	}
	var seen T
	encoded, err := base64.RawURLEncoding.DecodeString(revision)
	if err != nil || json.Unmarshal(encoded, &seen) != nil {
		return seen, Errorf(Conflict, "This was made from a revision that Watchbill does not know. Look again, then try once more.")
	}
	return seen, nil
}

// FleetSnapshot is what the revision of the fleet's limits and the write stop holds.
type FleetSnapshot struct {
	Limits FleetLimits `json:"limits"`
	// StoppedAt is in Unix milliseconds, and tells one stop from the next. It is zero while writes go on.
	StoppedAt int64 `json:"stoppedAt,omitempty"`
}

// FleetSnapshotOf describes the limits and the stop, which may be nil.
func FleetSnapshotOf(limits FleetLimits, stop *WriteStop) FleetSnapshot {
	snapshot := FleetSnapshot{Limits: limits}
	if stop != nil {
		snapshot.StoppedAt = stop.Since.UnixMilli()
	}
	return snapshot
}

// PolicySnapshot is what the revision of a target's policy and pause holds.
type PolicySnapshot struct {
	Own       RepairPolicy `json:"own"`
	Inherited RepairPolicy `json:"inherited"`
	// PausedAt is in Unix milliseconds, and tells one pause from the next. It is zero while repairs go on.
	PausedAt int64 `json:"pausedAt,omitempty"`
}

// PolicySnapshotOf describes a target's setting and what it inherits.
func PolicySnapshotOf(setting RepairSetting, inherited RepairPolicy) PolicySnapshot {
	snapshot := PolicySnapshot{Own: setting.Policy, Inherited: inherited}
	if setting.Pause != nil {
		snapshot.PausedAt = setting.Pause.Since.UnixMilli()
	}
	return snapshot
}
