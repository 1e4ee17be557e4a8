package nubes

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
)

// The kinds of step, in their order.
const (
	stepRegister = "register"
	stepDraft    = "draft"
	stepValue    = "value"
	stepRun      = "run"
)

// These stand in a step for the uids that earlier steps learn.
const (
	newInstance = "{instanceUid}"
	newDraft    = "{instanceOperationUid}"
)

type registration struct {
	Service     int    `json:"serviceId"`
	Name        string `json:"displayName"`
	Description string `json:"descr"`
}

type draftRequest struct {
	Instance    string `json:"instanceUid"`
	Operation   string `json:"operation"`
	OperationID int    `json:"svcOperationId"`
}

type valueRequest struct {
	Draft string `json:"instanceOperationUid"`
	Param int    `json:"svcOperationCfsParamId"`
	Value string `json:"paramValue"`
}

// goal is what sending and following need to know. Secrets in it are masked.
type goal struct {
	Operation string `json:"operation"`
	Instance  string `json:"instance,omitempty"`
	// Before has each parameter of a modify as it was when planned, and After those that change.
	Before map[string]any `json:"before,omitempty"`
	After  map[string]any `json:"after,omitempty"`
}

func (d *draft) plan(ctx context.Context) (ops.Proposal, error) {
	if d.op.Name == opModify && !d.form.Changed() {
		return ops.Proposal{}, nil
	}
	d.form.Walk(func(f *form.Field) bool {
		if f.Type == form.Secret && !f.IsSet() && slices.Contains(d.reenter, f.Name) {
			f.Fail("Enter it again. Nubes does not reveal it, and may reset what a change leaves out.")
		}
		return !f.Hidden && (f.Type != form.Group || f.IsSet())
	})
	if err := d.checkTypedUIDs(ctx); err != nil {
		return ops.Proposal{}, err
	}

	plan := ops.Proposal{Changes: d.changes(), Deadline: time.Hour}
	g := goal{Operation: d.op.Name}
	name := d.name()
	plan.Title = describeOperation(d.op.Name).titleFor(name)
	if d.target == nil {
		if err := d.planRegistration(ctx, &plan, name); err != nil {
			return ops.Proposal{}, err
		}
	} else {
		g.Instance = d.target.UID
		plan.Assumed = []fleet.Fact{{Name: "The instance", Value: d.target.UID}}
	}
	values := d.planSteps(&plan, cmp.Or(g.Instance, newInstance))
	switch d.op.Name {
	case opModify:
		g.Before, g.After = d.beforeAndAfter(values)
	case opDelete:
		plan.Deletes, plan.Adds.Clusters = name, -1
		plan.Assumed = append(plan.Assumed, fleet.Fact{Name: "Its state", Value: strings.ToLower(d.target.Status.text())})
	}
	plan.Goal = providers.JSON(g)

	broad := d.explainAccess(&plan)
	if d.service.ID == serviceShturval {
		if err := d.planShturval(ctx, &plan, values); err != nil {
			return ops.Proposal{}, err
		}
	}
	plan.Harmless = plan.Harmless && !broad
	d.explainOperation(&plan)
	return plan, nil
}

func (d *draft) name() string {
	if d.target != nil {
		return d.target.Name.text()
	}
	f := d.form.Get(nameField)
	return cmp.Or(f.Text(), form.Format(f.Inherited))
}

func (d *draft) changes() []form.Change {
	changes := d.form.Changes()
	for i, change := range changes {
		if f := d.form.Get(change.Path); f != nil && isAccessList(f) && f.Current != nil {
			changes[i].Before, changes[i].After = cmp.Or(change.Before, "everyone"), cmp.Or(change.After, "everyone")
		}
	}
	return changes
}

// planRegistration checks the name first: a record that is registered and then fails keeps it.
func (d *draft) planRegistration(ctx context.Context, plan *ops.Proposal, name string) error {
	marker := "Created with Watchbill, plan " + d.request.PlanID
	rows, err := d.api.instances(ctx, url.Values{"search": {name}})
	if err != nil {
		return err
	}
	rows = slices.DeleteFunc(rows, func(row listed) bool { return !row.isNamed(name) })
	// This plan's own request may have arrived after it was given up for lost.
	if own, err := d.api.marked(ctx, rows, marker); err != nil {
		return err
	} else if own != "" {
		rows = nil
	}
	if slices.ContainsFunc(rows, func(row listed) bool { return !row.isDeleted() }) {
		d.form.Get(nameField).Fail("The name %q is taken in Nubes. Enter another.", name)
	} else if len(rows) > 0 {
		plan.Consequences = append(plan.Consequences, fleet.Warning.Says("A deleted instance had the name %q. If Nubes still keeps it, the request fails at once and nothing is created.", name))
	}
	plan.Creates, plan.Adds.Clusters = &fleet.Identity{Name: name}, 1
	plan.Steps = append(plan.Steps, step(stepRegister, "Register the instance", "/instances",
		registration{d.service.ID, name, marker}))
	return nil
}

