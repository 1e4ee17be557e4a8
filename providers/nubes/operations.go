package nubes

import (
	"fmt"
	"slices"

	"example.com/watchbill/internal/model/fleet"
)

// operation is how one of Nubes' operations is put to people.
type operation struct {
	name, title, help string
	// planTitle has a %s for the instance's name.
	planTitle   string
	consequence fleet.Consequence
}

// knownOperations are in the order of the menu; others go before the last.
var knownOperations = []operation{
	{
		name:        opCreate,
		title:       "Finish creating",
		help:        "Run the create operation on this record, which holds the name but nothing else.",
		planTitle:   "Create %s",
		consequence: fleet.Info.Says("If Nubes fails to create it, a record that holds the name stays behind."),
	},
	{
		name:        opModify,
		title:       "Change settings",
		help:        "Start from the present settings and change some.",
		planTitle:   "Change %s",
		consequence: fleet.Info.Says("Settings that are not changed are sent again as they are, so that Nubes does not reset them."),
	},
	{
		name:        opSuspend,
		title:       "Suspend",
		help:        "Stop it and keep its data.",
		planTitle:   "Suspend %s",
		consequence: fleet.Danger.Says("It stops, with all that runs on it, until it is resumed. Its data and external addresses are kept."),
	},
	{
		name:        opResume,
		title:       "Resume",
		help:        "Start it again.",
		planTitle:   "Resume %s",
		consequence: fleet.Info.Says("It starts again with the settings that it had."),
	},
	{
		name:      opReconcile,
		title:     "Reconcile",
		help:      "Have Nubes check it against its recorded settings.",
		planTitle: "Reconcile %s",
		consequence: fleet.Warning.Says("Nubes brings the instance and its record into line. " +
			"It does not say what that restarts, and changes made by hand may be undone."),
	},
	{
		name:      opUpdateSecrets,
		title:     "Update secrets",
		help:      "Have Nubes renew the secrets that it keeps for it.",
		planTitle: "Update the secrets of %s",
		consequence: fleet.Warning.Says("Nubes renews the secrets that it keeps for the instance. " +
			"Copies in use, such as a kubeconfig, may stop working."),
	},
	{
		name:        opDelete,
		title:       "Delete",
		help:        "Remove it with its data.",
		planTitle:   "Delete %s",
		consequence: fleet.Danger.Says("The instance and all its data are removed for good. Nubes may keep its name from being used again."),
	},
}

func knownIndex(name string) int {
	return slices.IndexFunc(knownOperations, func(o operation) bool { return o.name == name })
}

func describeOperation(name string) operation {
	if i := knownIndex(name); i >= 0 {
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

// menuRank puts an operation that is not known just before delete.
func menuRank(name string) int {
	if i := knownIndex(name); i >= 0 {
		return 2 * i
	}
	return 2*knownIndex(opDelete) - 1
}
