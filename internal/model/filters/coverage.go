package filters

import (
	"slices"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/repairs"
)

// Coverage narrows the coverage. Empty parts leave it alone.
type Coverage struct {
	// Mode is a GateMode, or NeedingAttention for the groups with a lost gate or a problem.
	Team, Cluster, Mode string
	lists.Paging
}

// Clean accepts the filter however it was typed, or says what is wrong with it.
func (f Coverage) Clean() (Coverage, error) {
	lower(&f.Team, &f.Cluster, &f.Mode)
	if f.Mode != "" && f.Mode != NeedingAttention && !slices.Contains(repairs.GateModes, fleet.GateMode(f.Mode)) {
		return f, apperr.Invalidf("/mode", "The mode must be %s or one of %v.", NeedingAttention, repairs.GateModes)
	}
	return f, nil
}