// planSteps drafts the operation, sets every value that the form holds and runs
// it. It returns those values by code, with secrets masked.
func (d *draft) planSteps(plan *ops.Proposal, instance string) map[string]any {
	plan.Steps = append(plan.Steps, step(stepDraft, "Draft the "+d.op.Name+" operation", "/instanceOperations",
		draftRequest{instance, d.op.Name, d.op.ID.integer()}))
	values := map[string]any{}
	for _, p := range d.params {
		f := part(d.form, p.Code)
		value, shown := wireValue(p, f, false), wireValue(p, f, true)
		if value == nil {
			if f.Current != nil {
				plan.Consequences = append(plan.Consequences, fleet.Warning.Says("%s is left out of the request. Nubes may reset it or keep it as it is.", f.Title()))
			}
			continue
		}
		values[p.Code] = shown
		s := step(stepValue, "Set "+p.Code, "/instanceOperationCfsParams", valueRequest{newDraft, p.ID.integer(), paramValue(f, value)})
		s.Shown = providers.JSON(valueRequest{newDraft, p.ID.integer(), paramValue(f, shown)})
		plan.Steps = append(plan.Steps, s)
	}
	plan.Steps = append(plan.Steps, step(stepRun, "Validate and run it", "/instanceOperations/"+newDraft+"/run", struct{}{}))
	if !d.form.HasSecrets() {
		for i := range plan.Steps {
			plan.Steps[i].Shown = nil
		}
	}
	return values
}

func paramValue(f *form.Field, value any) string {
	if f.Type == form.JSON {
		return string(providers.JSON(value))
	}
	return jsonText(value)
}

func step(name, title, path string, body any) ops.Step {
	encoded := providers.JSON(body)
	return ops.Step{Name: name, Title: title, Method: http.MethodPost, Path: path, Body: encoded, Shown: encoded}
}

func (d *draft) beforeAndAfter(values map[string]any) (before, after map[string]any) {
	before, after = map[string]any{}, map[string]any{}
	for _, p := range d.params {
		f := part(d.form, p.Code)
		if before[p.Code] = f.Current; f.Changed() {
			after[p.Code] = values[p.Code]
		}
		if f.Type == form.Text && f.Changed() && values[p.Code] == nil {
			after[p.Code] = "" // Nubes may keep a text that is left out, which is not what was asked.
		}
	}
	return before, after
}

func isAccessList(f *form.Field) bool {
	return f.Type == form.List && f.Multiline
}

// explainAccess says who can connect afterwards, and reports whether the plan lets a great many in.
func (d *draft) explainAccess(plan *ops.Proposal) (broad bool) {
	d.form.Walk(func(f *form.Field) bool {
		if isAccessList(f) && !f.Hidden {
			broad = broad || isBroad(f.Strings()) && (f.Current == nil || f.Changed())
			plan.Consequences = append(plan.Consequences, accessConsequences(f)...)
		}
		return !f.Hidden && (!f.Optional || f.IsSet())
	})
	return broad
}

func accessConsequences(f *form.Field) (said []fleet.Consequence) {
	guarded := cmp.Or(shturvalGuards[f.Name], fmt.Sprintf("what “%s” guards", f.Title()))
	after := f.Strings()
	var before []string
	rows, _ := f.Current.([]any)
	for _, row := range rows {
		before = append(before, jsonText(row))
	}
	cause := "The access list is empty"
	if len(after) > 0 {
		cause = "The access list covers every address"
	}
	wasOpen := f.Current != nil && admitsEveryone(before)
	switch {
	case admitsEveryone(after) && wasOpen:
		return append(said, fleet.Warning.Says("%s, so %s stays open to everyone on the internet.", cause, guarded))
	case admitsEveryone(after):
		return append(said, fleet.Danger.Says("%s, which opens %s to everyone on the internet.", cause, guarded))
	case f.Current == nil || wasOpen:
		severity := fleet.Info
		if wasOpen || isBroad(after) {
			severity = fleet.Warning
		}
		return append(said, severity.Says("Only %s can reach %s.", english.Some(after), guarded))
	}
	if gained := notCovered(after, before); len(gained) > 0 {
		said = append(said, fleet.Warning.Says("Access to %s is given to %s.", guarded, english.Some(gained)))
	}
	if lost := notCovered(before, after); len(lost) > 0 {
		said = append(said, fleet.Warning.Says("Access to %s is taken from %s.", guarded, english.Some(lost)))
	}
	return said
}

func (d *draft) explainOperation(plan *ops.Proposal) {
	if first := describeOperation(d.op.Name).consequence; first.Text != "" {
		plan.Consequences = append(plan.Consequences, first)
	}
	if d.op.Name == opModify && d.service.ID != serviceShturval {
		plan.Consequences = append(plan.Consequences, fleet.Warning.Says("Watchbill cannot tell what this change restarts or replaces."))
	}
	if d.op.Name == opDelete && d.target.is(statusSuspended) {
		plan.Consequences = append(plan.Consequences, fleet.Warning.Says("Nubes may refuse to delete an instance until it has been suspended for 14 days."))
	}
	if d.target != nil && d.target.isBusy() {
		plan.Consequences = append(plan.Consequences, fleet.Info.Says("Nubes is running another operation on it. This one waits for that to end."))
	}
	rank := map[fleet.Severity]int{fleet.Danger: 0, fleet.Warning: 1, fleet.Info: 2}
	slices.SortStableFunc(plan.Consequences, func(a, b fleet.Consequence) int { return rank[a.Severity] - rank[b.Severity] })
}
