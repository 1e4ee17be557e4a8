package faults

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
)

// renameMark comes between a team's or connection's first name and the number of its rename.
const renameMark = "-renamed"

func originalName(name string) string {
	original, _, _ := strings.Cut(name, renameMark)
	return original
}

// renameSometimes edits the config while Watchbill is down: of every seven restarts, one renames a team and one a connection.
func (r *run) renameSometimes(kills int) {
	next := func(name string) string { return fmt.Sprint(originalName(name), renameMark, kills) }
	config := &r.app.config
	switch kills % 7 {
	case 3:
		team := &config.Teams[r.choice.below(len(config.Teams))]
		team.Name, team.RenamedFrom = next(team.Name), team.Name
		r.count("team renamed")
	case 6:
		connection := &config.Connections[r.choice.below(len(config.Connections))]
		connection.Name, connection.RenamedFrom = next(connection.Name), connection.Name
		for _, team := range config.Teams {
			repoint(team.Owns, connection.RenamedFrom, connection.Name)
			repoint(team.Creates, connection.RenamedFrom, connection.Name)
		}
		r.count("connection renamed")
	default:
		return
	}
	r.app.writeConfig()
}

func repoint(rules []fleet.Rule, from, to string) {
	for i := range rules {
		if rules[i].Connection == from {
			rules[i].Connection = to
		}
	}
}

// lostByRename are reasons for ending that a run never gives, as it takes away no connection, cluster or right.
var lostByRename = regexp.MustCompile(`no longer in the config|moved to another team|target is gone|no longer has the right`)

// checkNames checks that renames have neither ended an operation nor left it under a former name.
func (r *run) checkNames(op ops.Operation) {
	isCurrent := op.Team == "" || slices.ContainsFunc(r.app.config.Teams, func(team fleet.Team) bool { return team.Name == op.Team })
	if !isCurrent || lostByRename.MatchString(op.Progress.Message) {
		r.find(nothingMissing, "%s, of the team %q, did not survive a rename", describe(op), op.Team)
	}
}
