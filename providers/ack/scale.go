package ack

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
)

// scaleForm asks for an absolute size, since a repeated request to add nodes would add them twice.
func (p *provider) scaleForm(_ context.Context, t *target, f *form.Field) (providers.Draft, error) {
	if why := (poolTraits{Kind: t.pool.kind(), Autoscaled: t.pool.autoscaled()}).whyNoFixedSize(); why != "" {
		return providers.Draft{}, apperr.Errorf(apperr.Conflict, "%s", why)
	}
	was := t.pool.desired()
	f.Current = form.Values{"desired_size": float64(was)}
	size := f.Add(form.Field{
		Name: "desired_size", Type: form.Number, Label: "Nodes", Help: "The pool has " + english.Count(t.pool.total(), "node") + " now.",
		Integer: true, Min: form.Limit(0), Max: form.Limit(maxPoolSize), Required: true, Ordinary: true,
		Check: func(size *form.Field) {
			if size.Changed() && size.Int() < t.pool.total() {
				size.Fail(shrinkRefusal)
			}
		},
	})
	return providers.Draft{Plan: func(context.Context) (ops.Proposal, error) {
		if !size.Changed() {
			return ops.Proposal{}, nil
		}
		body := document{}
		body.set(pathSize, size.Data())
		proposal := t.propose(fmt.Sprintf("Scale %s from %d to %d", t.pool.name(), was, size.Int()), goal{Nodes: size.Int()},
			step(stepModify, "Set the pool's size", http.MethodPut, t.path(), body))
		proposal.Consequences = append(proposal.Consequences,
			info("Adds %s, billed from now on. None is removed or restarted.", english.Count(size.Int()-t.pool.total(), "node")), cannotStop)
		proposal.Harmless = true
		proposal.Adds.Nodes = size.Int() - was
		if t.pool.text(pathBilling) == "PrePaid" {
			proposal.Harmless = false
			proposal.Consequences = append(proposal.Consequences, warning("The new nodes are subscriptions, paid for in advance."))
		}
		return proposal, nil
	}}, nil
}

// nodeChoice adds a multiple choice of nodes. It must not be empty: to ACK, no nodes means all of them.
func nodeChoice(f *form.Field, name string, nodes []node, value func(node) string, preselect bool) *form.Field {
	field := form.Field{
		Name: name, Type: form.List, Label: "Nodes", Refers: "node", Item: &form.Field{Type: form.Choice},
		Check: func(chosen *form.Field) {
			if !chosen.IsSet() {
				chosen.Fail("Choose at least one node.")
			}
		},
	}
	var all []any
	for _, n := range nodes {
		if value(n) != "" {
			help := strings.Join(slices.DeleteFunc([]string{n.Status, n.InstanceType}, func(part string) bool { return part == "" }), ", ")
			field.Item.Choices = append(field.Item.Choices, form.Option{Value: value(n), Label: n.title(), Help: help})
			all = append(all, value(n))
		}
	}
	if preselect {
		field.Default = all
	}
	return f.Add(field)
}

func byName(n node) string     { return n.Name }
func byInstance(n node) string { return n.InstanceID }

// chosen gives the nodes that a choice names, and a fact that tells them from later nodes of the same names.
func (t *target) chosen(values []string) (nodes []node, assumed fleet.Fact) {
	var keys []string
	for _, n := range t.nodes {
		if slices.Contains(values, n.Name) || slices.Contains(values, n.InstanceID) {
			nodes = append(nodes, n)
			keys = append(keys, n.key())
		}
	}
	return nodes, fleet.Fact{Name: "The set of chosen nodes", Value: strings.Join(keys, ", ")}
}

func titles(nodes []node) (names []string) {
	for _, n := range nodes {
		names = append(names, n.title())
	}
	return names
}

// maxRemoved keeps the instances, which go in the query, within a URL's length.
const maxRemoved = 100

