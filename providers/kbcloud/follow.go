package kbcloud

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/display"
	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
)

const (
	// failingPolls is for how many polls a database or an instance may read as failed; the operator often recovers.
	failingPolls = 12
	// showingPolls is for how many polls a change that the server has finished may fail to show.
	showingPolls = 30
)

func (p *provider) Follow(ctx context.Context, job providers.Job) (ops.Progress, error) {
	ps, err := p.pursue(ctx, job)
	if err != nil {
		return job.EndIfStalled(ops.Progress{}, err)
	}
	return job.EndIfStalled(ps.follow())
}

func (ps *pursuit) follow() (ops.Progress, error) {
	var stages []display.TreeItem
	if len(ps.run.Tasks) > 0 {
		progress := ps.followTask(ps.run.Tasks[0])
		if ps.job.Lasted(learnedTaskGone, apperr.CodeOf(ps.err) == apperr.NotFound) > failingPolls*ps.poll {
			return unknown("KubeBlocks Cloud no longer has the task %s, so Watchbill cannot tell how it ended.", ps.run.Tasks[0]), nil
		}
		if progress.State != ops.StateSucceeded {
			return progress, ps.err
		}
		stages = progress.Stages
	}
	progress := ps.action.follow(ps)
	if ps.err == nil {
		progress = ps.judge(progress)
	}
	if apperr.CodeOf(ps.err) == apperr.NotFound {
		return failed("%s", ps.err), nil
	}
	if progress.Stages == nil {
		progress.Stages = stages
	}
	return progress, ps.err
}

// judge ends a wait that cannot end by itself, and doubts a task that may have been another request's.
func (ps *pursuit) judge(progress ops.Progress) ops.Progress {
	isAdopted := slices.ContainsFunc(ps.run.Tasks, ps.job.HasAdopted)
	if isAdopted && ps.action.replaces != nil {
		if kept := ps.keptPods(); len(kept) > 0 {
			return ps.doubt("it did not restart " + english.Some(kept))
		}
	}
	// A read may lag behind the task, so the first look is never the last.
	missingFor := ps.job.Lasted(learnedMissing, ps.missing != "")
	if missingFor <= ps.poll {
		return progress
	}
	if other, isOvertaken := ps.overtaker(); isOvertaken {
		return failed("Something else changed the same settings: %s. Watchbill has stopped waiting for %s.",
			other.describe(), ps.missing)
	}
	switch {
	case missingFor <= showingPolls*ps.poll:
		return progress
	case isAdopted:
		return ps.doubt("Watchbill waited in vain for " + ps.missing)
	}
	return failed("KubeBlocks Cloud took the change, but Watchbill waited in vain for %s. "+
		"Something else may have changed the same settings.", ps.missing)
}

func (ps *pursuit) doubt(why string) ops.Progress {
	return unknown("The answer was lost, and the task %s may have been another request's: %s. Nothing was sent again.",
		ps.run.Tasks[0], why)
}

// keptPods names the running instances that should have new pods by now, and do not.
func (ps *pursuit) keptPods() []string {
	before := strings.Fields(ps.run.Learned[learnedPods])
	return instanceNames(filter(ps.current().instances, func(in instance) bool {
		return slices.Contains(before, in.pod()) && (!isFailed(in) || ps.action.repair)
	}))
}

// overtaker is the newest task from outside that began after the write and can have undone it.
func (ps *pursuit) overtaker() (task, bool) {
	rivals := []*action{ps.action, actionNamed("stop"), actionNamed("start")}
	if ps.action.level == onMember {
		if _, there := ps.current().findInstance(ps.goal.Name); !there {
			rivals = append(rivals, actionNamed("scale"))
		}
	}
	others := filter(ps.newTasks(), func(t task) bool {
		isRival := slices.ContainsFunc(rivals, func(a *action) bool { return a.started(t) })
		hasActed := t.Status != taskPending && t.state() != ops.StateCancelled
		if !isRival || !hasActed || slices.Contains(ps.run.Tasks, t.ID) {
			return false
		}
		// Holds keep Watchbill's other operations to other components.
		isTaken, err := ps.job.IsTaken(ps.ctx, t.ID)
		ps.fail(err)
		return !isTaken
	})
	if len(others) == 0 {
		return task{}, false
	}
	return slices.MaxFunc(others, byCreation), true
}

