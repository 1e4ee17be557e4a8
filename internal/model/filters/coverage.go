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
	Team    string `query:"team" doc:"A team's name, or - for none."`
	Cluster string `query:"cluster" doc:"A cluster's id."`
	Mode    string `query:"mode" doc:"gated, automatic, external, unchecked, or attention for lost gates and problems."`
	lists.Paging
}

// Clean accepts the filter however it was typed, or says what is wrong with it.
func (f Coverage) Clean() (Coverage, error) {
	normalize(&f)
	if f.Mode != "" && f.Mode != NeedingAttention && !slices.Contains(repairs.GateModes, fleet.GateMode(f.Mode)) {
		return f, apperr.Invalidf("/mode", "The mode must be %s or one of %v.", NeedingAttention, repairs.GateModes)
	}
	return f, nil
}
