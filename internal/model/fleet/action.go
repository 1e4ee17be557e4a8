package fleet

import (
	"net/url"
	"strings"
)

// Action is something that a provider offers on a connection, cluster, group or member.
type Action struct {
	// ID is Watchbill's to fill in.
	ID ActionID `json:"id"`
	// Name is a short, stable word: "create", "scale", "delete".
	Name  string `json:"name"`
	Title string `json:"title"`
	Help  string `json:"help,omitempty"`
	// Group and Member are the Keys of what it acts on, if not the whole cluster.
	Group  string `json:"group,omitempty"`
	Member string `json:"member,omitempty"`
	// Unavailable says why it does not apply now.
	Unavailable string `json:"unavailable,omitempty"`
	// Primary actions get a button; the rest wait in a menu.
	Primary bool `json:"primary,omitempty"`
	// Destructive actions remove something.
	Destructive bool `json:"destructive,omitempty"`
	// Repair marks a member's action that goes through the repair queue and obeys its limits.
	Repair bool `json:"repair,omitempty"`
	// AdminsOnly actions are not offered to members.
	AdminsOnly bool `json:"adminsOnly,omitempty"`
	// OperatorsOnly actions reach beyond one team.
	OperatorsOnly bool `json:"operatorsOnly,omitempty"`
	// Imports names the kind of file that can fill the form, if the provider is an Importer.
	Imports string `json:"imports,omitempty"`
}

// ActionID names an action and its target.
type ActionID string

// Target is an ActionID taken apart. A connection's action has no Cluster, and names
// the Team that will own what it creates.
type Target struct {
	Connection, Cluster, Action, Group, Member, Team string
}

// ID puts the target together.
func (t Target) ID() ActionID {
	parts := []string{t.Connection, t.Cluster, t.Action, t.Group, t.Member, t.Team}
	for i, part := range parts {
		parts[i] = url.QueryEscape(part)
	}
	return ActionID(strings.TrimRight(strings.Join(parts, ":"), ":"))
}

// Target takes the id apart. A malformed id names nothing.
func (id ActionID) Target() Target {
	var parts [6]string
	for i, part := range strings.SplitN(strings.TrimSpace(string(id)), ":", len(parts)) {
		parts[i], _ = url.QueryUnescape(part)
	}
	return Target{parts[0], parts[1], parts[2], parts[3], parts[4], parts[5]}
}
