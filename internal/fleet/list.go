package fleet

import (
	"slices"
	"strings"
)

// The sizes of a page, and the longest search.
const (
	PageSize    = 50
	MaxPageSize = 500
	MaxSearch   = 200
)

// Paging says which page of a list is wanted.
type Paging struct {
	Cursor string
	Limit  int
	// Uncounted says that the page's Total will not be looked at.
	Uncounted bool
}

// Size is the number of items to return.
func (p Paging) Size() int {
	if p.Limit <= 0 {
		return PageSize
	}
	return min(p.Limit, MaxPageSize)
}

// Page is one page of a list. Next and Previous are cursors; each is empty at its end of the list.
type Page[T any] struct {
	Items []T `json:"items"`
	Total int `json:"total"`
	// TotalIsFloor means that counting stopped at Total, and there are more.
	TotalIsFloor bool   `json:"totalIsFloor,omitempty"`
	Next         string `json:"next"`
	Previous     string `json:"previous,omitempty"`
}

// Words with a meaning of their own in a filter.
const (
	// Unowned is the team of what belongs to no team.
	Unowned = "-"
	// NeedingAttention is a health or a state: any that someone should look at.
	NeedingAttention = "attention"
	// AnyOpen is the state of any operation that has yet to end.
	AnyOpen = "open"
)

// ClusterSorts lists the orders of the cluster list; "-" in front turns one round.
// "unhealthy" puts the oldest trouble first.
var ClusterSorts = []string{"name", "created", "version", "health", "unhealthy", "team"}

// ClusterFilter narrows the cluster list. Empty parts leave it alone.
type ClusterFilter struct {
	// Search holds words that must all be part of the name, kind or place.
	Search                             string
	Team, Provider, Connection, Health string
	// Version matches whole numbers from the start: 1.3 finds 1.3.7, not 1.31.0.
	Version string
	Sort    string
	Paging
}

// Clean accepts the filter however it was typed, or says what is wrong with it.
func (f ClusterFilter) Clean() (ClusterFilter, error) {
	lower(&f.Team, &f.Provider, &f.Connection, &f.Health, &f.Version, &f.Sort)
	if f.Sort == "" {
		f.Sort = ClusterSorts[0]
	}
	if !slices.Contains(ClusterSorts, strings.TrimPrefix(f.Sort, "-")) {
		return f, Invalidf("/sort", "Sort by one of %s, with - in front for the reverse.", strings.Join(ClusterSorts, ", "))
	}
	if f.Health != "" && f.Healths() == nil {
		return f, Invalidf("/health", "The health must be %s or one of %v.", NeedingAttention, Healths)
	}
	err := cleanSearch(&f.Search)
	return f, err
}

// Healths lists those that the filter lets through; nil if it does not filter by health.
func (f ClusterFilter) Healths() (healths []Health) {
	for _, health := range Healths {
		if f.Health == string(health) || f.Health == NeedingAttention && health.NeedsAttention() {
			healths = append(healths, health)
		}
	}
	return healths
}

// Facets are those that decide which clusters the filter lets through, and in what order.
func (f ClusterFilter) Facets() Facets {
	lower(&f.Sort)
	facets, sort := FacetIdentity, strings.TrimPrefix(f.Sort, "-")
	if f.Health != "" || sort == "health" || sort == "unhealthy" {
		facets |= FacetHealth
	}
	if f.Version != "" || sort == "version" {
		facets |= FacetVersion
	}
	return facets
}

// OperationFilter narrows the history. Empty parts leave it alone.
type OperationFilter struct {
	// Search holds the starts of words of the title, cluster name, requester or note.
	Search                         string
	Team, Provider, Cluster, State string
	Paging
}

// Clean accepts the filter however it was typed, or says what is wrong with it.
func (f OperationFilter) Clean() (OperationFilter, error) {
	lower(&f.Team, &f.Provider, &f.Cluster, &f.State)
	if !slices.Contains(States, State(f.State)) && !slices.Contains([]string{"", AnyOpen, NeedingAttention}, f.State) {
		return f, Invalidf("/state", "The state must be %s, %s or one of %v.", AnyOpen, NeedingAttention, States)
	}
	err := cleanSearch(&f.Search)
	return f, err
}

func lower(values ...*string) {
	for _, value := range values {
		*value = strings.ToLower(strings.TrimSpace(*value))
	}
}

func cleanSearch(search *string) error {
	if *search = strings.TrimSpace(*search); len([]rune(*search)) > MaxSearch {
		return Invalidf("/q", "Search for at most %d characters.", MaxSearch)
	}
	return nil
}

// Tally is the number of clusters that share a team, connection and health.
type Tally struct {
	Team, Connection, Provider string
	Health                     Health
	Count                      int
}
