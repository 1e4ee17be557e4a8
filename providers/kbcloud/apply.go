package kbcloud

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/internal/form"
	"example.com/watchbill/providers"
)

// Keys of Run.Learned.
const (
	learnedEarlier = "earlierTasks"
	learnedBackup  = "backup"
	learnedFailing = "failingSince"
)

// clockSlack allows for timestamps that are cut to the second, on both clocks.
const clockSlack = 3 * time.Second

// pursuit sends one plan's write, looks for it and follows it.
type pursuit struct {
	*reader
	action *action
	goal   goal
	run    *fleet.Run
}

func (p *provider) pursue(ctx context.Context, job providers.Job) (*pursuit, error) {
	ps := &pursuit{reader: p.reader(ctx, metadataAge), run: job.Run}
	if len(job.Plan.Steps) == 1 {
		ps.action = actionNamed(job.Plan.Steps[0].Name)
	}
	if ps.action == nil || json.Unmarshal(job.Plan.Goal, &ps.goal) != nil {
		return nil, providers.Refused("This version of Watchbill cannot read the plan.")
	}
	return ps, nil
}

// earliest is the first moment, on the server's clock, at which the write can have arrived.
func (ps *pursuit) earliest() time.Time { return ps.api.serverTime(ps.run.SentAt).Add(-clockSlack) }

func (p *provider) Send(ctx context.Context, job providers.Job, step fleet.Step) error {
	ps, err := p.pursue(ctx, job)
	if err != nil {
		return err
	}
	if ps.action.taskTypes != nil {
		// Should the answer be lost, a task that is there already must not be taken for this one.
		earlier := ps.tasks(ps.earliest().Add(-time.Minute), "resourceId", ps.goal.Database.ID)
		if ps.err != nil {
			return providers.Later(p.poll, "Nothing is sent yet. %s", ps.err)
		}
		ps.run.Learned[learnedEarlier] = strings.Join(mapped(earlier, func(t task) string { return t.ID }), " ")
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
func (ps *pursuit) outcome(err error, step fleet.Step) error {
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
		if ahead := ps.waitsFor(task{Created: time.Now().Add(time.Hour)}); ahead != "" {
			return providers.Later(ps.poll, "%s", ahead)
		}
		return providers.Refused("%s", message)
	case providers.TurnedDown(r.status):
		return providers.Refused("%s", message)
	}
	return errors.New(message)
}

func (p *provider) Find(ctx context.Context, job providers.Job, _ fleet.Step) (providers.Effect, error) {
	ps, err := p.pursue(ctx, job)
	if err != nil {
		return providers.CannotTell, err
	}
	look := ps.action.find
	if ps.action.taskTypes != nil {
		look = (*pursuit).findTask
	}
	effect := look(ps)
	if fleet.CodeOf(ps.err) == fleet.NotFound {
		return providers.CannotTell, nil
	}
	return effect, ps.err
}

// findTask adopts a task only if it is the one new task of this kind that the connection's user started.
func (ps *pursuit) findTask() providers.Effect {
	own, earlier := ps.user(), strings.Fields(ps.run.Learned[learnedEarlier])
	matching := filter(ps.tasks(ps.earliest(), "resourceId", ps.goal.Database.ID), func(t task) bool {
		return ps.action.started(t) && !slices.Contains(earlier, t.ID) && (t.Operator == "" || slices.Contains(own, t.Operator))
	})
	if len(matching) != 1 || ps.err != nil {
		return providers.CannotTell
	}
	ps.run.Tasks = []string{matching[0].ID}
	return providers.Happened
}

// findByResult is the find of a write whose effect shows at once, and that would do no harm if it arrived twice.
func findByResult(ps *pursuit) providers.Effect {
	if ps.action.follow(ps).State == fleet.StateSucceeded {
		return providers.Happened
	}
	return ps.notYet()
}

// notYet gives a slow request two more looks before it is sent again.
func (ps *pursuit) notYet() providers.Effect {
	if ps.run.Tries < 2 {
		return providers.CannotTell
	}
	return providers.SafeToSend
}

func happenedIf(seen bool) providers.Effect {
	if seen {
		return providers.Happened
	}
	return providers.CannotTell
}

func (p *provider) Follow(ctx context.Context, job providers.Job) (fleet.Progress, error) {
	ps, err := p.pursue(ctx, job)
	if err != nil {
		return fleet.Progress{}, err
	}
	progress := fleet.Progress{State: fleet.StateSucceeded}
	if len(ps.run.Tasks) > 0 {
		progress = ps.followTask(ps.run.Tasks[0])
	}
	if progress.State == fleet.StateSucceeded {
		stages := progress.Stages
		if progress = ps.action.follow(ps); progress.Stages == nil {
			progress.Stages = stages
		}
		if fleet.CodeOf(ps.err) == fleet.NotFound {
			return failed("%s", ps.err), nil
		}
	}
	return progress, ps.err
}

func (p *provider) Control(ctx context.Context, job providers.Job, control fleet.Control) error {
	if control != fleet.Cancel || len(job.Run.Tasks) == 0 {
		return fleet.Errorf(fleet.Conflict, "KubeBlocks Cloud cannot %s this operation.", control)
	}
	return p.api.do(ctx, http.MethodPost, p.api.org("tasks", job.Run.Tasks[0], "cancel"), nil, nil)
}

// current reads the database that the plan is about.
func (ps *pursuit) current() *state {
	return ps.readState(cmp.Or(ps.run.CreatedUID, ps.goal.Database.ID), ps.goal.Database.Name)
}

func waiting(format string, args ...any) fleet.Progress {
	return fleet.Progress{State: fleet.StateRunning, Message: fmt.Sprintf(format, args...)}
}

func failed(format string, args ...any) fleet.Progress {
	return fleet.Progress{State: fleet.StateFailed, Message: fmt.Sprintf(format, args...)}
}

// reachedIf succeeds if the state is as asked, and otherwise waits for what the words name.
func reachedIf(reached bool, what string) fleet.Progress {
	if reached {
		return fleet.Progress{State: fleet.StateSucceeded}
	}
	return waiting("Waiting for %s.", what)
}

// instancesRun succeeds once the components have all their instances running, but for those that had failed before.
func (ps *pursuit) instancesRun(s *state, components ...component) fleet.Progress {
	progress, excused := fleet.Progress{State: fleet.StateSucceeded}, 0
	for _, c := range components {
		progress.Total += c.instanceCount()
		for _, in := range s.instancesOf(c) {
			progress.Stages = append(progress.Stages, fleet.Node{Title: in.Name, Health: in.health(), Message: when(!isHealthy(in), in.problem())})
			if isHealthy(in) {
				progress.Done++
			} else if slices.Contains(ps.goal.Failed, in.Name) {
				excused++
			}
		}
	}
	if progress.Done+excused != progress.Total || len(progress.Stages) != progress.Total {
		progress.State, progress.Message = fleet.StateRunning, fmt.Sprintf("%d of %s are running.", progress.Done, fleet.Count(progress.Total, "instance"))
	}
	return progress
}

// followComponent waits until the component is as asked and its instances run.
func followComponent(what string, asAsked func(s *state, have component, g goal) bool) func(*pursuit) fleet.Progress {
	return func(ps *pursuit) fleet.Progress {
		s := ps.current()
		have, _ := s.findComponent(ps.goal.Component.Type)
		if !asAsked(s, have, ps.goal) {
			return reachedIf(false, what)
		}
		return ps.instancesRun(s, have)
	}
}

// followInstances is for a change that leaves nothing to see but running instances.
var followInstances = followComponent("", func(*state, component, goal) bool { return true })
