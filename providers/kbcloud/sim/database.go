package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Phases of databases and instances.
const (
	creating = "Creating"
	running  = "Running"
	updating = "Updating"
	stopping = "Stopping"
	stopped  = "Stopped"
	deleting = "Deleting"
	abnormal = "Abnormal"
	failed   = "Failed"
	pending  = "Pending"
)

// database is a cluster in the shape of both the create request and the answer to a read.
type database struct {
	ID                string        `json:"id"`
	Name              string        `json:"name"`
	DisplayName       string        `json:"displayName,omitempty"`
	Engine            string        `json:"engine"`
	Mode              string        `json:"mode"`
	Version           string        `json:"version"`
	Environment       string        `json:"environmentName"`
	Project           string        `json:"project"`
	Status            string        `json:"status"`
	TerminationPolicy string        `json:"terminationPolicy"`
	SchedulingPolicy  string        `json:"schedulingPolicy"`
	NodeGroup         string        `json:"nodeGroup,omitempty"`
	Zones             []string      `json:"availabilityZones,omitempty"`
	SingleZone        bool          `json:"singleZone"`
	Components        []*component  `json:"components"`
	Backup            backupPolicy  `json:"backup"`
	Window            *window       `json:"maintainceWindow,omitempty"`
	ParamTemplates    []templateUse `json:"paramTpls,omitempty"`
	InitOptions       []initValues  `json:"initOptions,omitempty"`
	NetworkMode       string        `json:"networkMode,omitempty"`
	Extra             object        `json:"extra,omitempty"`
	Created           time.Time     `json:"createdAt"`
	Updated           time.Time     `json:"updatedAt"`

	tags       []tag
	accounts   []account
	exposed    []exposure
	parameters map[string]string
	tasks      []*task
	restore    *restoration
	recycled   time.Time
	purged     bool
}

type window struct {
	StartHour int    `json:"startHour"`
	EndHour   int    `json:"endHour"`
	Weekdays  string `json:"weekdays"`
}

type exposure struct{ component, network string }

type component struct {
	Name         string     `json:"name"`
	Type         string     `json:"component"`
	Shards       int        `json:"compNum,omitempty"`
	Replicas     int        `json:"replicas"`
	ClassCode    string     `json:"classCode"`
	CPU          float64    `json:"cpu"`
	Memory       float64    `json:"memory"`
	StorageClass string     `json:"storageClass,omitempty"`
	Volumes      []volume   `json:"volumes,omitempty"`
	Templates    []template `json:"instanceTemplates,omitempty"`

	instances []*instance
	offline   []*instance
}

type volume struct {
	Name    string  `json:"name"`
	Storage float64 `json:"storage"`
}

type instance struct {
	name, template, zone, node string
	shard                      int
	leader                     bool
	phase, reason, message     string
	created                    time.Time
}

func (db *database) live() bool { return !db.purged && db.recycled.IsZero() }

func (db *database) component(componentType string) *component {
	for _, c := range db.Components {
		if c.Type == componentType {
			return c
		}
	}
	return nil
}

func (db *database) instance(name string) (*component, *instance) {
	for _, c := range db.Components {
		if in := findInstance(c.instances, name); in != nil {
			return c, in
		}
	}
	return nil, nil
}

func findInstance(list []*instance, name string) *instance {
	if i := slices.IndexFunc(list, func(in *instance) bool { return in.name == name }); i >= 0 {
		return list[i]
	}
	return nil
}

func (db *database) setStatus(status string, at time.Time) { db.Status, db.Updated = status, at }

// updateStatus derives the status from the instances, once nothing is in progress.
func (db *database) updateStatus(at time.Time) {
	status, total := running, 0
	for _, c := range db.Components {
		for _, in := range c.instances {
			total++
			if in.phase == failed {
				status = abnormal
			}
		}
	}
	if total == 0 {
		status = stopped
	}
	db.setStatus(status, at)
}

func (in *instance) restart(at time.Time) {
	in.phase, in.reason, in.message, in.created = running, "", "", at
}

func (c *component) template(name string) *template {
	for i := range c.Templates {
		if c.Templates[i].Name == name {
			return &c.Templates[i]
		}
	}
	return nil
}

func (c *component) shardName(shard int) string {
	if c.Shards == 0 {
		return c.Name
	}
	return fmt.Sprintf("%s-s%d", c.Name, shard)
}

// reconcile adds and removes instances until they match the component's counts, as the operator would.
func (db *database) reconcile(c *component, at time.Time) {
	templates := c.Templates
	if len(templates) == 0 {
		templates = []template{{Replicas: c.Replicas}}
	}
	existing := c.instances
	c.instances = nil
	for shard := range max(c.Shards, 1) {
		first := len(c.instances)
		for _, t := range templates {
			var kept []*instance
			for _, in := range existing {
				if in.shard == shard && in.template == t.Name && len(kept) < t.Replicas {
					kept = append(kept, in)
				}
			}
			c.instances = append(c.instances, kept...)
			for range t.Replicas - len(kept) {
				c.instances = append(c.instances, db.schedule(c, shard, t, at))
			}
		}
		set := c.instances[first:]
		if len(set) > 0 && !slices.ContainsFunc(set, func(in *instance) bool { return in.leader }) {
			set[0].leader = true
		}
	}
}

// schedule names a new instance and places it: in its template's zone if it has one, else in the emptiest zone
// that the database may use. Anti-affinity gives each instance of a zone a host of its own.
func (db *database) schedule(c *component, shard int, t template, at time.Time) *instance {
	in := &instance{template: t.Name, shard: shard, phase: running, created: at}
	prefix := db.Name + "-" + c.shardName(shard)
	if t.Name != "" {
		prefix += "-" + t.Name
	}
	for ordinal := 0; in.name == ""; ordinal++ {
		name := fmt.Sprintf("%s-%d", prefix, ordinal)
		if findInstance(c.instances, name) == nil && findInstance(c.offline, name) == nil {
			in.name = name
		}
	}
	load := map[string]int{}
	for _, other := range c.instances {
		if other.shard == shard {
			load[other.zone]++
		}
	}
	zones := db.Zones
	if len(zones) == 0 {
		env, _ := findEnvironment(db.Environment)
		zones = env.zones()
	}
	if db.SingleZone {
		zones = zones[:1]
	}
	in.zone = cmp.Or(t.Zone, slices.MinFunc(zones, func(a, b string) int { return load[a] - load[b] }))
	host := 1
	if db.SchedulingPolicy != "Disabled" {
		host += load[in.zone]
	}
	in.node = fmt.Sprintf("node-%s-%d", in.zone, host)
	return in
}
