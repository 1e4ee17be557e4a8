package capi

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"example.com/watchbill/internal/model/display"
	"example.com/watchbill/internal/model/fleet"
)

// mostMachinesShown bounds a group's part of a tree. Those in trouble come first.
const mostMachinesShown = 30

func worstFirst(a, b display.TreeItem) int {
	return cmp.Compare(slices.Index(fleet.Healths, a.Health), slices.Index(fleet.Healths, b.Health))
}

// deepest is the condition furthest down that explains a machine's state, with the server's own words.
func deepest(m *machine) display.TreeItem {
	status := machineStatus(m)
	node := display.TreeItem{Title: m.Metadata.Name, Health: status.Health, Message: status.Summary, Since: status.Since}
	if status.Health == fleet.Healthy {
		node.Message = m.Spec.Version
		if m.conditions().Get("UpToDate").False() {
			node.Message += " (awaits replacement)"
		}
	}
	if status.Health == fleet.Healthy || status.Health == fleet.Failed || m.Metadata.Deleting() {
		return node
	}
	for _, name := range machineCauses {
		if c, said := inWords(m.conditions().Get(name)); said && c.Health != fleet.Healthy {
			node.Message = sentence(c.Title, c.Message)
			break
		}
	}
	return node
}

func machineNodes(members []*machine) []display.TreeItem {
	nodes := make([]display.TreeItem, len(members))
	for i, m := range members {
		nodes[i] = deepest(m)
	}
	slices.SortStableFunc(nodes, worstFirst)
	if len(nodes) > mostMachinesShown {
		rest := nodes[mostMachinesShown:]
		return append(nodes[:mostMachinesShown:mostMachinesShown], display.TreeItem{Title: fmt.Sprintf("and %d more", len(rest)), Health: rest[0].Health})
	}
	return nodes
}

// blockerAmong names the machine that has been holding things up the longest.
func blockerAmong(members []*machine) string {
	var blocker display.TreeItem
	for _, m := range members {
		if node := deepest(m); node.Health != fleet.Healthy && (blocker.Title == "" || node.Since.Before(blocker.Since)) {
			blocker = node
		}
	}
	if blocker.Title == "" {
		return ""
	}
	if waited := time.Since(blocker.Since); !blocker.Since.IsZero() && waited >= time.Minute {
		blocker.Title += fmt.Sprintf(" (for %d min)", int(waited.Minutes()))
	}
	return blocker.Title + ": " + blocker.Message
}

func (s *snapshot) allMachines() []*machine {
	all := make([]*machine, len(s.machines))
	for i := range s.machines {
		all[i] = &s.machines[i]
	}
	return all
}

// tree is the cluster's groups with their machines, the worst first.
func (s *snapshot) tree() (nodes []display.TreeItem) {
	records := []fleet.Group{controlPlaneRecord(s.cluster)}
	for i := range s.groups {
		records = append(records, groupRecord(&s.groups[i]))
	}
	members := map[string][]*machine{}
	for _, m := range s.allMachines() {
		key := groupOf(m.Metadata.Labels).key()
		if !slices.ContainsFunc(records, func(g fleet.Group) bool { return g.Key == key }) {
			key = ""
		}
		members[key] = append(members[key], m)
	}
	for _, g := range records {
		message := cmp.Or(g.Summary, fmt.Sprintf("%d of %d ready.", g.Ready, g.Desired))
		nodes = append(nodes, display.TreeItem{Title: g.Name, Health: g.Health, Message: message, Since: g.Since, Children: machineNodes(members[g.Key])})
	}
	if loose := machineNodes(members[""]); len(loose) > 0 {
		nodes = append(nodes, display.TreeItem{Title: "machines outside any group", Health: loose[0].Health, Children: loose})
	}
	slices.SortStableFunc(nodes, worstFirst)
	return nodes
}
