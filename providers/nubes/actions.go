package nubes

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"example.com/watchbill/internal/model/fleet"
)

const noCreate = "Nubes offers no create operation for this service."

// operation is how one of Nubes' operations is put to people.
type operation struct {
	name, title, help string
	// planTitle has a %s for the instance's name.
	planTitle   string
	consequence fleet.Consequence
}

// knownOperations are in the order of the menu; others go before the last.
var knownOperations = []operation{
	{opCreate, "Finish creating", "Run the create operation on this record, which holds the name but nothing else.", "Create %s",
		fleet.Info.Says("If Nubes fails to create it, a record that holds the name stays behind.")},
	{opModify, "Change settings", "Start from the present settings and change some.", "Change %s",
		fleet.Info.Says("Settings that are not changed are sent again as they are, so that Nubes does not reset them.")},
	{opSuspend, "Suspend", "Stop it and keep its data.", "Suspend %s",
		fleet.Danger.Says("It stops, with all that runs on it, until it is resumed. Its data and external addresses are kept.")},
	{opResume, "Resume", "Start it again.", "Resume %s", fleet.Info.Says("It starts again with the settings that it had.")},
	{opReconcile, "Reconcile", "Have Nubes check it against its recorded settings.", "Reconcile %s",
		fleet.Warning.Says("Nubes brings the instance and its record into line. It does not say what that restarts, and changes made by hand may be undone.")},
	{opUpdateSecrets, "Update secrets", "Have Nubes renew the secrets that it keeps for it.", "Update the secrets of %s",
		fleet.Warning.Says("Nubes renews the secrets that it keeps for the instance. Copies in use, such as a kubeconfig, may stop working.")},
	{opDelete, "Delete", "Remove it with its data.", "Delete %s",
		fleet.Danger.Says("The instance and all its data are removed for good. Nubes may keep its name from being used again.")},
}

func knownAt(name string) int {
	return slices.IndexFunc(knownOperations, func(o operation) bool { return o.name == name })
}

func describeOperation(name string) operation {
	if i := knownAt(name); i >= 0 {
		return knownOperations[i]
	}
	return operation{name: name, title: words(name),
		consequence: fleet.Warning.Says("Nubes runs its %q operation. Watchbill cannot tell what that changes or restarts.", name)}
}

func (o operation) titleFor(instance string) string {
	if o.planTitle == "" {
		return o.title + " on " + instance
	}
	return fmt.Sprintf(o.planTitle, instance)
}

// private is what Actions and Panels get back from the mirror.
type private struct {
	Service    int      `json:"service"`
	Available  []string `json:"available"`
	HasSecrets bool     `json:"hasSecrets,omitempty"`
}

func privateOf(cluster *fleet.Detail) (held private) {
	_ = json.Unmarshal(cluster.Private, &held) // written by this package; without it nothing is on offer
	return held
}

func (p *provider) createAction(service int) string {
	if service == p.services[0] {
		return opCreate
	}
	return fmt.Sprintf("%s-%d", opCreate, service)
}

func (p *provider) Actions(cluster *fleet.Detail) (actions []fleet.Action) {
	if cluster == nil {
		return p.createActions()
	}
	held := privateOf(cluster)
	names := slices.Clone(held.Available)
	for _, op := range p.seen.service(held.Service).Operations {
		if op.Name != opCreate && !slices.Contains(names, op.Name) {
			names = append(names, op.Name)
		}
	}
	rank := func(name string) int {
		if i := knownAt(name); i >= 0 {
			return 2 * i
		}
		return 2*knownAt(opDelete) - 1
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a, b)) })
	for _, name := range names {
		op := describeOperation(name)
		action := fleet.Action{Name: name, Title: op.title, Help: op.help, Destructive: strings.HasPrefix(name, opDelete)}
		if slices.Contains(held.Available, name) {
			action.Primary = name == opModify || name == opResume || name == opCreate
		} else {
			action.Unavailable = notOffered(cluster.Phase)
		}
		actions = append(actions, action)
	}
	return actions
}

func (p *provider) createActions() (actions []fleet.Action) {
	for _, id := range p.services {
		s := p.seen.service(id)
		action := fleet.Action{Name: p.createAction(id), Title: "Create " + s.name(), Help: fmt.Sprintf("Nubes service %d.", id), Primary: true}
		if id == serviceShturval {
			action.Title, action.Help = "Create a Shturval cluster", "Kubernetes in one of the team's Nubes vDCs."
		}
		if _, offered := findOperation(s.Operations, opCreate); !offered && s.Operations != nil {
			action.Unavailable = noCreate
		}
		actions = append(actions, action)
	}
	return actions
}

func notOffered(status string) string {
	return fmt.Sprintf("Nubes does not offer this while the instance is %s.", cmp.Or(strings.ToLower(status), "in this state"))
}
