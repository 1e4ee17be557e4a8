package sim

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"time"
)

const (
	taskCreate         = "nodepool_create"
	taskUpdate         = "nodepool_update"
	taskDelete         = "nodepool_delete"
	taskRemove         = "nodepool_remove_nodes"
	taskUpgrade        = "nodepool_upgrade"
	taskRepair         = "nodepool_repair"
	taskFix            = "nodepool_fix_vuls"
	taskConfigure      = "nodepool_node_config"
	taskClusterUpgrade = "cluster_upgrade"
)

// taskKinds gives the state that each kind of task keeps its pool in, and the stage it reports.
var taskKinds = map[string]struct{ poolState, stage string }{
	taskCreate:         {"scaling", "CreateNodes"},
	taskUpdate:         {"updating", "UpdateNodePool"},
	taskDelete:         {"deleting", "DrainNodes"},
	taskRemove:         {"removing_nodes", "DrainNodes"},
	taskUpgrade:        {"upgrading", "UpgradeNodes"},
	taskRepair:         {"repairing", "RepairNodes"},
	taskFix:            {"updating", "FixVuls"},
	taskConfigure:      {"updating", "UpdateNodeConfig"},
	taskClusterUpgrade: {"", "UpgradeControlPlane"},
}

type task struct {
	ID, Type, Pool   string
	State            string
	Created, Updated time.Time
	// Todo names the nodes still to visit, and Done holds the instances visited.
	Todo, Done []string
	Drain      bool
	Request    object
	// Waiting says what blocks the task, and Failure is what it will end with.
	Waiting, Failure string
}

// startTask begins work on a pool, or with none on the cluster itself.
func (s *Server) startTask(c *cluster, p *pool, t *task) *task {
	t.ID = s.account.newID("T-", 24)
	t.State = "running"
	t.Created = time.Now()
	t.Updated = time.Now()
	t.Failure = s.nextTaskFailure
	s.nextTaskFailure = ""
	subject := c.Name
	if p != nil {
		t.Pool = p.ID
		p.State = taskKinds[t.Type].poolState
		subject = p.name()
	}
	c.Tasks = appendBounded(c.Tasks, t)
	s.logEvent(c, t, "info", "Started", "Started "+t.Type+" on "+subject)
	return t
}

func (s *Server) taskReply(c *call, t *task) (any, *refusal) {
	return object{"task_id": s.startTask(c.cluster, c.pool, t).ID}, nil
}

func (s *Server) logEvent(c *cluster, t *task, level, reason, message string) {
	c.Events = appendBounded(c.Events, event{
		ID: "e-" + s.account.newUUID(), Task: t.ID, Type: t.Type, Subject: cmp.Or(t.Pool, c.ID),
		Level: level, Reason: reason, Message: message, Time: time.Now(),
	})
}

// stepTask does one piece of a running task's work.
func (s *Server) stepTask(c *cluster, t *task) {
	p := c.pool(t.Pool)
	t.Updated = time.Now()
	switch {
	case t.Failure != "":
		s.endTask(c, t, "fail")
	case t.Type == taskClusterUpgrade:
		s.stepClusterUpgrade(c, t)
	case t.Type == taskDelete && flag(p.Config, "auto_scaling.enable") && number(p.Config, "auto_scaling.min_instances") > 0:
		t.Failure = "the scaling group keeps its minimum number of instances"
		s.endTask(c, t, "failed")
		p.State = "delete_failed"
	case t.Type == taskCreate || t.Type == taskUpdate:
		if !s.resize(c, p) {
			s.endTask(c, t, "success")
		}
	case len(t.Todo) > 0:
		s.visitBatch(c, p, t)
	default:
		finish(c, p, t)
		s.endTask(c, t, "success")
	}
}

// resize moves a pool one step towards its wanted size, and reports whether there was any to take.
func (s *Server) resize(c *cluster, p *pool) (moved bool) {
	for _, n := range p.Nodes {
		if n.State == "initial" {
			n.State = "running"
			moved = true
		}
	}
	wanted := p.wantedSize()
	if len(p.Nodes) > wanted {
		p.Nodes, moved = p.Nodes[:wanted], true // The service picks the nodes, and does not drain them.
	}
	for len(p.Nodes) < wanted {
		s.addNode(c, p, time.Now())
		p.State = "scaling"
		moved = true
	}
	return moved
}

func (s *Server) visitBatch(c *cluster, p *pool, t *task) {
	size := cmp.Or(number(t.Request, "rolling_policy.max_parallelism"), number(t.Request, "rollout_policy.max_parallelism"), 10)
	first := len(t.Done) == 0
	for range min(size, len(t.Todo)) {
		n := p.node(t.Todo[0])
		if n != nil && t.Drain && n.DrainBlocked {
			n.State = "removing"
			if t.Waiting == "" {
				t.Waiting = "Cannot evict a pod from " + n.Name + ": it would violate the pod's disruption budget"
				s.logEvent(c, t, "warning", "DrainBlocked", t.Waiting)
			}
			return
		}
		t.Todo = t.Todo[1:]
		t.Waiting = ""
		if n != nil {
			visit(p, n, t)
			t.Done = append(t.Done, n.InstanceID)
		}
	}
	pause := text(t.Request, "rolling_policy.pause_policy")
	if len(t.Todo) > 0 && (pause == "EveryBatch" || pause == "FirstBatch" && first) {
		t.State = "paused"
	}
}

