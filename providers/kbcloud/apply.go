package kbcloud

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
)

// Keys of Run.Learned.
const (
	learnedBackup     = "backup"
	learnedBackupName = "backupName"

	// These say how things stood just before the write.
	learnedFailed = "failedInstances"
	learnedPods   = "pods"
	learnedIdle   = "wasIdle"

	// These time the waits of Follow.
	learnedFailing  = "failingSince"
	learnedBroken   = "instanceFailingSince"
	learnedMissing  = "missingSince"
	learnedTaskGone = "taskGoneSince"
)

// pursuit sends one plan's write, looks for it and follows it.
type pursuit struct {
	*reader
	action *action
	goal   goal
	job    providers.Job
	run    *ops.Run
	// missing is what this look expected to see, and did not.
	missing string
}

func (p *provider) pursue(ctx context.Context, job providers.Job) (*pursuit, error) {
	ps := &pursuit{reader: p.reader(ctx, metadataAge), job: job, run: job.Run}
	if len(job.Plan.Steps) == 1 {
		ps.action = actionNamed(job.Plan.Steps[0].Name)
	}
	if ps.action == nil || json.Unmarshal(job.Plan.Goal, &ps.goal) != nil {
		return nil, providers.Refused("This version of Watchbill cannot read the plan.")
	}
	return ps, nil
}

// earliest is the first moment, on the server's clock, at which the write can have arrived.
func (ps *pursuit) earliest() time.Time { return ps.api.clock.Earliest(ps.run.SentAt) }

func (p *provider) Send(ctx context.Context, job providers.Job, step ops.Step) error {
	ps, err := p.pursue(ctx, job)
	if err != nil {
		return err
	}
	if name := ps.run.Learned[learnedBackupName]; name != "" {
		step.Body = withName(step.Body, name)
	}
	var answer struct{ ID, TaskID string }
	var decode decoder
	if ps.action.taskTypes != nil || ps.action.learn != nil {
		decode = into(&answer)
	}
	if err := p.api.do(ctx, step.Method, step.Path, step.Body, decode); err != nil {
		return ps.outcome(err, step)
	}
	switch {
	case decode == nil:
	case ps.action.taskTypes != nil && answer.TaskID != "":
		ps.run.Tasks = []string{answer.TaskID}
	case ps.action.learn != nil && answer.ID != "":
		ps.action.learn(ps.run, answer.ID)
	default:
		return errors.New("the answer of KubeBlocks Cloud carries no id")
	}
	return nil
}

// outcome tells a write that provably did nothing from one that may have happened.
func (ps *pursuit) outcome(err error, step ops.Step) error {
	r, answered := errors.AsType[*refusal](err)
	if !answered {
		return err
	}
	message := r.Error()
	var sent struct{ Password string }
	if json.Unmarshal(step.Body, &sent) == nil && sent.Password != "" {
		message = strings.ReplaceAll(message, sent.Password, form.Mask)
	}
	switch {
	case r.status == http.StatusTooManyRequests:
		return providers.Later(r.wait, "%s", message)
	case r.status == http.StatusConflict && ps.action.taskTypes != nil:
		if ahead := ps.waitsFor(task{Created: ps.api.clock.Now().Add(time.Hour)}); ahead != "" {
			return providers.Later(ps.poll, "%s", ahead)
		}
		return providers.Refused("%s", message)
	case providers.IsRejected(r.status):
		return providers.Refused("%s", message)
	}
	return errors.New(message)
}

func (p *provider) Control(ctx context.Context, job providers.Job, control ops.Control) error {
	if control != ops.Cancel || len(job.Run.Tasks) == 0 {
		return apperr.Errorf(apperr.Conflict, "KubeBlocks Cloud cannot %s this operation.", control)
	}
	return p.api.do(ctx, http.MethodPost, p.api.org("tasks", job.Run.Tasks[0], "cancel"), nil, nil)
}

// current reads the database that the plan is about.
func (ps *pursuit) current() *state {
	return ps.readState(cmp.Or(ps.run.CreatedUID, ps.goal.Database.ID), ps.goal.Database.Name)
}
