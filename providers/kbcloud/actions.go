package kbcloud

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
)

// level is what an action or a panel belongs to.
type level int

const (
	onCluster level = iota
	onGroup
	onMember
	onConnection
)

// subject is what an action or a panel is about: a database, and at the lower levels its component and instance.
type subject struct {
	*state
	component component
	instance  instance
}

// action is one thing that can be done, from its offer to its end. Each makes exactly one write.
type action struct {
	name, title, help            string
	level                        level
	primary, destructive, repair bool
	// offered says whether the engine option offers it; nil means always.
	offered func(subject) bool
	// statuses are those of the database in which it applies; none means while it is up.
	statuses []string
	// blocked gives a further reason why it does not apply now.
	blocked func(private, fleet.Health) string
	form    func(*editor) providers.Draft

	// taskTypes is set if the server answers with a task: the names that the task's type may have, in lower case.
	taskTypes []string
	// replaces is set if new pods are all that the task leaves to see. It says which instances get one.
	replaces func(goal, instance) bool
	// prepare notes, just before the write, what find will need.
	prepare func(*pursuit)
	// learn notes what the answer to another kind of write says.
	learn func(run *ops.Run, id string)
	// find looks for another kind of write whose answer was lost.
	find func(*pursuit) providers.Effect
	// follow says how far the database is from the asked state, after the task if there is one.
	follow func(*pursuit) ops.Progress
}

var actions = []*action{
	createAction, restoreDeletedAction, undeleteAction, purgeAction,
	hscaleAction, vscaleAction, onlineAction,
	promoteAction, offlineAction, restartInstanceAction, rebuildAction,
	backupAction, restoreAction, backupPolicyAction, deleteBackupAction, expandAction, reconfigureAction, upgradeAction, exposeAction,
	createAccountAction, resetPasswordAction, deleteAccountAction,
	restartAction, stopAction, startAction, copyAction, settingsAction, deleteAction,
}

func actionNamed(name string) *action {
	a, _ := find(actions, func(a *action) bool { return a.name == name })
	return a
}

// offers names the conditional actions and panels that the engine option offers at one level.
func offers(on subject, at level) (names []string) {
	for _, a := range actions {
		if a.level == at && a.offered != nil && a.offered(on) {
			names = append(names, a.name)
		}
	}
	for _, p := range panels {
		if p.level == at && p.offered != nil && p.offered(on) {
			names = append(names, p.name)
		}
	}
	return names
}

// forComponent offers an action for the subject's component.
func forComponent(list func(engine) abilities) func(subject) bool {
	return func(on subject) bool { return list(on.engine).offers(on.Mode, on.component.Type) }
}

// forAnyComponent offers a database's action if one component of its mode has it.
func forAnyComponent(list func(engine) abilities) func(subject) bool {
	return func(on subject) bool {
		return slices.ContainsFunc(on.engine.mode(on.Mode).Components, func(c modeComponent) bool {
			return list(on.engine).offers(on.Mode, c.Type)
		})
	}
}

var (
	whileUp      = []string{statusRunning, statusUpdating, statusAbnormal, statusFailed}
	whileItLasts = append([]string{statusCreating, statusStopping, statusStopped}, whileUp...)
)

// unavailable says why the action does not apply now. A status that Watchbill does not know is left to the server.
func (a *action) unavailable(status string, target private, health fleet.Health) string {
	allowed := a.statuses
	if allowed == nil {
		allowed = whileUp
	}
	if _, known := statuses[status]; known && !slices.Contains(allowed, status) {
		return fmt.Sprintf("The database is %s.", strings.ToLower(status))
	}
	if a.blocked != nil {
		return a.blocked(target, health)
	}
	return ""
}

// target is a record of the mirror that can have actions and panels.
type target struct {
	level         level
	group, member string
	health        fleet.Health
	private       private
}

func targetsOf(cluster *fleet.Detail) []target {
	if cluster == nil {
		return []target{{level: onConnection}}
	}
	decode := func(raw json.RawMessage) (p private) {
		_ = json.Unmarshal(raw, &p) // Without it, only what is always offered is.
		return p
	}
	targets := []target{{onCluster, "", "", cluster.Health, decode(cluster.Private)}}
	for _, g := range cluster.Groups {
		targets = append(targets, target{onGroup, g.Key, "", g.Health, decode(g.Private)})
	}
	for _, m := range cluster.Members {
		targets = append(targets, target{onMember, m.Group, m.Key, m.Health, decode(m.Private)})
	}
	return targets
}

func (t target) has(name string, at level, offered func(subject) bool) bool {
	return t.level == at && (offered == nil || slices.Contains(t.private.Offers, name))
}

func (*provider) Actions(cluster *fleet.Detail) (offered []fleet.Action) {
	status := cmp.Or(cluster, &fleet.Detail{}).Phase
	for _, t := range targetsOf(cluster) {
		for _, a := range actions {
			if t.has(a.name, a.level, a.offered) {
				offered = append(offered, fleet.Action{
					Name: a.name, Title: a.title, Help: a.help, Group: t.group, Member: t.member,
					Unavailable: a.unavailable(status, t.private, t.health), Primary: a.primary, Destructive: a.destructive, Repair: a.repair,
				})
			}
		}
	}
	return offered
}

// readSubject reads afresh what a request is about, and checks that the engine still offers it.
func (r *reader) readSubject(request providers.Request, at level, offered func(subject) bool) subject {
	if (at == onConnection) != (request.Cluster == nil) {
		r.fail(apperr.ErrNotFound)
	}
	if request.Cluster == nil {
		return subject{}
	}
	on, there := subject{state: r.readState(request.Cluster.UID, request.Cluster.Name)}, true
	switch at {
	case onGroup:
		componentType, _, _ := strings.Cut(request.Group, "/")
		on.component, there = on.findComponent(componentType)
	case onMember:
		on.instance, there = on.findInstance(request.Member)
		on.component, _ = on.findComponent(on.instance.Component)
	case onCluster, onConnection:
	}
	switch {
	case !there && request.Fault != nil:
		r.fail(apperr.Errorf(apperr.Conflict, "The instance %s has been replaced.", request.Member))
	case !there:
		r.fail(apperr.Errorf(apperr.NotFound, "%s no longer has %s.", on.Name, cmp.Or(request.Member, request.Group)))
	case offered != nil && !offered(on):
		r.fail(apperr.Errorf(apperr.Conflict, "The engine %s does not offer this here.", on.engine.title()))
	}
	return on
}

// canCancel asks the server's task types whether one of these names allows it.
func (p *provider) canCancel(ctx context.Context, isType func(name string) bool) (bool, error) {
	type taskType struct {
		Name         string
		AllowActions []string
	}
	r := p.reader(ctx, metadataAge)
	can := slices.ContainsFunc(cached[list[taskType]](r, route("taskTypes")).Items, func(t taskType) bool {
		return isType(t.Name) && slices.ContainsFunc(t.AllowActions, func(a string) bool { return strings.EqualFold(a, "cancel") })
	})
	if status := providers.StatusOf(r.err); status == http.StatusNotFound || status == http.StatusForbidden {
		return false, nil
	}
	return can, r.err
}
