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

const infoFile = "demo.json"

// Info is the content of demo.json.
type Info struct {
	URL    string            `json:"url"`
	Tokens map[string]string `json:"tokens"`
}

// Accounts is the demo's accounts, by login.
type Accounts map[string]auth.Caller

func inTeam(team int, role auth.Role) auth.Scope {
	return auth.Scope{Roles: map[string]auth.Role{Teams[team]: role}}
}

var logins = []struct {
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

// TakeInfo takes back an earlier start's demo.json, so that the file's presence means that the demo is ready.
func TakeInfo(dir string) (former Info, err error) {
	path := filepath.Join(dir, infoFile)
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

// CreateAccounts makes the accounts and a token for each, keeping the former tokens that still work.
func CreateAccounts(ctx context.Context, accounts *access.Service, former Info) (Accounts, Info, error) {
	callers, info := Accounts{}, Info{Tokens: map[string]string{}}
	for _, account := range logins {
		caller, err := accounts.EnsureDemoAccount(ctx, account.login, account.name, account.scope)
		if err != nil {
			return nil, info, err
		}
		callers[account.login] = caller
		if info.Tokens[account.login], err = accounts.EnsureDemoToken(ctx, caller.Actor, former.Tokens[account.login]); err != nil {
			return nil, info, err
		}
	}
	return callers, info, nil
}

// Write puts demo.json in place, whole.
func (h Info) Write(dir string) error {
	file, err := json.MarshalIndent(h, "", "  ")
	if err != nil {
		return err
	}
	return disk.Write(filepath.Join(dir, infoFile), append(file, '\n'))
}
