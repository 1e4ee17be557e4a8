package ack

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
)

// plain turns entries that need nothing from the cluster into a form's field.
func (s spec) plain() form.Field {
	field := s.Field
	var parts []*form.Field
	for _, part := range s.parts {
		parts = append(parts, new(part.plain()))
	}
	if s.Type == form.Group {
		field.Fields = parts
	} else if parts != nil {
		field.Item = &form.Field{Type: form.Group, Fields: parts}
	}
	return field
}

// parallelism starts at one node, where ACK would take ten.
var parallelism = integer("max_parallelism", "Nodes at a time", "").between(1, 10).prefill(1).required()

var rollingPolicy = group("rolling_policy", "Pace", shown(
	parallelism,
	choice("pause_policy", "Pause", "A paused upgrade waits until someone resumes it.",
		"NotPause", "Never", "FirstBatch", "After the first batch", "EveryBatch", "After every batch").prefill("NotPause").required(),
	integer("batch_interval", "Wait between batches", "").between(5, 120).in("min").when(form.Is("pause_policy", "NotPause")),
	integer("max_failed_nodes", "Failed nodes to put up with", "None, if left empty.")))

// rolloutDeadline allows each batch ten minutes beyond the usual hour.
func rolloutDeadline(nodes, atATime, intervalMinutes int) time.Duration {
	return time.Hour + time.Duration(nodes/max(1, atATime)*(10+intervalMinutes))*time.Minute
}

func (p *provider) upgradeForm(ctx context.Context, t *target, f *form.Field) (providers.Draft, error) {
	c, err := p.api.cluster(ctx, t.clusterID)
	if err != nil {
		return providers.Draft{}, err
	}
	metadata, err := p.api.versions(ctx, p.settings.Region, c.cluster)
	if err != nil {
		return providers.Draft{}, err
	}
	runtimeType := cmp.Or(t.pool.text("kubernetes_config.runtime"), "containerd")
	var images, runtimes []string
	for _, image := range metadata.Images {
		if image.Type == t.pool.text(pathImageType) {
			images = append(images, image.ID, cmp.Or(image.Name, image.ID))
		}
	}
	for _, runtime := range metadata.Runtimes {
		if runtime.Name == runtimeType {
			runtimes = append(runtimes, runtime.Version, runtimeType+" "+runtime.Version)
		}
	}
	version := f.Add(choice("kubernetes_version", "Kubelet", "Nodes can follow the control plane's version.", c.Version, c.Version).Field)
	runtimeHelp := "The pool has " + runtimeType + " " + t.pool.text("kubernetes_config.runtime_version") + "."
	runtime := f.Add(choice("runtime_version", "Container runtime", runtimeHelp, runtimes...).Field)
	imageHelp := "The pool has " + cmp.Or(t.pool.text(sg+"image_id"), "ACK's default") + "."
	image := f.Add(choice("image_id", "Operating system image", imageHelp, images...).Field)
	const replaceHelp = "Sets each node up afresh from the pool's settings."
	replace := f.Add(boolean("use_replace", "Replace the system disks", replaceHelp).prefill(false).Field)
	names := nodeChoice(f, "node_names", t.nodes, byName, true)
	pace := f.Add(rollingPolicy.plain())
	f.Add(folded("", boolean("ignore_warning_check", "Go on despite warnings from ACK's checks", ""))[0].Field)
	version.Check = func(*form.Field) {
		if !version.IsSet() && !runtime.IsSet() && !image.IsSet() {
			version.Fail("Choose a kubelet, a runtime or an image to upgrade to.")
		}
	}
	return providers.Draft{Plan: func(context.Context) (ops.Proposal, error) {
		body := requestBody(f)
		if runtime.IsSet() {
			body["runtime_type"] = runtimeType
		}
		atATime := pace.Get("max_parallelism").Int()
		proposal := t.rollout("Upgrade %s of %s", stepUpgrade, "/upgrade", names, body, goal{Image: image.Text()})
		effect := warning("Restarts the kubelet or runtime on %s, %d at a time.", english.Count(len(names.Strings()), "node"), atATime)
		if replace.Bool() || image.IsSet() {
			effect = danger("Drains %s, %d at a time, and replaces each one's system disk. The data on it is lost.",
				english.Count(len(names.Strings()), "node"), atATime)
		}
		proposal.Consequences = append([]fleet.Consequence{effect, batchesFinish}, proposal.Consequences...)
		proposal.Cancellable = true
		proposal.Deadline = rolloutDeadline(len(names.Strings()), atATime, pace.Get("batch_interval").Int())
		return proposal, nil
	}}, nil
}

