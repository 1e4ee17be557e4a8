package nubes

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
)

const (
	controlPlaneKey = "control-plane"
	workersKey      = "workers"
)

// nodeGroup is a Shturval cluster's control plane or one of its sets of workers.
type nodeGroup struct {
	key, name   string
	policy      string
	disk, count int
	autoscaled  bool
	least, most int
}

// nodeGroups reads the groups from parameters in either schema.
func nodeGroups(params map[string]any) (groups []nodeGroup) {
	add := func(key, name string, values map[string]any, prefix string) {
		read := func(code string) scalar {
			if prefix != "" {
				code = prefix + strings.ToUpper(code[:1]) + code[1:]
			}
			return scalar(jsonText(values[code]))
		}
		g := nodeGroup{
			key:        key,
			name:       name,
			policy:     read("sizingPolicy").text(),
			disk:       read("sizingDisk").integer(),
			count:      read("count").integer(),
			autoscaled: read("autoscale").isTrue(),
		}
		g.least, g.most = g.count, g.count
		if g.autoscaled {
			g.least = read("autoscaleMin").integer()
			g.most = read("autoscaleMax").integer()
		}
		if read("count").isSet() || g.autoscaled {
			groups = append(groups, g)
		}
	}
	if values, nested := unpack(params["controlPlaneConfiguration"]).(map[string]any); nested {
		add(controlPlaneKey, "Control plane", values, "")
	} else {
		add(controlPlaneKey, "Control plane", params, "controlPlane")
	}
	rows, nested := unpack(params["workerConfiguration"]).([]any)
	if !nested {
		add(workersKey, "Workers", params, "workers")
	}
	for _, row := range rows {
		values, _ := row.(map[string]any)
		name := jsonText(values["groupName"])
		add(workersKey+"/"+name, name, values, "")
	}
	return groups
}

func (g nodeGroup) size() string {
	if g.least != g.most {
		return fmt.Sprintf("%d to %d nodes", g.least, g.most)
	}
	return nodes(g.most)
}

func (g nodeGroup) String() string {
	switch g.key {
	case controlPlaneKey:
		return "the control plane"
	case workersKey:
		return "the workers"
	}
	return fmt.Sprintf("the group “%s”", g.name)
}

func nodes(n int) string { return english.Count(n, "node") }

// usageOf counts an autoscaled group at its most.
func usageOf(groups []nodeGroup) (usage fleet.Usage) {
	for _, g := range groups {
		usage.Nodes += g.most
		usage.StorageGiB += float64(g.most) * float64(g.disk)
	}
	return usage
}

// planShturval says what happens to the nodes, and whether the cluster only grows.
func (pl *planner) planShturval(ctx context.Context, plan *ops.Proposal, values map[string]any) error {
	state := map[string]any{}
	if pl.target != nil {
		maps.Copy(state, pl.target.State.Params)
	}
	before := nodeGroups(state)
	wasVersion := settingText(state, "appVersion")
	var after []nodeGroup
	switch pl.op.Name {
	case opCreate, opModify:
		maps.Copy(state, values)
		after = nodeGroups(state)
	case opDelete:
	default:
		return nil
	}
	was, will := usageOf(before), usageOf(after)
	plan.Adds.Nodes = will.Nodes - was.Nodes
	plan.Adds.StorageGiB = will.StorageGiB - was.StorageGiB
	if pl.op.Name == opDelete {
		return nil
	}

	plan.Harmless = len(after) > 0
	var created, smallDisks []string
	for _, g := range after {
		var old *nodeGroup
		if i := slices.IndexFunc(before, func(other nodeGroup) bool { return other.key == g.key }); i >= 0 {
			old = new(before[i])
			before = slices.Delete(before, i, i+1)
			plan.Harmless = plan.Harmless && g.most >= old.most && g.least >= old.least
		}
		if old == nil {
			created = append(created, fmt.Sprintf("%s (%s of size %s)", g, g.size(), g.policy))
		}
		if g.disk < advisedDisk && (old == nil || g.disk != old.disk) {
			smallDisks = append(smallDisks, fmt.Sprintf("%s (%d GB)", g, g.disk))
		}
		plan.Consequences = append(plan.Consequences, g.consequences(old)...)
	}
	if created != nil {
		addConsequence(plan, fleet.Info, "Creates %s.", strings.Join(created, " and "))
	}
	if smallDisks != nil {
		addConsequence(plan, fleet.Warning, "The disks of %s are smaller than the %d GB that Nubes advises.",
			strings.Join(smallDisks, " and "), advisedDisk)
	}
	for _, g := range before {
		plan.Harmless = false
		addConsequence(plan, fleet.Danger, "Removes %s with its %s. %s", g, g.size(), namedDisks)
	}
	if version := settingText(values, "appVersion"); wasVersion != "" && version != "" && version != wasVersion {
		plan.Consequences = append(plan.Consequences, versionConsequence(wasVersion, version))
	}
	if pl.op.Name == opCreate {
		addConsequence(plan, fleet.Info, "It takes tens of minutes, and needs 2 free external IP addresses, which Watchbill cannot check.")
		return pl.checkEdge(ctx)
	}
	return nil
}

