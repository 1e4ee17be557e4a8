package capi

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/display"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/capi/manifests"
	"example.com/watchbill/providers/kube"
)

// gateGoal is the mode that a group's health checks, or a class's, are to have.
type gateGoal struct {
	Mode       fleet.GateMode `json:"mode"`
	Cluster    string         `json:"cluster,omitempty"`
	ClusterUID string         `json:"clusterUID,omitempty"`
	Group      string         `json:"group,omitempty"`
	Class      string         `json:"class,omitempty"`
	// Writes has the goal of each step, and Commits those of the changes left to Git.
	Writes  []goal `json:"writes,omitempty"`
	Commits []goal `json:"commits,omitempty"`
}

// gatePlan gathers the writes that turn approval on or off. Unlike other plans it can have several.
type gatePlan struct {
	*provider
	ops.Proposal
	version string
	goal    gateGoal
}

func (p *provider) newGatePlan(found api, on bool, subject string) *gatePlan {
	plan := &gatePlan{provider: p, version: found.version}
	if on {
		plan.Title, plan.goal.Mode, plan.Gates = "Require approval for repairs of "+subject, fleet.Gated, true
		plan.say(info("An unhealthy machine then waits in the repair queue until an admin approves. No machine is replaced by this change."))
		plan.say(warning("While Watchbill is down, these machines are not repaired."))
	} else {
		plan.Title, plan.goal.Mode, plan.Ungates = "Repair "+subject+" without approval", fleet.Automatic, true
		plan.say(danger("Cluster API then replaces unhealthy machines without asking, and Watchbill's limits and holds no longer apply."))
	}
	return plan
}

func (g *gatePlan) say(consequence fleet.Consequence) {
	g.Consequences = append(g.Consequences, consequence)
}

// warnOfFailing also makes the plan outdated if more machines fail before it is applied.
func (g *gatePlan) warnOfFailing(count int) {
	g.Assumed = append(g.Assumed, fleet.Fact{Name: "The number of unhealthy machines", Value: fmt.Sprint(count)})
	if count > 0 {
		g.say(danger("Unhealthy now, and so replaced at once, even where a repair was rejected: %s.", machines(count)))
	}
}

func (g *gatePlan) proposal() ops.Proposal {
	g.Goal = providers.JSON(g.goal)
	return g.Proposal
}

// setGate gives the health-check block in holder the plan's mode, and makes the block if there is none.
func (g *gatePlan) setGate(holder document) {
	set := func(path string, value any) { put(holder, value, keys(groupPath(g.version, path))...) }
	if g.goal.Mode == fleet.Automatic {
		set(templatePath, nil)
	}
	// An empty block is no check at all, or would fall back to the class's.
	if holder[healthCheckKey(g.version)] == nil {
		var rules []any
		for _, status := range []string{"False", "Unknown"} {
			rule := document{"type": "Ready", "status": status, "timeoutSeconds": 300}
			if g.version == v1beta1 {
				rule = document{"type": "Ready", "status": status, "timeout": "5m0s"}
			}
			rules = append(rules, rule)
		}
		set("healthCheck.checks.unhealthyNodeConditions", rules)
	}
	if g.goal.Mode == fleet.Gated {
		set(templatePath, document{"apiVersion": manifests.APIVersion, "kind": manifests.TemplateKind, "name": manifests.TemplateName})
	}
}

func (p *provider) hasTemplate(ctx context.Context, namespace, name string) (bool, error) {
	err := p.client.Get(ctx, repairTemplates.Named(namespace, name), nil)
	if kube.IsNotFound(err) {
		return false, nil
	}
	return err == nil, explain(err)
}

func (g *gatePlan) ensureTemplate(ctx context.Context, namespace, name string) error {
	if exists, err := g.hasTemplate(ctx, namespace, name); exists || err != nil {
		return err
	}
	return g.create(ctx, repairTemplates.Named(namespace, name), manifests.TemplateKind, document{"template": document{"spec": document{}}})
}

func (g *gatePlan) create(ctx context.Context, ref kube.Ref, kind string, spec document) error {
	object := document{"apiVersion": ref.APIVersion(), "kind": kind, "metadata": document{"namespace": ref.Namespace, "name": ref.Name}, "spec": spec}
	_, err := g.client.Create(providers.WithoutEffect(ctx), ref.Resource, ref.Namespace, object, kube.WriteOptions{DryRun: true}, nil)
	if kube.IsNotFound(err) {
		return apperr.Errorf(apperr.Conflict, "The management cluster lacks the kind %s. An operator installs it with \"watchbill manifests\".", kind)
	} else if err != nil {
		return gateRefusal(err)
	}
	address, err := ref.Path()
	g.goal.Writes = append(g.goal.Writes, goal{Subject: ref})
	g.Steps = append(g.Steps, ops.Step{
		Name: stepCreate, Title: fmt.Sprintf("Create the %s %s", kind, ref.Name), Method: http.MethodPost, Path: path.Dir(address), Body: providers.JSON(object),
	})
	return err
}