func visit(p *pool, n *node, t *task) {
	n.Revision++
	switch t.Type {
	case taskRemove, taskDelete:
		p.Nodes = slices.DeleteFunc(p.Nodes, func(other *node) bool { return other == n })
		if at(p.Config, sizePath) != nil {
			put(p.Config, sizePath, float64(len(p.Nodes)))
		}
	case taskUpgrade:
		n.Version = cmp.Or(text(t.Request, "kubernetes_version"), n.Version)
		n.Image = cmp.Or(text(t.Request, "image_id"), n.Image)
	case taskFix:
		asked := texts(t.Request, "vuls")
		n.Vulnerabilities = slices.DeleteFunc(n.Vulnerabilities, func(v string) bool { return len(asked) == 0 || slices.Contains(asked, v) })
	case taskRepair:
		if n.Incident != nil && n.Incident.Kind == ComponentFault && !n.Incident.Incurable {
			n.heal()
		}
	}
}

// finish makes the change to the pool itself that follows the visit of its nodes.
func finish(c *cluster, p *pool, t *task) {
	switch t.Type {
	case taskDelete:
		c.Pools = slices.DeleteFunc(c.Pools, func(other *pool) bool { return other == p })
	case taskConfigure:
		overlay(p.Config, object{"node_config": object{"kubelet_configuration": t.Request["kubelet_config"]}})
	case taskUpgrade:
		for from, to := range map[string]string{"image_id": "scaling_group.image_id", "runtime_version": "kubernetes_config.runtime_version"} {
			if v := text(t.Request, from); v != "" {
				put(p.Config, to, v)
			}
		}
	}
}

func (s *Server) endTask(c *cluster, t *task, state string) {
	t.State = state
	if p := c.pool(t.Pool); p != nil {
		p.State = "active"
	}
	if t.Type == taskClusterUpgrade {
		c.State = "running"
	}
	if t.Failure != "" {
		s.logEvent(c, t, "error", "Failed", t.Failure)
		return
	}
	s.logEvent(c, t, "info", "Ended", "Ended "+t.Type+": "+state)
}

func (t *task) summary() object {
	out := object{"task_id": t.ID, "task_type": t.Type, "state": t.State, "created": stamp(t.Created), "updated": stamp(t.Updated)}
	if t.Failure != "" && t.State != "running" {
		out["error"] = object{"code": "TaskFailed", "message": t.Failure}
	}
	return out
}

func (s *Server) describeTask(c *call) (any, *refusal) {
	t, stage := c.task, taskKinds[c.task.Type].stage
	results, events := []object{}, []object{}
	for _, id := range t.Done {
		results = append(results, object{"data": id, "status": "success"})
	}
	for _, e := range c.cluster.Events {
		if e.Task == t.ID {
			events = append(events, object{
				"level": e.Level, "reason": e.Reason, "message": e.Message, "source": "ACK", "timestamp": strconv.FormatInt(e.Time.UnixMilli(), 10),
			})
		}
	}
	target := object{"id": t.Pool, "type": "nodePool"}
	if t.Pool == "" {
		target = object{"id": c.cluster.ID, "type": "cluster"}
	}
	return overlay(t.summary(), object{
		"cluster_id": c.cluster.ID, "current_stage": stage, "target": target,
		"stages":      []object{{"state": t.State, "message": t.Waiting, "start_time": t.Created.In(beijing).Format(time.DateTime)}},
		"task_result": results, "events": events,
	}), nil
}

func (s *Server) listTasks(c *call) (any, *refusal) {
	var tasks []object
	for _, t := range slices.Backward(c.cluster.Tasks) {
		tasks = append(tasks, t.summary())
	}
	return s.paged(c, tasks, snakePaging("tasks", 10))
}

func (s *Server) listEvents(c *call) (any, *refusal) {
	var events []object
	for _, e := range slices.Backward(c.cluster.Events) {
		if id := c.query.Get("task_id"); id == "" || id == e.Task {
			events = append(events, object{
				"event_id": e.ID, "cluster_id": c.cluster.ID, "source": "task", "type": e.Type, "subject": e.Subject, "time": stamp(e.Time),
				"data": object{"level": e.Level, "reason": e.Reason, "message": e.Message},
			})
		}
	}
	return s.paged(c, events, snakePaging("events", 50))
}

// controlTask makes the handler of a pause, resume or cancel: it moves a task from one of some states to another.
func controlTask(to string, from ...string) handler {
	return func(s *Server, c *call) (any, *refusal) {
		t := c.task
		if t.Type != taskUpgrade && t.Type != taskFix && t.Type != taskClusterUpgrade {
			return nil, serviceError(http.StatusBadRequest, "ErrPauseTask", "TaskOperationNotSupported: %s", t.Type)
		}
		if !slices.Contains(from, t.State) {
			return nil, serviceError(http.StatusBadRequest, "InvalidTaskState", "The task is %s.", t.State)
		}
		t.State = to
		if to == "canceled" {
			s.endTask(c.cluster, t, to)
		}
		return nil, nil
	}
}
