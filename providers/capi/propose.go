package capi

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/display"
	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/kube"
)

// propose turns an edited object into a plan: Watchbill's own checks, the
// server's dry run, the effect on machines, and one guarded write.
func (e *editor) propose(ctx context.Context, title string, after document) (ops.Proposal, error) {
	if sameJSON(e.before, after) {
		return ops.Proposal{Changes: []form.Change{}}, nil
	}
	copied := e.keepHealthChecks(after)
	warnings, err := e.checkEdit(ctx, after, e.effects(after))
	if err != nil {
		return ops.Proposal{}, err
	} else if len(e.form.Problems()) > 0 {
		return ops.Proposal{}, errInvalid
	}
	step, stored, serverWarnings, err := e.dryRun(ctx, after)
	if err != nil {
		return ops.Proposal{}, err
	}

	// From here on, what counts is the object as the server would store it, defaults and all.
	asked, result := e.withoutPasswords(after), e.withoutPasswords(stored)
	target := e.goal()
	var dropped []fleet.Consequence
	target.Changes, dropped = e.outcome(asked, result)
	if len(target.Changes) == 0 && len(dropped) == 0 && !e.form.HasSecrets() {
		return ops.Proposal{Changes: []form.Change{}}, nil
	}
	proposal := ops.Proposal{Title: title, Steps: []ops.Step{step}, Harmless: len(dropped) == 0}
	e.addIdentity(&proposal, after)
	e.addEffects(&proposal, &target, e.effects(e.withTypedPasswords(result, stored)))
	repairs := e.repairChanges(result)
	for _, change := range repairs {
		proposal.Harmless, proposal.Assumed = false, append(proposal.Assumed, fleet.Fact{Name: "How repairs are decided", Value: change.Text})
		proposal.Ungates = proposal.Ungates || change.Severity == fleet.Danger
	}
	proposal.Consequences = slices.Concat(proposal.Consequences, repairs, e.pauseNotes(&proposal, &target, result),
		warnings, dropped, serverWarnings, copied, defaulted(asked, result))
	if target.Git = e.gitOwner(); target.Git != "" {
		if err := e.offerForGit(&proposal, after); err != nil {
			return ops.Proposal{}, err
		}
	}
	proposal.Goal = providers.JSON(target)
	return proposal, nil
}

// withTypedPasswords puts back the passwords that this form sets, so that their effect on machines is seen.
func (e *editor) withTypedPasswords(result, stored document) document {
	if !e.form.HasSecrets() {
		return result
	}
	result = clone(result)
	for _, d := range differences(result, stored) {
		if text, ok := d.After.(string); ok && slices.Contains(e.typedPasswords(), text) {
			setAt(result, d.Path, form.Mask)
		}
	}
	return result
}

func (e *editor) dryRun(ctx context.Context, after document) (step ops.Step, stored document, warnings []fleet.Consequence, err error) {
	var body any
	var answer json.RawMessage
	var said []string
	ctx, dry := providers.WithoutEffect(ctx), kube.WriteOptions{DryRun: true}
	if step.Path, err = e.subject.Path(); err != nil {
		return step, nil, nil, err
	}
	if e.creating() {
		object := clone(after)
		put(object, e.request.PlanID, "metadata", "annotations", annotationCreatedBy)
		body, step = object, ops.Step{Name: stepCreate, Title: "Create the Cluster", Method: http.MethodPost, Path: path.Dir(step.Path)}
		said, err = e.client.Create(ctx, e.subject.Resource, e.subject.Namespace, object, dry, &answer)
	} else {
		var patch []kube.PatchOp
		if patch, err = e.spareConcealed(jsonPatch(e.before, after, "")); err != nil {
			return step, nil, nil, err
		}
		patch = slices.Insert(patch, 0, kube.Test("/metadata/uid", e.meta.UID))
		body, step = patch, ops.Step{Name: stepPatch, Title: fmt.Sprintf("Patch the %s", e.before["kind"]), Method: http.MethodPatch, Path: step.Path}
		said, err = e.client.Patch(ctx, e.subject, patch, dry, &answer)
	}
	if err != nil {
		return step, nil, nil, e.refusal(err, after)
	}
	for _, text := range said {
		switch {
		case strings.Contains(text, "not been fully validated"):
			return step, nil, nil, apperr.Errorf(apperr.Conflict, "The class is not ready, so Cluster API cannot check this plan. It says: %s", text)
		case !strings.HasPrefix(text, apiGroup+"/"+v1beta1+" "): // every v1beta1 request is warned of its end
			warnings = append(warnings, warning("The management cluster warns: %s", text))
		}
	}
	step.Body = providers.JSON(body)
	if passwords := e.typedPasswords(); len(passwords) > 0 {
		step.Shown = providers.JSON(masked(form.Plain(step.Body), passwords))
	}
	err = decodeJSON(answer, &stored)
	return step, stored, warnings, err
}

