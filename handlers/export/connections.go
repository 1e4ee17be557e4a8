package export

import (
	"context"
	"strconv"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/fleet"
)

var connectionColumns = []column[fleet.Connection]{
	{"name", func(c fleet.Connection) string { return c.Name }},
	{"provider", func(c fleet.Connection) string { return c.Provider }},
	{"state", func(c fleet.Connection) string { return string(c.State) }},
	{"heard", func(c fleet.Connection) string { return timeCell(c.LastSync) }},
	{"clusters", func(c fleet.Connection) string { return strconv.Itoa(c.Clusters) }},
	{"last_error", func(c fleet.Connection) string { return c.LastError }},
}

// Connections exports the connections, which have no filters.
func (f Files) Connections(ctx context.Context, caller auth.Caller, _ struct{}) (File, error) {
	return csvFile("connections", connectionColumns, inMemory(f.Mirror.Connections(ctx, caller.Scope)))
}
