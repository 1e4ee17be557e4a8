package capi

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/watchbill/internal/fleet"
)

// gate is the little that is remembered of a health check. Its record also depends on its group and
// on its template, which change without it.
type gate struct {
	name, template      string
	mode                fleet.GateMode
	maxUnhealthy, note  string
	limitProblem, found string
	// groups are the keys of those whose machines it selects.
	groups []string
	seen   uint64
}

// update takes in a new state of the check, and keeps what examining its cluster found.
func (g *gate) update(check *healthCheck) {
	limit := check.limit()
	g.name, g.template, g.mode = check.Metadata.Name, check.template().Name, check.mode()
	g.maxUnhealthy, g.note, g.limitProblem = "", "", ""
	if limit.most != nil {
		g.maxUnhealthy = limit.most.String()
	}
	if total := check.Status.Expected; total > 0 && limit.mostOf(total) < max(limit.least, 1) {
		g.limitProblem = fmt.Sprintf("With %s, %s allows no repair at all.", machines(total), limit.setting)
	}
	if g.mode == fleet.External {
		g.note = "Unhealthy machines are handed to " + check.template().Kind + " " + g.template + "."
	} else if limit.least > 1 {
		g.note = fmt.Sprintf("Nothing is repaired until %d machines are unhealthy (%s).", limit.least, limit.setting)
	}
	if id := check.group(); id != (groupID{}) {
		g.groups = []string{id.key()}
	}
}

// group is the group that the check's selector names; the zero groupID if only its machines can tell.
func (h *healthCheck) group() groupID {
	id := groupOf(h.Spec.Selector.MatchLabels)
	// Such a selector can also name a managed group's object, which goes by another name.
	if id.kind != controlPlane && !id.managed {
		return groupID{}
	}
	return id
}

// groupsOf lists the keys of the groups that a check covers, or would once they have machines.
func (w *ward) groupsOf(check *healthCheck) (groups []string) {
	for i := range w.machines {
		if labels := w.machines[i].Metadata.Labels; check.selects(labels) && groupOf(labels) != (groupID{}) {
			groups = append(groups, groupOf(labels).key())
		}
	}
	if named := groupOf(check.Spec.Selector.MatchLabels); len(groups) == 0 && named != (groupID{}) {
		return []string{named.key()}
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

// problemOf says what keeps a check from gating its machines, as far as they show it.
func (w *ward) problemOf(check *healthCheck) string {
	for _, m := range w.checkedBy(check) {
		c := w.caseOf(m)
		if c.gate != check {
			continue
		}
		if _, ill := c.ailment(); ill && c.request == nil && check.cannotRaise() != "" {
			return c.unconfirmed()
		}
		if c.approved() && c.conditions().Get(conditionChecked).Type == "" && !c.Metadata.Deleting() {
			return m.Metadata.Name + " carries an approval (OwnerRemediated=False) although it never failed, so its next failure would be repaired unasked."
		}
	}
	return ""
}

func (r *repairWatch) gateRecords(key string, c *watchedCluster) (records []fleet.Record) {
	namespace, _ := splitKey(key)
	for _, g := range c.gates {
		for _, group := range g.groups {
			record := fleet.Gate{
				Cluster: key, Key: g.name + "/" + group, Group: group, Mode: g.mode, Note: g.note,
				MaxUnhealthy: g.maxUnhealthy, MaxInFlight: c.maxInFlight[group], Problem: cmp.Or(g.found, g.limitProblem),
			}
			kind := parseGroupKey(group).kind
			if kind == controlPlane {
				record.MaxInFlight = "1"
			}
			switch {
			case g.mode == fleet.Gated && r.lacksTemplate(namespace, g.template):
				record.Problem = fmt.Sprintf("The repair template %s/%s is missing, so no request can be raised.", namespace, g.template)
			case g.mode == fleet.Automatic && kind == machinePool:
				record.Note = "Cluster API marks unhealthy machines without asking. Whether the pool then replaces them is up to its provider."
			case g.mode == fleet.Automatic:
				record.Note = cmp.Or(g.note, "Cluster API replaces unhealthy machines without asking.")
			}
			records = append(records, record)
		}
	}
	return records
}
