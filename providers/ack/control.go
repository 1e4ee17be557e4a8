package ack

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
)

var controlEffects = map[ops.Control]fleet.Consequence{
	ops.Pause:  info("The batch that has begun still finishes. The pool takes no other change until the task is resumed or cancelled."),
	ops.Resume: warning("ACK goes on with the nodes that are left."),
	ops.Cancel: warning("The batch that has begun still finishes, and nothing is rolled back, so the pool's nodes may differ afterwards."),
}

func controlStep(control ops.Control, taskID string) ops.Step {
	verb := english.Sentence(string(control))
	return step(verb+"Task", verb+" the task", http.MethodPost, taskPath(taskID)+"/"+string(control), nil)
}

// controlForm pauses, resumes or cancels any of the cluster's tasks, also one begun outside
// Watchbill. A task's path names no cluster, so only the cluster's own list may be chosen from.
func controlForm(control ops.Control) formBuilder {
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
		return providers.Draft{Plan: func(context.Context) (ops.Proposal, error) {
			proposal := t.propose(english.Sentence(string(control))+" the task "+id.Text(), goal{Task: id.Text()}, controlStep(control, id.Text()))
			proposal.Consequences, proposal.NeverWaits = []fleet.Consequence{controlEffects[control]}, true
			return proposal, nil
		}}, nil
	}
}

// followControl waits for the task to show the state that the step asked for.
func (p *provider) followControl(ctx context.Context, job providers.Job, g goal, step ops.Step) (ops.Progress, error) {
	t, err := p.api.task(ctx, g.Cluster, g.Task)
	if err != nil {
		return ops.Progress{}, err
	}
	reached := map[ops.Control]bool{
		ops.Pause:  t.paused(),
		ops.Resume: !t.paused() && outcome(t.State) != ops.StateCancelled,
		ops.Cancel: outcome(t.State) == ops.StateCancelled,
	}
	progress := ops.Progress{Message: "ACK reports the task as " + t.State + "."}
	if reached[ops.Control(step.Path[strings.LastIndex(step.Path, "/")+1:])] {
		progress.State = ops.StateSucceeded
	} else if !t.open() {
		progress.State, progress.Message = ops.StateFailed, "The task ended first: "+progress.Message
	} else if job.Lasted(learnedWaiting, t.paused() || strings.EqualFold(t.State, "running")) > settlingPolls*p.poll {
		progress.State = ops.StateUnknown
		progress.Message += " Someone else, or the task's own pause policy, may have undone the request."
	}
	return progress, nil
}

func (p *provider) Control(ctx context.Context, job providers.Job, control ops.Control) error {
	id := job.Run.Learned[learnedTask]
	if id == "" || !job.Plan.Cancellable {
		return apperr.Errorf(apperr.Conflict, "ACK cannot %s this operation.", control)
	}
	err := p.api.send(ctx, controlStep(control, id), new(any))
	if isRefusal(err) {
		return apperr.Errorf(apperr.Conflict, "%s", err)
	}
	return err
}