func (g *gatePlan) patch(ctx context.Context, ref kube.Ref, meta kube.Metadata, before, after document) error {
	patch, kind := jsonPatch(before, after, ""), digAs[string](before, "kind")
	if len(patch) == 0 {
		return apperr.Errorf(apperr.Conflict, "The %s already has this setting, and Cluster API has yet to apply it.", kind)
	}
	guarded := slices.Insert(slices.Clone(patch), 0, kube.Test("/metadata/uid", meta.UID))
	var stored document
	if _, err := g.client.Patch(providers.WithoutEffect(ctx), ref, guarded, kube.WriteOptions{DryRun: true}, &stored); err != nil {
		return gateRefusal(err)
	}
	target := goal{Subject: ref, UID: meta.UID, Generation: meta.Generation, Git: gitOwner(kind, meta)}
	for _, d := range differences(before, after) {
		target.Changes = append(target.Changes, difference{Path: d.Path, After: valueAt(stored, d.Path)})
	}
	if target.Git != "" {
		change, err := toYAML(kustomizePatch(patch))
		g.goal.Commits, g.Cancellable, g.Deadline = append(g.goal.Commits, target), true, gitDeadline
		g.say(warning("%s would revert a direct change to the %s. Commit the patch below; this operation waits until it shows.", target.Git, kind))
		g.Blocks = append(g.Blocks, display.Block{Title: "The change, as a Kustomize patch", File: &display.File{Name: meta.Name + "-patch.yaml", Content: change}})
		return err
	}
	address, err := ref.Path()
	g.goal.Writes = append(g.goal.Writes, target)
	g.Steps = append(g.Steps, ops.Step{
		Name: stepPatch, Title: fmt.Sprintf("Patch the %s %s", kind, ref.Name), Method: http.MethodPatch, Path: address, Body: providers.JSON(guarded),
	})
	return err
}

func gateRefusal(err error) error {
	if code := kube.Code(err); code == http.StatusUnprocessableEntity || code == http.StatusBadRequest || code == http.StatusConflict {
		return apperr.Errorf(apperr.Conflict, "The management cluster refuses the change: %v", err)
	}
	return explain(err)
}

// gateJob carries out a gatePlan.
type gateJob struct {
	*provider
	job  providers.Job
	goal gateGoal
}

func (j gateJob) send(ctx context.Context, step ops.Step) (err error) {
	subject := j.goal.Writes[j.job.Run.Step].Subject
	if step.Name == stepCreate {
		_, err = j.client.Create(ctx, subject.Resource, subject.Namespace, step.Body, kube.WriteOptions{}, nil)
		return writeOutcome(err, false)
	}
	patch, err := patchIn(step)
	if err != nil {
		return providers.Refused("The plan cannot be read: %v", err)
	}
	_, err = j.client.Patch(ctx, subject, patch, kube.WriteOptions{}, nil)
	return writeOutcome(err, false)
}

// find may always allow another try: a name can be taken only once, and a patch tests what it replaces.
func (j gateJob) find(ctx context.Context, _ ops.Step) (providers.Effect, error) {
	shown, err := j.shows(ctx, j.goal.Writes[j.job.Run.Step])
	if shown {
		return providers.Happened, nil
	}
	return providers.SafeToSend, err
}

func (j gateJob) shows(ctx context.Context, write goal) (bool, error) {
	object, err := j.readObject(ctx, write.Subject, &kube.Object{})
	if kube.IsGone(err) {
		return false, nil
	}
	return err == nil && write.shownBy(object), explain(err)
}

func (j gateJob) follow(ctx context.Context) (ops.Progress, error) {
	if j.job.Run.Learned[learnedCancelled] != "" {
		return ops.Progress{State: ops.StateCancelled, Message: "Watchbill no longer waits for the commit."}, nil
	}
	for _, write := range slices.Concat(j.goal.Writes, j.goal.Commits) {
		switch shown, err := j.shows(ctx, write); {
		case err != nil:
			return ops.Progress{}, err
		case !shown && write.Git != "":
			return ops.Progress{Message: "Waiting for the change to be committed, and for " + write.Git + " to apply it.", Controls: []ops.Control{ops.Cancel}}, nil
		case !shown:
			return ops.Progress{State: ops.StateFailed, Message: "The change was made, but something else has since changed or deleted " + write.Subject.Name + "."}, nil
		}
	}
	if j.goal.Class != "" {
		return j.classProgress(ctx, j.goal)
	}
	w, err := j.readWardAfresh(ctx, j.goal.Cluster, j.goal.ClusterUID)
	switch {
	case err != nil:
		return ops.Progress{}, err
	case w == nil:
		return ops.Progress{State: ops.StateFailed, Message: "The cluster was deleted meanwhile."}, nil
	case allInMode(w.checksOf(parseGroupKey(j.goal.Group)), j.goal.Mode):
		return ops.Progress{State: ops.StateSucceeded, Message: "The group's health check is as asked."}, nil
	case w.cluster.paused():
		return ops.Progress{Message: "The cluster is paused, so this waits until it is resumed."}, nil
	}
	return ops.Progress{Message: "Waiting for Cluster API to update the group's health check."}, nil
}

func (j gateJob) cancel(context.Context) error {
	if len(j.goal.Commits) == 0 {
		return apperr.Errorf(apperr.Conflict, "The change is made. To undo it, plan it the other way.")
	}
	j.job.Run.Learned[learnedCancelled] = "true"
	return nil
}
