package fleet

import (
	"cmp"
	"slices"
	"time"
)

// Coverage says who decides on one group's repairs.
type Coverage struct {
	ClusterID   string   `json:"cluster"`
	ClusterName string   `json:"clusterName"`
	Connection  string   `json:"connection"`
	Team        string   `json:"team"`
	Group       string   `json:"group"`
	GroupName   string   `json:"groupName"`
	Mode        GateMode `json:"mode"`
	Note        string   `json:"note,omitempty"`
	// Problem says why its faults cannot be raised or approved now.
	Problem string `json:"problem,omitempty"`
	// Ungated is when it stopped being gated, if that was done outside Watchbill and nobody has
	// accepted it. Lost means that this has lasted, and is flagged.
	Ungated time.Time `json:"ungated,omitzero"`
	Lost    bool      `json:"lost,omitempty"`
	// Revision names a loss that is flagged. Accepting an earlier one is refused.
	Revision string `json:"revision,omitempty"`
}

// CoverageFilter narrows the coverage. Empty parts leave it alone.
type CoverageFilter struct {
	// Mode is a GateMode, or NeedingAttention for the groups with a lost gate or a problem.
	Team, Cluster, Mode string
	Paging
}

// Clean accepts the filter however it was typed, or says what is wrong with it.
func (f CoverageFilter) Clean() (CoverageFilter, error) {
	lower(&f.Team, &f.Cluster, &f.Mode)
	if f.Mode != "" && f.Mode != NeedingAttention && !slices.Contains(GateModes, GateMode(f.Mode)) {
		return f, Invalidf("/mode", "The mode must be %s or one of %v.", NeedingAttention, GateModes)
	}
	return f, nil
}

// GateModes lists the modes. Of several gates on one group, the first in this order decides.
var GateModes = []GateMode{Automatic, External, Gated, Unchecked}

// Covering returns the gates that apply to a group.
func Covering(gates []Gate, group string) []Gate {
	return slices.DeleteFunc(slices.Clone(gates), func(g Gate) bool { return g.Group != "" && g.Group != group })
}

// CoverageOf sums up the gates on each of a cluster's groups.
func CoverageOf(d *Detail) []Coverage {
	coverage := make([]Coverage, len(d.Groups))
	for i, group := range d.Groups {
		c := Coverage{
			ClusterID: d.ID, ClusterName: d.Name, Connection: d.Connection, Team: d.Team, Group: group.Key, GroupName: group.Name, Mode: Unchecked,
		}
		for _, gate := range Covering(d.Gates, group.Key) {
			if slices.Index(GateModes, gate.Mode) <= slices.Index(GateModes, c.Mode) {
				c.Mode, c.Note = gate.Mode, gate.Note
			}
			c.Problem = cmp.Or(c.Problem, gate.Problem)
		}
		coverage[i] = c
	}
	return coverage
}
