package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/platform/disk"
	"example.com/watchbill/internal/service/access"
)

const handoutFile = "demo.json"

// Handout is the content of demo.json.
type Handout struct {
	URL    string            `json:"url"`
	Tokens map[string]string `json:"tokens"`
}

// Cast is the demo's accounts, by login.
type Cast map[string]auth.Caller

func inTeam(team int, role auth.Role) auth.Scope {
	return auth.Scope{Roles: map[string]auth.Role{Teams[team]: role}}
}

var parts = []struct {
	login, name string
	scope       auth.Scope
}{
	{"member", "Payments member", inTeam(0, auth.RoleMember)},
	{"admin", "Payments admin", inTeam(0, auth.RoleAdmin)},
	{"operator", "Operator", auth.Scope{Operator: true}},
	{"viewer", "Payments viewer", inTeam(0, auth.RoleViewer)},
	{"outsider", "Search admin", inTeam(1, auth.RoleAdmin)},
	{"deputy", "Payments deputy", inTeam(0, auth.RoleAdmin)},
	{"oncall", "On-call", auth.Scope{Roles: map[string]auth.Role{Teams[0]: auth.RoleOnCall, Teams[2]: auth.RoleOnCall}}},
	{"auditor", "Auditor", auth.Scope{Auditor: true}},
}

// Recall takes back an earlier start's handout, so that the file's presence means that the demo is ready.
func Recall(dir string) (former Handout, err error) {
	path := filepath.Join(dir, handoutFile)
	file, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return former, nil
	}
	if err != nil {
		return former, err
	}
	if json.Unmarshal(file, &former) != nil || len(former.Tokens) == 0 {
		return former, fmt.Errorf("%s is not the demo's own; move it, or give --data another folder", path)
	}
	return former, os.Remove(path)
}

// Enlist makes the accounts and a token for each, keeping the former tokens that still work.
func Enlist(ctx context.Context, accounts *access.Service, former Handout) (Cast, Handout, error) {
	cast, handout := Cast{}, Handout{Tokens: map[string]string{}}
	for _, part := range parts {
		caller, err := accounts.EnsureDemoAccount(ctx, part.login, part.name, part.scope)
		if err != nil {
			return nil, handout, err
		}
		cast[part.login] = caller
		if handout.Tokens[part.login], err = accounts.EnsureDemoToken(ctx, caller.Actor, former.Tokens[part.login]); err != nil {
			return nil, handout, err
		}
	}
	return cast, handout, nil
}

// Write puts demo.json in place, whole.
func (h Handout) Write(dir string) error {
	file, err := json.MarshalIndent(h, "", "  ")
	if err != nil {
		return err
	}
	return disk.Write(filepath.Join(dir, handoutFile), append(file, '\n'))
}
