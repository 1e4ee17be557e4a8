package filters

import (
	"slices"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/repairs"
)

// Repairs narrows the repairs. Empty parts leave it alone.
type Repairs struct {
	Team     string `query:"team" doc:"A team's name, or - for none."`
	Cluster  string `query:"cluster" doc:"A cluster's id."`
	Provider string `query:"provider" doc:"A provider's name, such as capi."`
	State    string `query:"state" doc:"A state, or open, attention, aside or ended. Open ones come in queue order, others newest first."`
	Incident string `query:"incident" doc:"An incident's id."`
	// Lone leaves out those that an incident holds.
	Lone bool
	lists.Paging
}

// Clean accepts the filter however it was typed, or says what is wrong with it.
func (f Repairs) Clean() (Repairs, error) {
	normalize(&f)
	words := []string{AnyOpen, NeedingAttention, repairs.SetAside, repairs.AnyEnded}
	if f.State != "" && !slices.Contains(words, f.State) && !slices.Contains(repairs.States, ops.State(f.State)) {
		return f, apperr.Invalidf("/state", "The state must be one of %v or of %v.", words, repairs.States)
	}
	return f, nil
}