var batchesFinish = info("It can be paused or cancelled. A batch that has begun still finishes, and nothing is rolled back.")

// rollout proposes a task that visits the chosen nodes. The title takes their count and the pool's name.
func (t *target) rollout(title, action, subpath string, names *form.Field, body document, g goal) ops.Proposal {
	g.Visited = names.Strings()
	title = fmt.Sprintf(title, english.Count(len(g.Visited), "node"), t.pool.name())
	proposal := t.propose(title, g, step(action, title, http.MethodPost, t.path()+subpath, body))
	_, assumed := t.chosen(g.Visited)
	proposal.Assumed = append(proposal.Assumed, assumed)
	return proposal
}

func (p *provider) fixForm(ctx context.Context, t *target, f *form.Field) (providers.Draft, error) {
	found, purchased, err := p.api.vulnerabilities(ctx, t.clusterID, t.pool.id())
	if err != nil {
		return providers.Draft{}, err
	}
	if len(found) == 0 {
		return providers.Draft{}, apperr.Errorf(apperr.Conflict, "ACK knows of no CVEs on this pool's nodes.")
	}
	item := form.Field{Type: form.Choice}
	var affected []string
	for _, v := range found {
		item.Choices = append(item.Choices, form.Option{Value: v.Name, Label: cmp.Or(v.Title, v.Name), Help: v.summary()})
		affected = append(affected, v.nodes...)
	}
	advisories := f.Add(collection(form.List, item, "vuls", "Advisories", "").required().Field)
	exposed := slices.DeleteFunc(slices.Clone(t.nodes), func(n node) bool { return !slices.Contains(affected, n.Name) })
	names := nodeChoice(f, "nodes", exposed, byName, true)
	reboot := f.Add(boolean("auto_restart", "Reboot where a fix needs it", "Each node is drained first.").prefill(false).required().Field)
	pace := f.Add(group("rollout_policy", "Pace", shown(parallelism.atMost(max(1, len(t.nodes))))).plain())

	draft := providers.Draft{Plan: func(context.Context) (ops.Proposal, error) {
		nodes := english.Count(len(names.Strings()), "node")
		atATime := pace.Get("max_parallelism").Int()
		proposal := t.rollout("Fix CVEs on %s of %s", stepFix, "/vuls/fix", names, requestBody(f), goal{})
		effects := []fleet.Consequence{info("Updates packages on %s, %d at a time.", nodes, atATime)}
		needsReboot := slices.ContainsFunc(found, func(v vulnerability) bool {
			return v.NeedsReboot && slices.Contains(advisories.Strings(), v.Name)
		})
		switch {
		case reboot.Bool():
			effects = append(effects, warning("ACK drains and reboots each node whose fix needs it."))
		case needsReboot:
			effects = append(effects, warning("No node is rebooted, so some of these fixes take effect only at the next reboot."))
		default:
			effects = append(effects, info("No node is rebooted."))
		}
		proposal.Consequences = slices.Concat(effects, []fleet.Consequence{batchesFinish}, proposal.Consequences)
		proposal.Cancellable = true
		proposal.Deadline = rolloutDeadline(len(names.Strings()), atATime, 0)
		return proposal, nil
	}}
	if !purchased {
		draft.Notes = []fleet.Consequence{warning("The account has not bought Security Center's vulnerability fixing, so ACK may refuse this.")}
	}
	return draft, nil
}

