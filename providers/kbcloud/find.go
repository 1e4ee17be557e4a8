package kbcloud

import (
	"context"
	"slices"
	"strings"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
)

// Prepare notes what is there before the write, so that none of it is later taken for the write's effect.
func (p *provider) Prepare(ctx context.Context, job providers.Job, _ ops.Step) error {
	ps, err := p.pursue(ctx, job)
	if err != nil {
		return err
	}
	if ps.action.taskTypes != nil {
		job.NoteExisting(mapped(ps.recentTasks(time.Now()), task.id))
		ps.noteInstances()
	}
	if ps.action.prepare != nil {
		ps.action.prepare(ps)
	}
	if ps.err != nil {
		return providers.Later(p.poll, "Nothing is sent yet. %s", ps.err)
	}
	return nil
}

func (ps *pursuit) noteInstances() {
	s := ps.current()
	failedBefore := filter(s.instances, func(in instance) bool {
		isBeingRepaired := ps.action.repair && in.Name == ps.goal.Name
		return isFailed(in) && !isBeingRepaired
	})
	ps.run.Learned[learnedFailed] = strings.Join(instanceNames(failedBefore), " ")
	if ps.action.replaces != nil {
		replaced := filter(s.instances, func(in instance) bool { return ps.action.replaces(ps.goal, in) })
		ps.run.Learned[learnedPods] = strings.Join(mapped(replaced, instance.pod), " ")
	}
}

// pod tells an instance's pods apart, which all have the same name.
func (in instance) pod() string { return in.Name + "@" + in.Created }

func (p *provider) Find(ctx context.Context, job providers.Job, _ ops.Step) (providers.Effect, error) {
	ps, err := p.pursue(ctx, job)
	if err != nil {
		return providers.CannotTell, err
	}
	look := ps.action.find
	if ps.action.taskTypes != nil {
		look = (*pursuit).findTask
	}
	effect := look(ps)
	if apperr.CodeOf(ps.err) == apperr.NotFound {
		return providers.CannotTell, nil
	}
	return effect, ps.err
}

// findTask adopts a task only if it is the one new task of this kind, by the connection's user, that has no owner.
func (ps *pursuit) findTask() providers.Effect {
	own := ps.user()
	matching := filter(ps.recentTasks(ps.run.SentAt), func(t task) bool {
		if !ps.action.started(t) || t.Operator != "" && !slices.Contains(own, t.Operator) {
			return false
		}
		mayAdopt, err := ps.job.MayAdopt(ps.ctx, &ps.api.clock, t.ID, t.Created)
		ps.fail(err)
		return mayAdopt
	})
	if len(matching) != 1 || ps.err != nil {
		return providers.CannotTell
	}
	ps.job.Adopt(matching[0].ID)
	return providers.Happened
}

// findByResult is the find of a write whose effect shows at once, and that would do no harm if it arrived twice.
func findByResult(ps *pursuit) providers.Effect {
	if ps.action.follow(ps).State == ops.StateSucceeded {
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

// auditEvent is an entry of the organization's audit trail.
type auditEvent struct {
	ID, ResourceID, Operator string
	HasTask                  bool
	Created                  time.Time `json:"createdAt"`
}

// recentEvents lists the database's audit events from around one of our own times on, and says whether that is all
// of them. A key may lack the right to read them, which must not keep a repair from being sent.
func (ps *pursuit) recentEvents(around time.Time) (events []auditEvent, complete bool) {
	r := ps.provider.reader(ps.ctx, metadataAge)
	events, complete = paged[auditEvent](r, ps.api.org("events")+query(ps.period(ps.windowStart(around))...), "pageNumber")
	return filter(events, func(e auditEvent) bool { return e.ResourceID == ps.goal.Database.ID }), complete
}

func prepareInstanceRestart(ps *pursuit) {
	isIdle := len(ps.unfinishedTasks()) == 0
	events, complete := ps.recentEvents(time.Now())
	eventIDs := mapped(events, func(e auditEvent) string { return e.ID })
	ps.job.NoteExisting(append(mapped(ps.recentTasks(time.Now()), task.id), eventIDs...))
	ps.run.Learned[learnedIdle] = when(isIdle && complete, "true")
}

// findInstanceRestart has no task to go by, and many things replace a pod. So a new pod counts only if no task
// ran meanwhile, and the audit trail has just one new entry for the database, by the connection's user.
func findInstanceRestart(ps *pursuit) providers.Effect {
	in, there := ps.current().findInstance(ps.goal.Name)
	if !there || in.Created == ps.goal.Was || ps.run.Learned[learnedIdle] == "" || len(ps.newTasks()) > 0 {
		return providers.CannotTell
	}
	events, complete := ps.recentEvents(ps.run.SentAt)
	events = filter(events, func(e auditEvent) bool { return ps.job.IsNew(&ps.api.clock, e.ID, e.Created) })
	return happenedIf(complete && len(events) == 1 && !events[0].HasTask && slices.Contains(ps.user(), events[0].Operator))
}
