package ops

import (
	"example.com/watchbill/internal/model/display"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
)

// Form is an action's fields, filled with a caller's values.
type Form struct {
	Action     fleet.Action
	Connection string
	Team       string
	// Cluster is nil for a connection's own action.
	Cluster *fleet.Cluster
	// Root is the outermost group. It is validated; a page shows the errors only once a plan has been asked for.
	Root    *form.Field
	Notes   []fleet.Consequence
	Preview []display.Block
}
