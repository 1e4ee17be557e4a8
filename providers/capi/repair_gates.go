package capi

import (
	"cmp"
	"fmt"
	"slices"
	"unique"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers/kube"
)

// gate is the little that is remembered of a health check. Its record also depends on its group and
// on its template, which change without it.
type gate struct {
	name string
	// terms are alike for most checks of a fleet, which therefore share them.
	terms unique.Handle[gateTerms]
	// groups are the keys of those whose machines it selects, and found is the problem that these showed.
	groups []string
	found  string
	seen   uint64
	// generation and machines are as they were when it was last seen.
	generation, machines int32
}

type gateTerms struct {
	mode                                       fleet.GateMode
	template, maxUnhealthy, note, limitProblem string
}

// update takes in a new state of the check, and keeps what examining its cluster found.
// It reports whether only another examination can tell which groups the check now covers.
func (g *gate) update(check *healthCheck) (unsure bool) {
	generation, count := int32(check.Metadata.Generation), int32(check.Status.Expected)
	moved := g.name == "" || g.generation != generation || g.machines != count
	g.name, g.terms, g.generation, g.machines = check.Metadata.Name, unique.Make(check.terms()), generation, count
	if id := check.group(); id != (groupID{}) {
		g.groups = []string{id.key()}
		return false
	}
	return moved
}

func (h *healthCheck) terms() gateTerms {
	terms, limit := gateTerms{mode: h.mode(), template: h.template().Name}, h.limit()
	if limit.most != nil {
		terms.maxUnhealthy = limit.most.String()
	}
	if total := h.Status.Expected; total > 0 && limit.mostOf(total) < max(limit.least, 1) {
		terms.limitProblem = fmt.Sprintf("With %s, %s allows no repair at all.", machines(total), limit.setting)
	}
	if terms.mode == fleet.External {
		terms.note = "Unhealthy machines are handed to " + h.template().Kind + " " + terms.template + "."
	} else if limit.least > 1 {
		terms.note = fmt.Sprintf("Nothing is repaired until %d machines are unhealthy (%s).", limit.least, limit.setting)
	}
	return terms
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
	namespace, _ := kube.SplitKey(key)
	for _, g := range c.gates {
		terms := g.terms.Value()
		for _, group := range g.groups {
			record := fleet.Gate{
				Cluster: key, Key: g.name + "/" + group, Group: group, Mode: terms.mode, Note: terms.note,
				MaxUnhealthy: terms.maxUnhealthy, Problem: cmp.Or(g.found, terms.limitProblem),
			}
			if i := slices.IndexFunc(c.maxInFlight, func(l groupLimit) bool { return l.group == group }); i >= 0 {
				record.MaxInFlight = c.maxInFlight[i].limit
			}
			kind := parseGroupKey(group).kind
			if kind == controlPlane {
				record.MaxInFlight = "1"
			}
			switch {
			case terms.mode == fleet.Gated && r.lacksTemplate(namespace, terms.template):
				record.Problem = fmt.Sprintf("The repair template %s/%s is missing, so no request can be raised.", namespace, terms.template)
			case terms.mode == fleet.Automatic && kind == machinePool:
				record.Note = "Cluster API marks unhealthy machines without asking. Whether the pool then replaces them is up to its provider."
			case terms.mode == fleet.Automatic:
				record.Note = cmp.Or(terms.note, "Cluster API replaces unhealthy machines without asking.")
			}
			records = append(records, record)
		}
	}
	return records
}
