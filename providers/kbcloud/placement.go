package kbcloud

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/watchbill/internal/model/display"
	"example.com/watchbill/internal/model/fleet"
)

// undecided stands for the zone of a replica that the scheduler has yet to place.
const undecided = ""

// replicaCount is some replicas of one shard of one template in one zone.
type replicaCount struct {
	component, template, zone string
	shard, count              int
	pinned, failed            bool
}

// replicaCounts says where the replicas run or will run, as far as that can be known. Running instances stay where they
// are; of a template that shrinks, it is not known which go.
func (s *state) replicaCounts() (replicaCounts []replicaCount) {
	for _, c := range s.Components {
		shards := s.shards(c)
		for shard := range c.shardCount() {
			for _, t := range c.groups() {
				at := replicaCount{component: c.Type, template: t.Name, shard: shard, zone: cmp.Or(t.Zone, c.Zone), pinned: t.Zone != ""}
				var staying []instance
				if shard < len(shards) && len(shards) <= c.shardCount() {
					staying = filter(shards[shard], func(in instance) bool { return (in.Template == t.Name || t.Name == "") && in.Zone != "" })
				}
				if at.zone == undecided && len(s.Zones) == 1 {
					at.zone = s.Zones[0]
				}
				if len(staying) > t.Replicas {
					staying = nil
				}
				for _, in := range staying {
					running := at
					running.zone = in.Zone
					running.count = 1
					running.failed = isFailed(in)
					replicaCounts = append(replicaCounts, running)
				}
				at.count = t.Replicas - len(staying)
				if at.count > 0 {
					replicaCounts = append(replicaCounts, at)
				}
			}
		}
	}
	return replicaCounts
}

// placement pictures a database in the environment's zones, with its totals beside those of before, if any.
func placement(before, after *state, zones []string) display.Block {
	replicaCounts := after.replicaCounts()
	zones = slices.Clone(zones)
	for _, at := range replicaCounts {
		zones = append(zones, at.zone)
	}
	slices.SortFunc(zones, func(a, b string) int { return cmp.Compare(cmp.Or(a, "\xff"), cmp.Or(b, "\xff")) })
	picture := &display.Placement{Totals: totals(before, after)}
	for _, zone := range slices.Compact(zones) {
		column := display.Zone{Name: zone, IfLost: after.ifLost(replicaCounts, zone)}
		if zone == undecided {
			column = display.Zone{Name: "Decided by the scheduler", Undecided: true}
		}
		for _, at := range replicaCounts {
			if at.zone != zone {
				continue
			}
			group := cmp.Or(at.template, after.engine.componentTitle(at.component))
			if at.template != "" && len(after.Components) > 1 {
				group = after.engine.componentTitle(at.component) + ": " + group
			}
			if !addTo(column.Replicas, group, at.count) {
				column.Replicas = append(column.Replicas, display.Replicas{Group: group, Count: at.count, Pinned: at.pinned})
			}
		}
		picture.Zones = append(picture.Zones, column)
	}
	return display.Block{Title: "Placement", Placement: picture}
}

func addTo(replicas []display.Replicas, group string, count int) bool {
	i := slices.IndexFunc(replicas, func(r display.Replicas) bool { return r.Group == group })
	if i >= 0 {
		replicas[i].Count += count
	}
	return i >= 0
}

// ifLost says for each component how many replicas survive the loss of a zone, in its worst shard.
// One that has failed already does not.
func (s *state) ifLost(replicaCounts []replicaCount, zone string) string {
	var sentences []string
	for _, c := range s.Components {
		safe, open := make([]int, c.shardCount()), make([]int, c.shardCount())
		for _, at := range replicaCounts {
			switch {
			case at.component != c.Type || at.zone == zone || at.failed:
			case at.zone == undecided:
				open[at.shard] += at.count
			default:
				safe[at.shard] += at.count
			}
		}
		worst := slices.Index(safe, slices.Min(safe))
		total, each := totalReplicas(c.groups()), when(c.Shards > 1, " in each shard")
		sentence := fmt.Sprintf("%d of %d would survive%s.", safe[worst], total, each)
		switch {
		case open[worst] > 0 && safe[worst] == 0:
			sentence = "what survives is decided by the scheduler."
		case open[worst] > 0:
			sentence = fmt.Sprintf("at least %d of %d would survive%s; %d more decided by the scheduler.", safe[worst], total, each, open[worst])
		case safe[worst] == 0:
			sentence = "no replica" + when(c.Shards > 1, " of a shard") + " would survive."
		}
		sentences = append(sentences, when(len(s.Components) > 1, s.engine.componentTitle(c.Type)+": ")+sentence)
	}
	return "Without this zone" + cmp.Or(when(len(sentences) > 1, " – "), ", ") + strings.Join(sentences, " ")
}

func totals(before, after *state) []display.Total {
	figures := func(s *state) []string {
		u := s.usage()
		return []string{strconv.Itoa(s.instanceCount()), decimal(u.CPU), gib(u.MemoryGiB), gib(u.StorageGiB)}
	}
	was, now := figures(cmp.Or(before, after)), figures(after)
	var list []display.Total
	for i, name := range []string{"Instances", "CPU", "Memory", "Storage"} {
		list = append(list, display.Total{Name: name, Before: when(was[i] != now[i], was[i]), After: now[i]})
	}
	return list
}

// placementWarnings are what a person should know about the zones that they pinned.
func (s *state) placementWarnings() (warnings []fleet.Consequence) {
	for _, c := range s.Components {
		zones := slices.Compact(slices.Sorted(slices.Values(mapped(c.Templates, func(t template) string { return t.Zone }))))
		title := s.engine.componentTitle(c.Type)
		switch {
		case len(zones) == 1 && zones[0] != undecided:
			warnings = append(warnings, warning("%s: every replica is pinned to %s, so losing that zone takes them all.", title, zones[0]))
		case len(zones) > 1 && zones[0] == undecided && s.SchedulingPolicy == "HardAntiAffinity":
			warnings = append(warnings, warning(
				"%s: templates without a zone inherit strict spreading over zones, so the pinned replicas may leave them no zone to run in.", title))
		}
	}
	return warnings
}

func growth(before, after fleet.Usage) fleet.Usage {
	return after.Plus(fleet.Usage{CPU: -before.CPU, MemoryGiB: -before.MemoryGiB, StorageGiB: -before.StorageGiB})
}
