// Package actions is an adapter's table of what can be done. An adapter lists its actions once and embeds
// the Table, which offers them for the right records and hands each form and each job to its action.
package actions

import (
	"cmp"
	"context"
	"fmt"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/providers"
)

// FormFunc builds a form, as Provider.Form does.
type FormFunc func(ctx context.Context, request providers.Request, f *form.Field) (providers.Draft, error)

// Action is one row of the table. S is what the adapter knows of a target without I/O; see Config.Describe.
type Action[S any] struct {
	// Action is the offer as a menu shows it. The table fills in Group and Member.
	fleet.Action
	Level Level
	// Offer says whether the action is in the target's menu, and may adjust the offer,
	// for example by setting Unavailable. Without it the action is always offered.
	Offer func(subject S, offer *fleet.Action) bool
	// Form must check live state itself, since the menu came from the mirror.
	Form FormFunc
	// Execute carries out the action's plans. Without it, Config.Execute does.
	Execute Executor
}

// Config describes a table.
type Config[S any] struct {
	// Actions are in the order of the menu. Their names are unique, also across levels.
	Actions []Action[S]
	// Describe turns a target into what each Offer needs, typically by decoding Private.
	// It is called once for each target. Without it, Offer gets the zero S.
	Describe func(Target) S
	// Restrict applies the rules that all offers share, after the action's own Offer. It is optional.
	Restrict func(subject S, offer *fleet.Action)
	// Execute serves every action that has no Executor of its own, discovered ones included.
	Execute Executor

	// Discover lists further offers, which only the vendor's metadata can name. It is optional.
	Discover func(cluster *fleet.Detail) []fleet.Action
	// DiscoveredForm gets every request that matches no row. Without it, such a request fails with NotFound.
	DiscoveredForm FormFunc
	// NotFound replaces apperr.ErrNotFound as that error.
	NotFound error
}

// Table implements Actions, Form, Prepare, Send, Find, Follow and Control for the provider that embeds it.
type Table[S any] struct {
	config Config[S]
	byName map[string]*Action[S]
}

// New makes a table. It panics if two actions share a name, which is a bug.
func New[S any](config Config[S]) *Table[S] {
	byName := make(map[string]*Action[S], len(config.Actions))
	for i, action := range config.Actions {
		if byName[action.Name] != nil {
			panic(fmt.Sprintf("two actions are named %q", action.Name))
		}
		byName[action.Name] = &config.Actions[i]
	}
	return &Table[S]{config: config, byName: byName}
}

// Actions lists the offers for a cluster with its groups and members, or for the connection if cluster is nil.
func (t *Table[S]) Actions(cluster *fleet.Detail) []fleet.Action {
	var offers []fleet.Action
	for _, target := range Targets(cluster) {
		offers = t.appendOffers(offers, target)
	}
	if t.config.Discover != nil {
		offers = append(offers, t.config.Discover(cluster)...)
	}
	return offers
}

func (t *Table[S]) appendOffers(offers []fleet.Action, target Target) []fleet.Action {
	var subject S
	if t.config.Describe != nil {
		subject = t.config.Describe(target)
	}
	var offer fleet.Action // Declared once, since it escapes to the heap.
	for i := range t.config.Actions {
		action := &t.config.Actions[i]
		if action.Level != target.Level {
			continue
		}
		offer = action.Action
		offer.Group = target.Group
		offer.Member = target.Member
		if action.Offer != nil && !action.Offer(subject, &offer) {
			continue
		}
		if t.config.Restrict != nil {
			t.config.Restrict(subject, &offer)
		}
		offers = append(offers, offer)
	}
	return offers
}

// Form builds the form of the action that has the request's name and level.
func (t *Table[S]) Form(ctx context.Context, request providers.Request, f *form.Field) (providers.Draft, error) {
	action := t.byName[request.Name]
	if action != nil && action.Level == LevelOf(request) {
		return action.Form(ctx, request, f)
	}
	if t.config.DiscoveredForm != nil {
		return t.config.DiscoveredForm(ctx, request, f)
	}
	return providers.Draft{}, cmp.Or[error](t.config.NotFound, apperr.ErrNotFound)
}
