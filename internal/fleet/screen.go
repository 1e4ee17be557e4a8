package fleet

import (
	"slices"
	"time"
)

// ScreenView is one of the views that a wall screen rotates through.
type ScreenView string

// The views.
const (
	ViewFleet      ScreenView = "fleet"
	ViewRepairs    ScreenView = "repairs"
	ViewOperations ScreenView = "operations"
)

// ScreenViews lists the views in the order of their rotation.
var ScreenViews = []ScreenView{ViewFleet, ViewRepairs, ViewOperations}

// Screen is a wall screen and what it is shown. It belongs to its teams, not to whoever added it.
type Screen struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Everything shows every team, and the clusters of none.
	Everything bool         `json:"everything,omitempty"`
	Teams      []string     `json:"teams,omitempty"`
	Views      []ScreenView `json:"views"`
	// Heard is when it last asked for its board, to the minute.
	Heard   time.Time `json:"-"`
	Revoked bool      `json:"-"`
}

// Revision holds the screen's settings.
func (s Screen) Revision() string { return EncodeRevision(s) }

// Scope is what the screen's board is drawn from.
func (s Screen) Scope() Scope {
	scope := Scope{Auditor: s.Everything, ReadOnly: true, Roles: map[string]Role{}}
	for _, team := range s.Teams {
		scope.Roles[team] = RoleViewer
	}
	return scope
}

// IsManagedBy reports whether the scope administers all that the screen shows.
func (s Screen) IsManagedBy(scope Scope) bool {
	if s.Everything || len(s.Teams) == 0 {
		return scope.Can(Administer, "")
	}
	return !slices.ContainsFunc(s.Teams, func(team string) bool { return !scope.Can(Administer, team) })
}

// MayAddScreens reports whether the scope administers any team.
func (s Scope) MayAddScreens() bool {
	return s.Can(Administer, "") || slices.ContainsFunc(s.Teams(), func(team string) bool { return s.Can(Administer, team) })
}

// Board is all that a screen is drawn from. The parts of views that it does not have are empty.
type Board struct {
	Name    string
	Views   []ScreenView
	At      time.Time
	Teams   Teams
	Tallies []Tally
	// Silent are the connections whose data is not current.
	Silent []Connection

	// Troubled are the clusters that have needed attention the longest. Tiles are all of a small fleet.
	Troubled, Tiles []Cluster
	Repairs         Page[Repair]
	RepairSummary   RepairSummary
	Operations      Page[Operation]
	OperationCounts map[State]int
}
