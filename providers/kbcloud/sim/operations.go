package sim

import (
	"slices"
	"time"
)

// dataFault is the reason of a fault that survives a restart; only a rebuild repairs it.
const dataFault = "DataCorrupted"

func (c *component) restartAll(at time.Time) {
	for _, in := range c.instances {
		if in.reason != dataFault {
			in.restart(at)
		}
	}
}

func (s *Server) restartComponent(c *call) (any, error) {
	var req struct{ Component string }
	if err := c.decode(&req); err != nil {
		return nil, err
	}
	comp, _, err := c.target(c.engine.Restart, "restart", req.Component)
	if err != nil {
		return nil, err
	}
	return s.startTask(c, "Restart", succeeds(comp.restartAll))
}

func (s *Server) stop(c *call) (any, error) {
	return s.power(c, c.engine.Stop, "Stop", func(time.Time) { c.db.stopInstances() })
}

func (s *Server) start(c *call) (any, error) {
	return s.power(c, c.engine.Start, "Start", c.db.startInstances)
}

func (s *Server) power(c *call, list []capability, taskType string, effect func(time.Time)) (any, error) {
	if err := c.decode(&struct{}{}); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(c.db.Components, func(comp *component) bool { _, ok := offered(list, c.db.Mode, comp.Type); return ok }) {
		return nil, invalid("engine %s does not offer %s", c.db.Engine, taskType)
	}
	return s.startTask(c, taskType, succeeds(effect))
}

func (s *Server) listUpgrades(c *call) (any, error) {
	comp, _, err := c.target(c.engine.Upgrade, "upgrade", c.query("component"))
	if err != nil {
		return nil, err
	}
	return object{"component": comp.Type, "currentVersion": c.db.Version, "upgradeableVersions": laterVersions(c.db.Version)}, nil
}

func (s *Server) upgrade(c *call) (any, error) {
	var req struct{ Component, Version string }
	if err := c.decode(&req); err != nil {
		return nil, err
	}
	comp, _, err := c.target(c.engine.Upgrade, "upgrade", req.Component)
	if err = firstError(err, oneOf("version", req.Version, laterVersions(c.db.Version)...)); err != nil {
		return nil, err
	}
	return s.startTask(c, "Upgrade", succeeds(func(at time.Time) {
		c.db.Version = req.Version
		comp.restartAll(at)
	}))
}

func (s *Server) promote(c *call) (any, error) {
	var req struct{ ComponentName, InstanceName string }
	if err := c.decode(&req); err != nil {
		return nil, err
	}
	comp, in := c.db.instance(req.InstanceName)
	if in == nil || comp.shardName(in.shard) != req.ComponentName {
		return nil, invalid("component %q has no instance %q", req.ComponentName, req.InstanceName)
	}
	if _, _, err := c.target(c.engine.Promote, "promote", comp.Type); err != nil {
		return nil, err
	}
	if in.leader || in.phase != running {
		return nil, invalid("instance %s is not a running replica", in.name)
	}
	return s.startTask(c, "Switchover", succeeds(func(time.Time) {
		for _, other := range comp.instances {
			if other.shard == in.shard {
				other.leader = other == in
			}
		}
	}))
}

func (s *Server) expose(c *call) (any, error) {
	var req struct {
		Component, Type string
		Enable          *bool
	}
	if err := c.decode(&req); err != nil {
		return nil, err
	}
	var networks []string
	for _, e := range c.engine.Endpoints {
		if e.Component == req.Component && c.db.component(e.Component) != nil {
			networks = append(networks, e.Types...)
		}
	}
	if req.Enable == nil || !slices.Contains(networks, req.Type) {
		return nil, invalid("expose needs enable, and a type that component %q offers: %v", req.Component, networks)
	}
	return s.startTask(c, "Expose", succeeds(func(time.Time) {
		asked := exposure{req.Component, req.Type}
		c.db.exposed = slices.DeleteFunc(c.db.exposed, func(e exposure) bool { return e == asked })
		if *req.Enable {
			c.db.exposed = append(c.db.exposed, asked)
		}
	}))
}

func (s *Server) rebuild(c *call) (any, error) {
	var req struct {
		IgnoreRoleCheck bool
		Requests        []struct {
			BackupName string
			Instances  []named
		}
	}
	if err := c.decode(&req); err != nil {
		return nil, err
	}
	var rebuilt []*instance
	for _, r := range req.Requests {
		for _, asked := range r.Instances {
			comp, in := c.db.instance(asked.Name)
			if in == nil {
				return nil, notFound("instance", asked.Name)
			}
			_, ability, err := c.target(c.engine.Rebuild, "rebuild", comp.Type)
			if err == nil && (r.BackupName != "" || ability.BackupRequired || (ability.InPlace && ability.BackupInPlace)) {
				err = s.checkBackupOf(c.db, r.BackupName)
			}
			if err == nil && in.phase == running && !req.IgnoreRoleCheck {
				err = invalid("instance %s is available and cannot be rebuilt", in.name)
			}
			if err != nil {
				return nil, err
			}
			rebuilt = append(rebuilt, in)
		}
	}
	if len(rebuilt) == 0 {
		return nil, invalid("requests must name an instance")
	}
	return s.startTask(c, "RebuildInstance", succeeds(func(at time.Time) {
		for _, in := range rebuilt {
			in.restart(at)
		}
	}))
}

func (s *Server) restartInstance(c *call) (any, error) {
	in, before := c.instance, *c.instance
	in.phase, in.reason, in.message, in.created = pending, "ContainerCreating", "", s.now
	c.db.setStatus(updating, s.now)
	s.after(s.now.Add(s.pace), func(at time.Time) {
		in.restart(in.created)
		if before.reason == dataFault {
			in.phase, in.reason, in.message = before.phase, before.reason, before.message
		}
		c.db.updateStatus(at)
	})
	return nil, nil
}
