package export

import (
	"context"
	"strings"

	"example.com/watchbill/internal/model/accounts"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
)

var accountColumns = []column[accounts.Account]{
	{"name", func(a accounts.Account) string { return a.Name }},
	{"login", func(a accounts.Account) string { return a.Login }},
	{"roles", func(a accounts.Account) string { return strings.Join(a.Scope.RoleNames(), "; ") }},
	{"standing", func(a accounts.Account) string { return string(a.Status) }},
	{"signed in", func(a accounts.Account) string { return timeCell(a.SignedIn) }},
}

// People exports the accounts.
func (f Files) People(ctx context.Context, caller auth.Caller, filter filters.People) (File, error) {
	everyone, err := f.Access.People(ctx, caller.Scope)
	return csvFile("people", accountColumns, inMemory(filter.All(everyone), err))
}
