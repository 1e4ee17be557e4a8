package fleet

import (
	"strings"
	"time"
)

// PersonKind says how an account proves itself.
type PersonKind string

// The kinds of account.
const (
	// PersonLocal has a password here.
	PersonLocal PersonKind = "local"
	// PersonSignOn is vouched for by the identity provider, which also decides the roles.
	PersonSignOn PersonKind = "sign_on"
	// PersonService stands behind a service token.
	PersonService PersonKind = "service"
	// PersonFolder is whoever holds the data folder.
	PersonFolder PersonKind = "data_folder"
	// PersonDemo is a role that any visitor of the demo may choose.
	PersonDemo PersonKind = "demo"
)

// Person is an account.
type Person struct {
	ID   string     `json:"id"`
	Kind PersonKind `json:"kind"`
	// Login is what a local account signs in with. For sign-on it is the e-mail address, and only shown.
	Login    string    `json:"login"`
	Name     string    `json:"name"`
	Scope    Scope     `json:"scope"`
	Disabled bool      `json:"disabled"`
	Created  time.Time `json:"created"`
	// SignedIn is the time of the last sign-in.
	SignedIn time.Time `json:"signedIn,omitzero"`
	// Issuer and Subject identify a sign-on account, and Confirmed is when its provider last vouched for it.
	Issuer    string    `json:"issuer,omitempty"`
	Subject   string    `json:"subject,omitempty"`
	Confirmed time.Time `json:"confirmed,omitzero"`
	// Groups are those of a sign-on account's groups that gave it a role.
	Groups []string `json:"groups,omitempty"`
	// Password is the hash of a local account's password; empty until its link is used.
	Password string `json:"-"`
}

// Actor is the person as history keeps them.
func (p Person) Actor() Actor { return Actor{ID: p.ID, Name: p.Name} }

// Standing says whether an account works, or why not.
type Standing string

// The standings.
const (
	Active Standing = "active"
	// Invited is a local account whose link has not been used yet.
	Invited Standing = "invited"
	// NoPassword is a local account whose password was reset, until its link is used. Its tokens go on working.
	NoPassword Standing = "no_password"
	Disabled   Standing = "disabled"
	// Lapsed is an account that its identity provider has not confirmed in time, or whose way in is turned off.
	Lapsed Standing = "lapsed"
)

// Words is the standing as a sentence has it.
func (s Standing) Words() string { return strings.ReplaceAll(string(s), "_", " ") }

// Account is a person as things stand now.
type Account struct {
	Person
	Standing Standing `json:"standing"`
}

// Profile is an account with its ways in and its latest history.
type Profile struct {
	Account
	// Revision is of its roles.
	Revision string       `json:"revision"`
	Sessions []Credential `json:"sessions"`
	Tokens   []Credential `json:"tokens"`
	History  []AuditEntry `json:"history"`
}

// Crew is a team with its people, admins first.
type Crew struct {
	Team
	People []Crewmate `json:"people"`
}

// Crewmate is as much of an account as the rest of one of its teams may know.
type Crewmate struct {
	Actor
	Role     Role       `json:"role"`
	Kind     PersonKind `json:"kind"`
	Standing Standing   `json:"standing"`
}

// CredentialKind says where a secret may be presented.
type CredentialKind string

// The kinds of credential.
const (
	CredentialSession CredentialKind = "session"
	CredentialToken   CredentialKind = "token"
	// CredentialLink lets its holder set an account's password, once.
	CredentialLink CredentialKind = "link"
)

// Credential is what is known of a secret that was handed out. The secret itself is kept only as a hash.
type Credential struct {
	ID     string         `json:"id"`
	Kind   CredentialKind `json:"kind"`
	Person string         `json:"person"`
	// Name is a token's purpose, or a session's browser.
	Name string `json:"name"`
	// Address is where a session was begun.
	Address  string    `json:"address,omitempty"`
	Limit    Limit     `json:"limit"`
	Created  time.Time `json:"created"`
	Expires  time.Time `json:"expires"`
	LastUsed time.Time `json:"lastUsed,omitzero"`
	// Suspended tokens came back with a restore, and wait for an operator's review.
	Suspended bool `json:"suspended,omitempty"`
}

// Limit narrows a token to part of what its owner may do. The zero Limit takes nothing away.
type Limit struct {
	// Team is the only team that the token reaches, if set.
	Team     string `json:"team,omitempty"`
	ReadOnly bool   `json:"readOnly,omitempty"`
}

// Within returns what is left of the scope under the limit.
func (s Scope) Within(limit Limit) Scope {
	if limit.Team != "" {
		role := s.Roles[limit.Team]
		if s.Operator {
			role = RoleAdmin
		} else if s.Auditor {
			role = role.With(RoleViewer)
		}
		if s = (Scope{ReadOnly: s.ReadOnly}); role != "" {
			s.Roles = map[string]Role{limit.Team: role}
		}
	}
	if limit.ReadOnly {
		// Without Operator, code that asks only "is this an operator?" refuses it too.
		s.Operator, s.Auditor, s.ReadOnly = false, s.SeesAll(), true
	}
	return s
}
