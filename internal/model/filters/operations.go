package filters

import (
	"slices"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/ops"
)

// Operations narrows the history. Empty parts leave it alone.
type Operations struct {
	// Search holds the starts of words of the title, cluster name, requester or note.
	Search                         string
	Team, Provider, Cluster, State string
	lists.Paging
}

// Clean accepts the filter however it was typed, or says what is wrong with it.
func (f Operations) Clean() (Operations, error) {
	lower(&f.Team, &f.Provider, &f.Cluster, &f.State)
	if !slices.Contains(ops.States, ops.State(f.State)) && !slices.Contains([]string{"", AnyOpen, NeedingAttention}, f.State) {
		return f, apperr.Invalidf("/state", "The state must be %s, %s or one of %v.", AnyOpen, NeedingAttention, ops.States)
	}
	err := cleanSearch(&f.Search)
	return f, err
}