func (v vulnerability) severity() string {
	return (&form.Field{Choices: severities}).Describe(v.Necessity)
}

func (v vulnerability) summary() string {
	text := v.severity() + " severity, on " + english.Count(len(v.nodes), "node")
	if v.NeedsReboot {
		text += ", needs a reboot"
	}
	return text
}

// kubeletForm edits what a modify cannot. The settings go whole, since ACK does not say that it keeps the rest.
func (p *provider) kubeletForm(_ context.Context, t *target, f *form.Field) (providers.Draft, error) {
	described, _ := t.pool.at(pathKubelet).(map[string]any)
	description := group("kubelet_config", "Kubelet", kubeletFields).plain()
	description.Current = formValues("", kubeletFields, described, true)
	settings := f.Add(description)
	pace := f.Add(group("rolling_policy", "Pace", shown(parallelism)).plain())
	return providers.Draft{Plan: func(context.Context) (ops.Proposal, error) {
		changes := changedValues(settings)
		if len(changes) == 0 {
			return ops.Proposal{Changes: []form.Change{}}, nil
		}
		body := requestBody(f).with(changes)
		atATime := pace.Get("max_parallelism").Int()
		proposal := t.propose("Configure the kubelet of "+t.pool.name(), goal{},
			step(stepConfigure, "Change the kubelet's settings", http.MethodPut, t.path()+"/node_config", body))
		proposal.Consequences = append([]fleet.Consequence{
			warning("Restarts the kubelet on every node of the pool, %d at a time. A wrong setting can make them NotReady.", atATime), cannotStop,
		}, proposal.Consequences...)
		proposal.Deadline = rolloutDeadline(len(t.nodes), atATime, 0)
		return proposal, nil
	}}, nil
}

var repairEffect = warning("ACK checks the kubelet, the container runtime and the clock, and restarts what has failed. " +
	"Stuck containers may be removed.")

func (p *provider) repairNodesForm(_ context.Context, t *target, f *form.Field) (providers.Draft, error) {
	names := nodeChoice(f, "nodes", t.nodes, byName, false)
	return providers.Draft{Plan: func(context.Context) (ops.Proposal, error) {
		proposal := t.rollout("Repair %s of %s", stepRepair, "/repair", names, requestBody(f), goal{})
		effects := []fleet.Consequence{repairEffect}
		if len(names.Strings()) > 1 {
			effects = append(effects, warning("These may all be repaired at once: the limits of the repair queue do not apply here."))
		}
		proposal.Consequences = slices.Concat(effects, proposal.Consequences, []fleet.Consequence{cannotStop})
		return proposal, nil
	}}, nil
}

// repairForm is one member's repair, which a person asks for through the queue.
func (p *provider) repairForm(_ context.Context, t *target, _ *form.Field) (providers.Draft, error) {
	return providers.Draft{Plan: func(context.Context) (ops.Proposal, error) {
		i := slices.IndexFunc(t.nodes, func(n node) bool { return n.key() == t.Member && n.Name != "" })
		if i < 0 {
			return ops.Proposal{}, apperr.Errorf(apperr.Conflict, "The node is no longer in the pool, or has not joined the cluster.")
		}
		name := t.nodes[i].Name
		proposal := t.propose("Repair "+name, goal{Visited: []string{name}},
			step(stepRepair, "Repair the node", http.MethodPost, t.path()+"/repair", document{"nodes": []string{name}}))
		proposal.Changes = []form.Change{{Label: "Node to repair", After: name}}
		proposal.Assumed = append(proposal.Assumed, fleet.Fact{Name: "The node", Value: t.Member})
		proposal.Consequences = append(proposal.Consequences, repairEffect, cannotStop)
		proposal.Locks = nil
		proposal.NeverWaits = true
		return proposal, nil
	}}, nil
}