func (p *provider) scaleInForm(_ context.Context, t *target, f *form.Field) (providers.Draft, error) {
	instances := nodeChoice(f, "instance_ids", t.nodes, byInstance, false)
	instances.Label = "Nodes to remove"
	instances.Max = form.Limit(maxRemoved)
	drain := f.Add(boolean("drain_node", "Drain them first", "Pods are evicted within their disruption budgets.").
		prefill(true).required().Field)
	release := f.Add(boolean("release_node", "Release their instances", "Otherwise they keep running, and are billed, outside the cluster.").
		prefill(true).required().Field)
	return providers.Draft{Plan: func(context.Context) (ops.Proposal, error) {
		nodes, assumed := t.chosen(instances.Strings())
		left := len(t.nodes) - len(nodes)
		query := url.Values{
			"instance_ids": {string(providers.JSON(instances.Strings()))},
			"drain_node":   {drain.Text()},
			"release_node": {release.Text()},
		}
		title := fmt.Sprintf("Remove %s from %s", english.Count(len(nodes), "node"), t.pool.name())
		proposal := t.propose(title, goal{Removed: instances.Strings()},
			step(stepRemove, "Remove the nodes", http.MethodDelete, withQuery(t.path()+"/nodes", query), nil))
		proposal.Assumed = append(proposal.Assumed, assumed, fleet.Fact{Name: "Whether any node is left", Value: yesOrNo(left > 0)})

		effects := []fleet.Consequence{warning("Removes %s, which leaves %s.", english.Some(titles(nodes)), english.Count(left, "node"))}
		if left == 0 {
			effects[0] = danger("Removes every node of the pool.")
		}
		if drain.Bool() {
			effects = append(effects,
				info("Their pods are evicted first. A disruption budget can hold this up, and Watchbill does not override one."))
		} else {
			effects = append(effects, danger("They are not drained, so their pods stop without warning."))
		}
		if release.Bool() {
			effects = append(effects, releaseEffects(nodes)...)
		}
		if t.pool.autoscaled() {
			effects = append(effects, info("The pool autoscales, so ACK may add nodes again; it keeps at least %d.", t.pool.number(pathMin)))
		} else {
			proposal.Adds.Nodes = -len(nodes)
		}
		proposal.Consequences = slices.Concat(effects, proposal.Consequences, []fleet.Consequence{cannotStop})
		return proposal, nil
	}}, nil
}

func releaseEffects(nodes []node) []fleet.Consequence {
	effects := []fleet.Consequence{warning("Their instances are released, and the data on their disks is lost.")}
	if subscribed := slices.DeleteFunc(slices.Clone(nodes), func(n node) bool { return n.Billing != "PrePaid" }); len(subscribed) > 0 {
		effects = append(effects,
			info("ACK does not release subscriptions. Release these in the ECS console: %s.", english.Some(titles(subscribed))))
	}
	return effects
}

func (p *provider) deleteForm(_ context.Context, t *target, _ *form.Field) (providers.Draft, error) {
	return providers.Draft{Plan: func(context.Context) (ops.Proposal, error) {
		size := max(t.pool.total(), len(t.nodes))
		var steps []ops.Step
		if t.pool.autoscaled() && t.pool.number(pathMin) > 0 {
			// Deleting a pool that must keep a minimum is known to end in delete_failed.
			changes := document{}
			changes.set(pathMin, 0.0)
			steps = append(steps, step(stepModify, "Lower the pool's minimum to 0", http.MethodPut, t.path(), modifyRequest(t.pool, changes)))
		}
		path := withQuery(t.path(), url.Values{"force": {strconv.FormatBool(size > 0)}})
		steps = append(steps, step(stepDelete, "Delete the node pool", http.MethodDelete, path, nil))
		proposal := t.propose("Delete the node pool "+t.pool.name(), goal{}, steps...)
		proposal.Changes = []form.Change{{Label: "Node pool", Before: t.pool.name()}}
		proposal.Assumed = append(proposal.Assumed, fleet.Fact{Name: "The number of nodes", Value: strconv.Itoa(size)})
		proposal.Deletes = t.pool.name()
		proposal.Adds.Nodes = -t.pool.ceiling()

		effects := []fleet.Consequence{warning("Deletes the pool, which has no nodes.")}
		if size > 0 {
			removal := danger("Deletes the pool and removes its %s. Their pods need room in the other pools.", english.Count(size, "node"))
			effects = append([]fleet.Consequence{removal},
				releaseEffects(t.nodes)...)
		}
		if len(t.Cluster.Groups) == 1 {
			effects = append(effects, danger("This is the cluster's only node pool."))
		}
		proposal.Consequences = slices.Concat(effects, proposal.Consequences, []fleet.Consequence{cannotStop})
		return proposal, nil
	}}, nil
}