// outcome lists the asked changes with their values as the server would store them, and names those that it would not.
func (e *editor) outcome(asked, result document) (changes []difference, dropped []fleet.Consequence) {
	for _, d := range differences(e.before, asked) {
		wanted := d.After
		d.After = valueAt(result, d.Path)
		for _, lost := range differences(wanted, d.After, d.Path...) {
			if lost.After == nil && !form.Equal(lost.Before, nil) && lost.Before != false {
				dropped = append(dropped, warning("The management cluster drops %s, so it has no effect.", showPath(lost.Path)))
			}
		}
		if !sameJSON(d.Before, d.After) {
			d.Before = nil
			changes = append(changes, d)
		}
	}
	return changes, dropped
}

// defaulted says which variables the class fills in.
func defaulted(asked, result document) []fleet.Consequence {
	var filled []string
	for _, d := range differences(effectiveVariables(asked, groupSpec{}), effectiveVariables(result, groupSpec{})) {
		if value := form.Format(d.After); d.Before == nil && len(value) < 60 {
			filled = append(filled, strings.Join(d.Path, ".")+" = "+value)
		} else if d.Before == nil {
			filled = append(filled, strings.Join(d.Path, "."))
		}
	}
	if len(filled) == 0 {
		return nil
	}
	return []fleet.Consequence{info("The class fills in its defaults: %s.", english.Some(filled))}
}

func (e *editor) addIdentity(proposal *ops.Proposal, after document) {
	labels := map[string]string{}
	for key, value := range digAs[document](after, "metadata.labels") {
		labels[key] = form.Format(value)
	}
	if e.creating() {
		proposal.Creates = &fleet.Identity{Name: e.subject.Name, Place: fleet.Place{Namespace: e.subject.Namespace}, Labels: labels}
		proposal.Adds.Clusters = 1
		proposal.Assumed = []fleet.Fact{{Name: "The class", Value: fmt.Sprintf("%s, generation %d", e.class.Metadata.UID, e.class.Metadata.Generation)}}
		return
	}
	proposal.Assumed = []fleet.Fact{{Name: "The cluster", Value: e.cluster.Metadata.UID}}
	if e.plain.kind != "" {
		proposal.Assumed = append(proposal.Assumed, fleet.Fact{Name: "The group", Value: e.meta.UID})
	} else if e.changed(after, keys("metadata.labels")) {
		proposal.Labels = labels
	}
	if e.request.Group != "" {
		proposal.Locks = []string{e.request.Group}
	}
}

// timePerMachine is allowed for each replacement before an operation asks for attention.
const timePerMachine = 10 * time.Minute

