package auth

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/watchbill/internal/model/apperr"
)

// Role is a person's part in a team.
type Role string

// The roles.
const (
	RoleViewer Role = "viewer"
	RoleMember Role = "member"
	RoleAdmin  Role = "admin"
	// RoleOnCall decides the team's repairs and nothing else.
	RoleOnCall Role = "on_call"
	// RoleMemberOnCall is a member who also decides repairs.
	RoleMemberOnCall Role = "member_on_call"
)

// Roles lists the roles, each before any that includes it.
var Roles = []Role{RoleViewer, RoleMember, RoleOnCall, RoleMemberOnCall, RoleAdmin}

// Words is the role as it stands in a sentence.
func (r Role) Words() string {
	return strings.NewReplacer("_on_call", " and on-call", "on_call", "on-call").Replace(string(r))
}

// With returns the least role that has the rights of both.
func (r Role) With(other Role) Role {
	wanted := slices.Concat(rightsOf[r], rightsOf[other])
	for _, role := range Roles {
		lacks := func(right Right) bool { return !slices.Contains(rightsOf[role], right) }
		if len(wanted) > 0 && !slices.ContainsFunc(wanted, lacks) {
			return role
		}
	}
	return ""
}

// Right is something that a caller may do within a team.
type Right int

// The rights.
const (
	// See lets one read the team's clusters and history.
	See Right = iota
	// Change lets one make and submit plans, and read scripts and env values.
	Change
	// DecideRepairs lets one approve and reject repairs.
	DecideRepairs
	// Administer lets one decide on changes, reveal secrets and set policy.
	Administer
)

var rightsOf = map[Role][]Right{
	RoleViewer:       {See},
	RoleMember:       {See, Change},
	RoleOnCall:       {See, DecideRepairs},
	RoleMemberOnCall: {See, Change, DecideRepairs},
	RoleAdmin:        {See, Change, DecideRepairs, Administer},
}

// Scope is what a caller may see and do, with nothing personal in it. The zero Scope may do nothing.
type Scope struct {
	// Operator acts as admin of every team and of unowned clusters.
	Operator bool `json:"operator,omitempty"`
	// Auditor sees everything.
	Auditor bool            `json:"auditor,omitempty"`
	Roles   map[string]Role `json:"roles,omitempty"`
	// ReadOnly takes away every right but See.
	ReadOnly bool `json:"readOnly,omitempty"`
}

// Everything is the scope of Watchbill's own background work.
var Everything = Scope{Operator: true}

// Can is the one place where access is decided. The empty team stands for unowned clusters.
func (s Scope) Can(right Right, team string) bool {
	switch {
	case s.ReadOnly && right != See:
		return false
	case s.Operator, s.Auditor && right == See:
		return true
	}
	return team != "" && slices.Contains(rightsOf[s.Roles[team]], right)
}

// Require is Can as an error. What the caller may not even see does not exist for them.
func (s Scope) Require(right Right, team string) error {
	switch {
	case s.Can(right, team):
		return nil
	case s.Can(See, team):
		return apperr.Errorf(apperr.Forbidden, "Your role does not allow this.")
	}
	return apperr.ErrNotFound
}

// SeesAll reports whether no team is closed to the caller.
func (s Scope) SeesAll() bool { return s.Operator || s.Auditor }

// Teams lists the teams in which the caller has a role, by name.
func (s Scope) Teams() []string { return slices.Sorted(maps.Keys(s.Roles)) }

// RoleNames says in words what the caller is: "auditor", "admin in payments".
func (s Scope) RoleNames() (names []string) {
	if s.Operator {
		names = append(names, "operator")
	}
	if s.Auditor {
		names = append(names, "auditor")
	}
	for _, team := range s.Teams() {
		names = append(names, s.Roles[team].Words()+" in "+team)
	}
	return names
}

// Equal reports whether two scopes have the same Key.
func (s Scope) Equal(other Scope) bool {
	return s.Operator == other.Operator && s.Auditor == other.Auditor && s.ReadOnly == other.ReadOnly && maps.Equal(s.Roles, other.Roles)
}

// Key is equal for callers who may be shown the same page.
func (s Scope) Key() string {
	parts := []string{strconv.FormatBool(s.Operator), strconv.FormatBool(s.Auditor), strconv.FormatBool(s.ReadOnly)}
	for _, team := range s.Teams() {
		parts = append(parts, team, string(s.Roles[team]))
	}
	return strings.Join(parts, "\x00")
}

// Actor is who did something, as history keeps it. Watchbill itself has no ID.
type Actor struct {
	ID   string `json:"id,omitempty"`
	Name string `json:"name"`
}

// Watchbill is the actor of what no person did.
var Watchbill = Actor{Name: "Watchbill"}

// Caller is a signed-in person, or a token, which counts as its owner.
type Caller struct {
	Actor
	Scope
	// Service marks a token that belongs to no person. It cannot approve.
	Service bool `json:"service,omitempty"`
	// Folder marks the token of whoever holds the data folder, who could be any operator.
	Folder bool `json:"folder,omitempty"`
	// Credential is the id of the session or token that was presented. Scope is already within its Limit.
	Credential string `json:"-"`
	Limit      Limit  `json:"-"`
}

// IsPerson reports whether a known person stands behind the caller, as one must to loosen a guard.
func (c Caller) IsPerson() bool { return !c.Service && !c.Folder }

// Manages reports whether the caller may manage other people's accounts.
func (c Caller) Manages() bool { return c.Can(Administer, "") && !c.Service }

// MayAddScreens reports whether the scope administers any team.
func (s Scope) MayAddScreens() bool {
	return s.Can(Administer, "") || slices.ContainsFunc(s.Teams(), func(team string) bool { return s.Can(Administer, team) })
}
