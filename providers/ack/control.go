package ack

import (
	"context"
	"net/http"
	"path"
	"slices"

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
func (p *provider) controlForm(control ops.Control) formBuilder {
	return func(ctx context.Context, t *target, f *form.Field) (providers.Draft, error) {
		tasks, err := p.api.tasks(ctx, t.clusterID)
		if err != nil {
			return providers.Draft{}, err
		}
		field := form.Field{Name: "task_id", Type: form.Choice, Label: "Task", Required: true, Refers: "task"}
		for _, each := range tasks {
			if each.isControllable() && slices.Contains(each.controls(), control) {
				field.Choices = append(field.Choices, form.Option{Value: each.ID, Label: each.title() + " (" + each.ID + ")"})
			}
		}
		if len(field.Choices) == 1 {
			field.Default = field.Choices[0].Value
		}
		id := f.Add(field)
		return providers.Draft{Plan: func(context.Context) (ops.Proposal, error) {
			title := english.Sentence(string(control)) + " the task " + id.Text()
			proposal := t.propose(title, goal{Task: id.Text()}, controlStep(control, id.Text()))
			proposal.Consequences = []fleet.Consequence{controlEffects[control]}
			proposal.NeverWaits = true
			return proposal, nil
		}}, nil
	}
}

// controlExecution pauses, resumes or cancels a task.
type controlExecution struct{ execution }

func (p *provider) newControlExecution(job providers.Job, g goal) controlExecution {
	return controlExecution{p.newExecution(job, g)}
}

func (e controlExecution) Find(ctx context.Context, step ops.Step) (providers.Effect, error) {
	delete(e.job.Run.Learned, learnedTask)
	progress, err := e.progress(ctx, step)
	if err != nil || progress.State != ops.StateSucceeded {
		return providers.CannotTell, err
	}
	return providers.Happened, nil
}

func (e controlExecution) Follow(ctx context.Context) (ops.Progress, error) {
	return e.job.EndIfStalled(e.progress(ctx, e.lastStep()))
}

// progress waits for the task to show the state that the step asked for.
func (e controlExecution) progress(ctx context.Context, step ops.Step) (ops.Progress, error) {
	t, err := e.api.task(ctx, e.goal.Cluster, e.goal.Task)
	if err != nil {
		return ops.Progress{}, err
	}
	progress := ops.Progress{Message: "ACK reports the task as " + t.State + "."}
	isStable := t.paused() || t.running()
	switch {
	case t.hasObeyed(ops.Control(path.Base(step.Path))):
		progress.State = ops.StateSucceeded
	case !t.open():
		progress.State = ops.StateFailed
		progress.Message = "The task ended first: " + progress.Message
	case e.job.Lasted(learnedWaiting, isStable) > convergencePolls*e.poll:
		progress.State = ops.StateUnknown
		progress.Message += " Someone else, or the task's own pause policy, may have undone the request."
	}
	return progress, nil
}

func (t task) hasObeyed(control ops.Control) bool {
	switch control {
	case ops.Pause:
		return t.paused()
	case ops.Resume:
		return t.running() || outcome(t.State) == ops.StateSucceeded
	}
	return control == ops.Cancel && outcome(t.State) == ops.StateCancelled
}