func waiting(format string, args ...any) ops.Progress {
	return ops.Progress{State: ops.StateRunning, Message: fmt.Sprintf(format, args...)}
}

func failed(format string, args ...any) ops.Progress {
	return ops.Progress{State: ops.StateFailed, Message: fmt.Sprintf(format, args...)}
}

func unknown(format string, args ...any) ops.Progress {
	return ops.Progress{State: ops.StateUnknown, Message: fmt.Sprintf(format, args...)}
}

// reachedIf succeeds if the state is as asked, and otherwise waits for work that the server is still doing.
func reachedIf(reached bool, what string) ops.Progress {
	if reached {
		return ops.Progress{State: ops.StateSucceeded}
	}
	return waiting("Waiting for %s.", what)
}

// expect is reachedIf for a state that should show by now. The operation fails if it stays away.
func (ps *pursuit) expect(reached bool, what string) ops.Progress {
	ps.missing = when(!reached, what)
	return reachedIf(reached, what)
}

// excused names the instances that had failed before the write, which the operation need not wait for.
func (ps *pursuit) excused() []string {
	if names, isNoted := ps.run.Learned[learnedFailed]; isNoted {
		return strings.Fields(names)
	}
	return ps.goal.Failed
}

// instancesRun succeeds once the components have all their instances running, but for those that are excused.
// It fails if another stays failed.
func (ps *pursuit) instancesRun(s *state, components ...component) ops.Progress {
	if s.Status == statusStopped {
		return ps.expect(false, "the database to run")
	}
	progress, excused := ops.Progress{State: ops.StateSucceeded}, ps.excused()
	var awaited []instance
	for _, c := range components {
		progress.Total += c.instanceCount()
		for _, in := range s.instancesOf(c) {
			stage := display.TreeItem{Title: in.Name, Health: in.health(), Message: when(!isHealthy(in), in.problem())}
			progress.Stages = append(progress.Stages, stage)
			if isHealthy(in) {
				progress.Done++
			} else if !slices.Contains(excused, in.Name) {
				awaited = append(awaited, in)
			}
		}
	}
	if len(awaited) > 0 || len(progress.Stages) != progress.Total {
		progress.State = ops.StateRunning
		progress.Message = fmt.Sprintf("%d of %s are running.", progress.Done, english.Count(progress.Total, "instance"))
	}
	broken, isBroken := find(awaited, isFailed)
	if ps.hasFailedForLong(learnedBroken, isBroken) {
		progress.State = ops.StateFailed
		progress.Message = fmt.Sprintf("The change was made, but %s has failed since. %s %s",
			broken.Name, broken.problem(), progress.Message)
	}
	return progress
}

func (ps *pursuit) hasFailedForLong(key string, isFailing bool) bool {
	return ps.err == nil && ps.job.Lasted(key, isFailing) > failingPolls*ps.poll
}

// followComponent waits until the component is as asked and its instances run.
func followComponent(what string, asAsked func(s *state, have component, g goal) bool) func(*pursuit) ops.Progress {
	return func(ps *pursuit) ops.Progress {
		s := ps.current()
		have, _ := s.findComponent(ps.goal.Component.Type)
		if !asAsked(s, have, ps.goal) {
			return ps.expect(false, what)
		}
		return ps.instancesRun(s, have)
	}
}

// followInstances is for a change that leaves nothing to see but running instances.
var followInstances = followComponent("", func(*state, component, goal) bool { return true })
