package actions

import (
	"bytes"
	"context"
	"encoding/json"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
)

// Execution is one job with its goal decoded. Its methods keep the promises of their namesakes in
// providers.Provider. It lasts for one call, so whatever must outlive the call goes in the job's Run.
type Execution interface {
	Send(ctx context.Context, step ops.Step) error
	Find(ctx context.Context, step ops.Step) (providers.Effect, error)
	Follow(ctx context.Context) (ops.Progress, error)
}

// Preparer is an Execution that notes how things stand just before a step is sent.
type Preparer interface {
	Prepare(ctx context.Context, step ops.Step) error
}

// Controller is an Execution that can be cancelled, paused or resumed.
type Controller interface {
	Control(ctx context.Context, control ops.Control) error
}

// Executor makes the Execution of a job. It fails if the plan cannot be read.
type Executor func(job providers.Job) (Execution, error)

// ErrUnreadablePlan fails an operation whose action or goal this version does not know.
var ErrUnreadablePlan = providers.Refused("This version of Watchbill cannot read the plan.")

// WithGoal makes an Executor for plans whose goal is a G, as stored by providers.JSON.
// A number in a field of type any becomes a json.Number, so that it keeps its digits.
func WithGoal[G any, E Execution](start func(job providers.Job, goal G) E) Executor {
	return func(job providers.Job) (Execution, error) {
		decoder := json.NewDecoder(bytes.NewReader(job.Plan.Goal))
		decoder.UseNumber()
		var goal G
		if err := decoder.Decode(&goal); err != nil {
			return nil, ErrUnreadablePlan
		}
		return start(job, goal), nil
	}
}

func (t *Table[S]) execution(job providers.Job) (Execution, error) {
	action := t.byName[job.Plan.Action.Target().Action]
	switch {
	case action != nil && action.Execute != nil:
		return action.Execute(job)
	case t.config.Execute != nil:
		return t.config.Execute(job)
	}
	return nil, ErrUnreadablePlan
}

// Prepare lets an execution that is a Preparer look before the step is sent.
func (t *Table[S]) Prepare(ctx context.Context, job providers.Job, step ops.Step) error {
	execution, err := t.execution(job)
	if err != nil {
		return err
	}
	if preparer, ok := execution.(Preparer); ok {
		return preparer.Prepare(ctx, step)
	}
	return nil
}

// Send makes the step's write.
func (t *Table[S]) Send(ctx context.Context, job providers.Job, step ops.Step) error {
	execution, err := t.execution(job)
	if err != nil {
		return err
	}
	return execution.Send(ctx, step)
}

// Find looks for the effect of a step whose answer was lost.
func (t *Table[S]) Find(ctx context.Context, job providers.Job, step ops.Step) (providers.Effect, error) {
	execution, err := t.execution(job)
	if err != nil {
		// The write may have happened, so the operation must end as unknown and not as failed.
		return providers.CannotTell, nil
	}
	return execution.Find(ctx, step)
}

// Follow reports how far the job is from its goal.
func (t *Table[S]) Follow(ctx context.Context, job providers.Job) (ops.Progress, error) {
	execution, err := t.execution(job)
	if err != nil {
		return job.EndIfStalled(ops.Progress{}, err)
	}
	return execution.Follow(ctx)
}

// Control passes a cancel, pause or resume on to an execution that is a Controller.
func (t *Table[S]) Control(ctx context.Context, job providers.Job, control ops.Control) error {
	execution, _ := t.execution(job) // A plan that cannot be read has no Controller either.
	controller, ok := execution.(Controller)
	if !ok {
		return apperr.Errorf(apperr.Conflict, "The provider offers no way to %s this.", control)
	}
	return controller.Control(ctx, control)
}
