package ack

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/internal/form"
	"example.com/watchbill/providers"
)

var controlEffects = map[fleet.Control]fleet.Consequence{
	fleet.Pause:  info("The batch that has begun still finishes. The pool takes no other change until the task is resumed or cancelled."),
	fleet.Resume: warning("ACK goes on with the nodes that are left."),
	fleet.Cancel: warning("The batch that has begun still finishes, and nothing is rolled back, so the pool's nodes may differ afterwards."),
}

func controlStep(control fleet.Control, taskID string) fleet.Step {
	verb := fleet.Sentence(string(control))
	return step(verb+"Task", verb+" the task", http.MethodPost, taskPath(taskID)+"/"+string(control), nil)
}

// controlForm pauses, resumes or cancels any of the cluster's tasks, also one begun outside
// Watchbill. A task's path names no cluster, so only the cluster's own list may be chosen from.
func controlForm(control fleet.Control) formBuilder {
	return func(p *provider, ctx context.Context, t *target, f *form.Field) (providers.Draft, error) {
		tasks, err := p.api.tasks(ctx, t.clusterID)
		if err != nil {
			return providers.Draft{}, err
		}
		field := form.Field{Name: "task_id", Type: form.Choice, Label: "Task", Required: true, Refers: "task"}
		for _, each := range tasks {
			if each.steerable() && slices.Contains(each.controls(), control) {
				field.Choices = append(field.Choices, form.Option{Value: each.ID, Label: each.title() + " (" + each.ID + ")"})
			}
		}
		if len(field.Choices) == 1 {
			field.Default = field.Choices[0].Value
		}
		id := f.Add(field)
		return providers.Draft{Plan: func(context.Context) (fleet.Proposal, error) {
			proposal := t.propose(fleet.Sentence(string(control))+" the task "+id.Text(), goal{Task: id.Text()}, controlStep(control, id.Text()))
			proposal.Consequences, proposal.NeverWaits = []fleet.Consequence{controlEffects[control]}, true
			return proposal, nil
		}}, nil
	}
}

// followControl waits for the task to show the state that the step asked for.
func (p *provider) followControl(ctx context.Context, job providers.Job, g goal, step fleet.Step) (fleet.Progress, error) {
	t, err := p.api.task(ctx, g.Cluster, g.Task)
	if err != nil {
		return fleet.Progress{}, err
	}
	reached := map[fleet.Control]bool{
		fleet.Pause:  t.paused(),
		fleet.Resume: !t.paused() && outcome(t.State) != fleet.StateCancelled,
		fleet.Cancel: outcome(t.State) == fleet.StateCancelled,
	}
	progress := fleet.Progress{Message: "ACK reports the task as " + t.State + "."}
	if reached[fleet.Control(step.Path[strings.LastIndex(step.Path, "/")+1:])] {
		progress.State = fleet.StateSucceeded
	} else if !t.open() {
		progress.State, progress.Message = fleet.StateFailed, "The task ended first: "+progress.Message
	} else if job.Lasted(learnedWaiting, t.paused() || strings.EqualFold(t.State, "running")) > settlingPolls*p.poll {
		progress.State = fleet.StateUnknown
		progress.Message += " Someone else, or the task's own pause policy, may have undone the request."
	}
	return progress, nil
}

func (p *provider) Control(ctx context.Context, job providers.Job, control fleet.Control) error {
	id := job.Run.Learned[learnedTask]
	if id == "" || !job.Plan.Cancellable {
		return fleet.Errorf(fleet.Conflict, "ACK cannot %s this operation.", control)
	}
	err := p.api.send(ctx, controlStep(control, id), new(any))
	if isRefusal(err) {
		return fleet.Errorf(fleet.Conflict, "%s", err)
	}
	return err
}
