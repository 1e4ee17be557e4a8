package capi

import (
	"maps"
	"slices"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers/jsondoc"
)

// keepHealthChecks copies the class's health check into a group that sets part of
// one for the first time, since Cluster API would otherwise discard the rest of it.
func (e *editor) keepHealthChecks(after document) (notes []fleet.Consequence) {
	was, key := topologyGroups(e.Before), healthCheckKey(e.version())
	for _, group := range topologyGroups(after) {
		old, _ := findGroup(was, group.groupID)
		inherited, _ := e.class.defaultsFor(group)[key].(document)
		if inherited == nil || overridesHealthCheck(e.version(), old) || !overridesHealthCheck(e.version(), group) {
			continue
		}
		own, _ := group.fields[key].(document)
		if whole := overlay(jsondoc.Clone(inherited), own); !jsondoc.Equal(whole, own) {
			group.fields[key] = whole
			notes = append(notes, info("The rest of the class's health check is copied to %s, since Cluster API would otherwise drop it. Later changes to the class's check no longer reach it.", group.title()))
		}
	}
	return notes
}

func overlay(base, top document) document {
	for _, key := range slices.Sorted(maps.Keys(top)) {
		below, isObject := base[key].(document)
		if above, ok := top[key].(document); ok && isObject {
			base[key] = overlay(below, above)
		} else {
			base[key] = top[key]
		}
	}
	return base
}

// repairChanges names each group whose unhealthy machines will be treated differently. Only the loss of a gate is a Danger.
func (e *editor) repairChanges(after document) (changes []fleet.Consequence) {
	was := topologyGroups(e.Before)
	for _, group := range topologyGroups(after) {
		old, existed := findGroup(was, group.groupID)
		before, now := e.classBefore().repairModeOf(e.version(), old), e.class.repairModeOf(e.version(), group)
		switch {
		case !existed || before == now:
		case before.template != "" && !now.checked:
			changes = append(changes, danger("Removes the repair approval gate of %s: its machines are no longer checked or repaired at all.", group.title()))
		case before.template != "" && now.template == "":
			changes = append(changes, danger("Removes the repair approval gate of %s: unhealthy machines are then replaced without asking.", group.title()))
		case before.template != "":
			changes = append(changes, danger("Removes the repair approval gate of %s: repairs go to a %s in place of a %s.", group.title(), now.template, before.template))
		case !now.checked:
			changes = append(changes, warning("The machines of %s are no longer checked or repaired.", group.title()))
		case now.template == "":
			changes = append(changes, warning("Unhealthy machines of %s are then replaced without asking.", group.title()))
		default:
			changes = append(changes, info("Repairs of %s then go through a %s.", group.title(), now.template))
		}
	}
	return changes
}