const namedDisks = "Nubes does not remove a node whose pods hold named-disk volumes, so move those first."

// consequences compares a group with what it was; old is nil for a new one.
func (g nodeGroup) consequences(old *nodeGroup) (said []fleet.Consequence) {
	add := func(severity fleet.Severity, format string, args ...any) {
		said = append(said, severity.Says(format, args...))
	}
	switch {
	case old == nil, g.least == old.least && g.most == old.most:
	case g.autoscaled || old.autoscaled:
		add(fleet.Warning, "Runs %s with %s in place of %s.", g, g.size(), old.size())
	case g.count > old.count:
		add(fleet.Info, "Adds %s to %s, making %d.", nodes(g.count-old.count), g, g.count)
	default:
		add(fleet.Warning, "Removes %s from %s, leaving %d. %s", nodes(old.count-g.count), g, g.count, namedDisks)
	}
	if old != nil && g.disk < old.disk {
		add(fleet.Danger, "Asks for smaller disks in %s: %d GB in place of %d GB. Nubes may refuse, or replace the nodes.", g, g.disk, old.disk)
	} else if old != nil && (g.disk != old.disk || g.policy != old.policy) {
		add(fleet.Warning, "Resizes the %s of %s. Nubes does not say whether it restarts or replaces them.", old.size(), g)
	}
	if g.key == controlPlaneKey && g.count%2 == 0 && (old == nil || g.count != old.count) {
		add(fleet.Warning, "A control plane of %d nodes survives no more failures than one of %d.", g.count, g.count-1)
	}
	return said
}

func versionConsequence(from, to string) fleet.Consequence {
	numerically := func(a, b string) int { return cmp.Compare(scalar(a).integer(), scalar(b).integer()) }
	if slices.CompareFunc(strings.Split(to, "."), strings.Split(from, "."), numerically) < 0 {
		return fleet.Danger.Says("Takes Shturval back from %s to %s. Nubes does not say that a downgrade is safe.", from, to)
	}
	return fleet.Warning.Says("Upgrades Shturval from %s to %s. Expect every node to be restarted or replaced.", from, to)
}

// checkEdge refuses a gateway that would fail the create, by what it reports of itself.
func (pl *planner) checkEdge(ctx context.Context) error {
	chosen, vdc := fieldNamed(pl.form, "nsxtUid"), fieldNamed(pl.form, "vdcUid")
	if !chosen.IsSet() {
		return nil
	}
	edge, err := pl.api.instance(ctx, chosen.Text())
	params := edge.State.Params
	home := settingText(params, "vdcUid")
	services := scalar(settingText(params, "virtualServicesCount"))
	switch {
	case home != "" && vdc.IsSet() && home != vdc.Text() && settingText(params, "vdcGroupUid") == "":
		chosen.Fail("This gateway is in another vDC.")
	case settingText(params, "needEnableAVI") == "false":
		chosen.Fail("This gateway's load balancer is off, and Shturval needs it.")
	case services.isSet() && services.integer() < minVirtualServices:
		chosen.Fail("Shturval needs %d virtual services, and this gateway has %d.", minVirtualServices, services.integer())
	}
	return err
}
