package repairs

import (
	"time"

	"example.com/watchbill/internal/model/apperr"
)

const (
	minZoneFailures = 2
	maxFleetLimit   = 100_000
)

// FleetLimits are the operators' guardrails, which span teams.
type FleetLimits struct {
	// MaxInFlight bounds the repairs in progress in the whole fleet.
	MaxInFlight int `json:"maxInFlight"`
	// ZoneFailures is how many members of one zone, failing together, make an incident.
	ZoneFailures int `json:"zoneFailures"`
}

// DefaultFleetLimits hold until an operator sets others.
var DefaultFleetLimits = FleetLimits{MaxInFlight: 10, ZoneFailures: 3}

// Check says what is wrong with the limits.
func (l FleetLimits) Check() error {
	switch {
	case l.MaxInFlight < 1 || l.MaxInFlight > maxFleetLimit:
		return apperr.Invalidf("/maxInFlight", "Give a whole number from 1 to %d.", maxFleetLimit)
	case l.ZoneFailures < minZoneFailures || l.ZoneFailures > maxFleetLimit:
		return apperr.Invalidf("/zoneFailures", "Give a whole number from %d to %d.", minZoneFailures, maxFleetLimit)
	}
	return nil
}

// ZoneFailure is one failing member, as the search for incidents sees it.
type ZoneFailure struct {
	Cluster string
	Since   time.Time
}

// ZoneKey tells a zone from another provider's of the same name.
type ZoneKey struct{ Provider, Zone string }
