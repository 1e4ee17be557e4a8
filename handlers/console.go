package handlers

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/service/change"
	"example.com/watchbill/internal/service/mirror"
	"example.com/watchbill/store"
	"example.com/watchbill/views"
)

// console holds the use cases behind the fleet's pages.
type console struct {
	store  *store.Store
	mirror *mirror.Mirror
	change *change.Service
}

// Console is the pages for seeing and changing the fleet.
func Console(s *store.Store, m *mirror.Mirror, c *change.Service) []Feature {
	uses := console{s, m, c}
	return []Feature{
		overviewPage{uses}, clusterList{uses}, clusterPage{uses}, panelPage{uses}, connectionPages{uses}, formPage{uses},
		planPage{uses}, operationList{uses}, operationPage{uses}, searchPage{uses}, savedViews{s},
	}
}

// ClusterExtension is a feature that adds a section to a cluster's page. The section may hold
// views.Live elements, which are drawn again on every event that names the cluster.
type ClusterExtension interface {
	ClusterSection(ctx context.Context, r Request, cluster *fleet.Detail) (templ.Component, error)
}

// OperationExtension is a feature that adds a section to an operation's page. Its views.Live
// elements are drawn again on every event with the operation's id.
type OperationExtension interface {
	OperationSection(ctx context.Context, r Request, op ops.Operation) (templ.Component, error)
}

// PlanExtension is a feature that adds controls to the form that submits a plan, and reads them.
type PlanExtension interface {
	PlanSection(ctx context.Context, plan ops.Plan, entry views.Entry) (templ.Component, error)
	ReadSubmission(inputs url.Values, submission *change.Submission) error
}

// sectionsOf gathers what the features that are an E add to a page. Each may return nil.
func sectionsOf[E any](ctx context.Context, section func(E) (templ.Component, error)) (sections []templ.Component, err error) {
	for _, extension := range featuresOf[E](siteOf(ctx)) {
		component, err := section(extension)
		if err != nil {
			return nil, err
		}
		if component != nil {
			sections = append(sections, component)
		}
	}
	return sections, nil
}

func (h console) fleetOf(ctx context.Context, scope auth.Scope) (views.Fleet, error) {
	sources, err := h.mirror.Connections(ctx, scope)
	return views.Fleet{Scope: scope, Sources: sources, Teams: h.mirror.Teams(scope)}, err
}

func (r Request) list() views.List { return views.List{Address: r.Address, Query: r.Query} }

// holdsWords reports whether every word of the search is part of one of the texts, in any letter case.
func holdsWords(search string, texts ...string) bool {
	text := strings.ToLower(strings.Join(texts, " "))
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(search)), func(word string) bool { return !strings.Contains(text, word) })
}
