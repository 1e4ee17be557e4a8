package access

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/watchbill/internal/model/accounts"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/history"
	"example.com/watchbill/store"
)

// auditAccount records a change to an account for operators, and for each team in which it has a role.
// A team's entry has no object, since accounts are closed to teams.
func auditAccount(ctx context.Context, tx *store.Tx, entry history.AuditEntry, person accounts.Person) error {
	forTeams := history.AuditEntry{Actor: entry.Actor, Action: entry.Action, Summary: entry.Summary}
	return errors.Join(tx.Audit(ctx, entry), tx.AuditForTeams(ctx, forTeams, person.Scope.Teams()...))
}

// auditTeamRoles tells each team of the change to the account's role in it, and of no other.
func auditTeamRoles(ctx context.Context, tx *store.Tx, by auth.Actor, before auth.Scope, person accounts.Person) (err error) {
	teams := slices.Concat(before.Teams(), person.Scope.Teams())
	slices.Sort(teams)
	for _, team := range slices.Compact(teams) {
		was, is := before.Roles[team], person.Scope.Roles[team]
		entry := history.AuditEntry{Actor: by, Action: "person.roles", Team: team}
		entry.Detail = map[string]auth.Role{"before": was, "after": is}
		switch {
		case was == is:
			continue
		case was == "":
			entry.Summary = fmt.Sprintf("Added %s to %s as %s", person.Name, team, is.Words())
		case is == "":
			entry.Summary = fmt.Sprintf("Removed %s from %s", person.Name, team)
		default:
			entry.Summary = fmt.Sprintf("Changed %s from %s to %s in %s", person.Name, was.Words(), is.Words(), team)
		}
		err = errors.Join(err, tx.Audit(ctx, entry))
	}
	return err
}