func (e *editor) addEffects(proposal *ops.Proposal, target *goal, effects []effect) {
	var grows, moves bool
	var removed []string
	for _, ef := range effects {
		// A group that was held before and still is has nothing to do with this plan.
		if ef.heldAt != "" && ef.rollout == unaffected && e.request.Name != "upgrade" && !e.form.Get("version").Changed() {
			continue
		}
		consequences := ef.consequences()
		proposal.Consequences = append(proposal.Consequences, consequences...)
		proposal.Adds.Nodes += ef.nodes()
		proposal.Harmless = proposal.Harmless && ef.onlyGrows()
		grows = grows || ef.added || ef.to > ef.from || ef.bounds != ef.boundsBefore
		moves = moves || len(consequences) > 0 && ef.heldAt == ""
		if len(consequences) > 0 {
			proposal.Assumed = append(proposal.Assumed, ef.assumption())
		}
		if ef.removed {
			removed = append(removed, ef.name)
		}
		if ef.touchesMachines() {
			target.Groups = append(target.Groups, ef.goal())
		}
		if ef.heldAt != "" {
			target.Held = append(target.Held, groupGoal{Key: ef.key(), Version: ef.heldAt})
		}
		if ef.rollout != unaffected {
			proposal.Deadline = max(proposal.Deadline, time.Hour) + time.Duration(ef.to)*timePerMachine
		}
	}
	proposal.Harmless, proposal.Deletes = proposal.Harmless && grows, strings.Join(removed, ", ")
	if !moves && e.request.Name != "resume" {
		proposal.Consequences = append(proposal.Consequences, info("No machine is added, removed or replaced."))
	}
}

func (e *editor) pauseNotes(proposal *ops.Proposal, target *goal, result document) []fleet.Consequence {
	was := e.cluster.paused()
	target.Paused = was
	if e.plain.kind == "" {
		target.Paused = dig(result, "spec.paused") == true || digAs[document](result, "metadata.annotations")[annotationPaused] != nil
	}
	proposal.NeverWaits = e.request.Name == "pause" || e.request.Name == "resume"
	switch {
	case target.Paused && !was:
		proposal.Harmless = false
		return []fleet.Consequence{warning("While it is paused, Cluster API makes, replaces and repairs no machines, and changes wait. Workloads keep running.")}
	case was && !target.Paused:
		return []fleet.Consequence{warning("Changes and approved repairs that waited during the pause go ahead. Watchbill cannot tell how many machines they touch.")}
	case was && len(target.Groups) > 0:
		return []fleet.Consequence{warning("The cluster is paused, so nothing happens until it is resumed.")}
	}
	return nil
}

// passwordPlaceholder stands for a password in YAML that leaves Watchbill.
const passwordPlaceholder = "${PASSWORD}"

// kustomizePatch drops the tests of old values, which would fail in Git, where defaults are missing.
// Those of names still guard the indexes.
func kustomizePatch(patch []kube.PatchOp) []kube.PatchOp {
	return slices.DeleteFunc(patch, func(op kube.PatchOp) bool { return op.Op == "test" && !strings.HasSuffix(op.Path, "/name") })
}

// offerForGit replaces the write, which would be reverted, with the YAML to commit.
func (e *editor) offerForGit(proposal *ops.Proposal, after document) error {
	if e.form.HasSecrets() {
		return apperr.Errorf(apperr.Invalid, "%s manages this cluster, and Watchbill does not put a password into YAML. Change it at its source.", e.gitOwner())
	}
	if e.classErr != nil {
		return e.classErr // without the class, passwords cannot be told from other variables
	}
	manifest := declared(after)
	if e.plain.kind == "" {
		for _, d := range differences(e.before, e.class.withPasswordsAs(e.object, passwordPlaceholder)) {
			if len(d.Path) > 0 && d.After == passwordPlaceholder && valueAt(manifest, d.Path[:len(d.Path)-1]) != nil {
				setAt(manifest, d.Path, d.After)
			}
		}
	}
	patch, err := e.spareConcealed(jsonPatch(e.before, after, ""))
	if err != nil {
		return err
	}
	whole, err := toYAML(manifest)
	if err != nil {
		return err
	}
	change, err := toYAML(kustomizePatch(patch))
	proposal.Steps, proposal.Cancellable, proposal.Deadline = nil, true, gitDeadline
	proposal.Consequences = slices.Insert(proposal.Consequences, 0,
		warning("%s would revert a direct change, so Watchbill writes nothing. Commit the YAML below; this operation waits until the cluster shows it.", e.gitOwner()))
	proposal.Blocks = []display.Block{
		{Title: "The manifest to commit", File: &display.File{Name: e.meta.Name + ".yaml", Content: whole}},
		{Title: "Or just the change, as a Kustomize patch", File: &display.File{Name: e.meta.Name + "-patch.yaml", Content: change}},
	}
	return err
}
