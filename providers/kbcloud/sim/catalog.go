package sim

import (
	"bytes"
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"example.com/watchbill/providers"
)

//go:embed engines/*.json
var builtinEngines embed.FS

// catalog is what the installation offers. Classes and limits that no file gives are made up to fit the engine.
type catalog struct {
	engines []*engine
	classes []class
	limits  []limits
	dialect Dialect
}

type class struct {
	Engine    string  `json:"engine"`
	Mode      string  `json:"mode"`
	Component string  `json:"component"`
	Code      string  `json:"code"`
	CodeShort string  `json:"codeShort"`
	CPU       float64 `json:"cpu"`
	Memory    float64 `json:"memory"`
	ClassType string  `json:"classType"`
}

type limits struct {
	ID        string         `json:"id"`
	Engine    string         `json:"engine"`
	Mode      string         `json:"mode"`
	Component string         `json:"component"`
	Replicas  *span          `json:"replicas,omitempty"`
	Shards    *span          `json:"shards,omitempty"`
	Volumes   []volumeLimits `json:"volumes,omitempty"`
}

type span struct {
	Min      int   `json:"min"`
	Max      int   `json:"max"`
	Default  int   `json:"default"`
	Step     int   `json:"step"`
	Excludes []int `json:"excludes,omitempty"`
}

type volumeLimits struct {
	Name  string            `json:"name"`
	Title map[string]string `json:"title"`
	span
}

func (s *span) check(what string, n int) error {
	switch {
	case s == nil:
		return nil
	case n < s.Min || (s.Max > 0 && n > s.Max):
		return invalid("%s must be between %d and %d", what, s.Min, s.Max)
	case s.Step > 1 && (n-s.Min)%s.Step != 0:
		return invalid("%s must go in steps of %d from %d", what, s.Step, s.Min)
	case slices.Contains(s.Excludes, n):
		return invalid("%s must not be %d", what, n)
	}
	return nil
}

// load reads a folder's JSON files: engine options, and optionally the answers for classes and resource constraints.
func (c *catalog) load(dir fs.FS) error {
	entries, err := fs.ReadDir(dir, ".")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || strings.HasPrefix(name, ".") || !strings.EqualFold(path.Ext(name), ".json") {
			continue
		}
		if err := c.loadFile(dir, name); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	if len(c.engines) == 0 {
		return errors.New("no .json file holds an engine option")
	}
	return nil
}

func (c *catalog) loadFile(dir fs.FS, name string) error {
	raw, err := fs.ReadFile(dir, name)
	if err != nil {
		return err
	}
	raw = []byte(providers.Text(raw))
	if bytes.HasPrefix(bytes.TrimSpace(raw), []byte("[")) {
		var classes []class
		err := json.Unmarshal(raw, &classes)
		c.classes = append(c.classes, classes...)
		return err
	}
	var list struct{ Items []limits }
	if json.Unmarshal(raw, &list) == nil && len(list.Items) > 0 && list.Items[0].Component != "" {
		c.limits = append(c.limits, list.Items...)
		return nil
	}
	return c.put(raw)
}

// put adds an engine option, or replaces the one of the same name.
func (c *catalog) put(raw []byte) (err error) {
	if c.dialect != "" {
		if raw, err = translate(raw, c.dialect); err != nil {
			return err
		}
	}
	e, err := parseEngine(raw)
	if err != nil {
		return err
	}
	if i := slices.Index(c.engines, c.engine(e.Name)); i >= 0 {
		c.engines[i] = e
	} else {
		c.engines = append(c.engines, e)
	}
	return nil
}

func (c *catalog) engine(name string) *engine {
	for _, e := range c.engines {
		if e.Name == name {
			return e
		}
	}
	return nil
}

// dialectOf lets one simulator serve engines of both dialects, each by its own rules.
func (c *catalog) dialectOf(e *engine) Dialect {
	d := cmp.Or(c.dialect, e.dialect())
	for _, other := range c.engines {
		d = cmp.Or(d, other.dialect())
	}
	return cmp.Or(d, Attributes)
}

func (c *catalog) classesOf(engine, mode, component string) []class {
	var found []class
	for _, cl := range c.classes {
		if cl.Engine == engine && cl.Mode == mode && cl.Component == component {
			found = append(found, cl)
		}
	}
	if found != nil {
		return found
	}
	for _, cpu := range []float64{1, 2, 4, 8, 16} {
		short := fmt.Sprintf("%gc%gg", cpu, 2*cpu)
		code := strings.Join([]string{engine, mode, component, short, "general"}, ".")
		found = append(found, class{engine, mode, component, code, short, cpu, 2 * cpu, "general"})
	}
	c.classes = append(c.classes, found...)
	return found
}

func (c *catalog) class(db *database, component, code string) (class, error) {
	for _, cl := range c.classesOf(db.Engine, db.Mode, component) {
		if cl.Code == code {
			return cl, nil
		}
	}
	return class{}, invalid("class %q is not offered for %s in mode %s", code, component, db.Mode)
}

func (c *catalog) limitsOf(e *engine, mode, component string) limits {
	for _, l := range c.limits {
		if l.Engine == e.Name && l.Mode == mode && l.Component == component {
			return l
		}
	}
	l := limits{
		ID: strings.Join([]string{e.Name, mode, component}, "."), Engine: e.Name, Mode: mode, Component: component,
		Replicas: &span{Min: 1, Max: 9, Default: 3, Step: 1},
		Volumes:  []volumeLimits{{"data", map[string]string{"en-US": "Data"}, span{Min: 10, Max: 2000, Default: 20, Step: 5}}},
	}
	if d := e.declaration(mode, component); d != nil {
		n := len(d.Names)
		l.Replicas = &span{Min: 1, Max: max(9, 4*n), Default: max(3, n), Step: 1}
	} else if mode == "standalone" {
		l.Replicas = &span{Min: 1, Max: 1, Default: 1, Step: 1}
	}
	if strings.Contains(component, "shard") {
		l.Shards = &span{Min: 2, Max: 16, Default: 2, Step: 1}
	}
	return l
}

// environment is a Kubernetes cluster that databases run in. Its last zone exists but is not enabled.
type environment struct {
	name, title, id, region string
	kubeBlocks              string
	networkModes            []string
}

var environments = []environment{
	{
		name: "production", title: "Production", id: "5f0c1f4e-8a53-4c1b-9d52-000000000001", region: "eu-west-1",
		kubeBlocks: "1.0.2", networkModes: []string{"HeadlessService", "HostNetwork", "NodePort"},
	},
	{
		name: "staging", title: "Staging", id: "5f0c1f4e-8a53-4c1b-9d52-000000000002", region: "eu-north-1",
		kubeBlocks: "0.9.5", networkModes: []string{"HeadlessService", "NodePort"},
	},
}

type storageClass struct {
	name, title         string
	enabled, expandable bool
	minSizeGi           int
}

// storageClasses are the same in every environment; the first is the default.
var storageClasses = []storageClass{
	{"standard-ssd", "Standard SSD", true, true, 0},
	{"fast-nvme", "Fast NVMe", true, true, 20},
	{"local-disk", "Local disk", true, false, 0},
	{"retired-hdd", "Retired HDD", false, true, 0},
}

func findEnvironment(name string) (environment, bool) {
	i := slices.IndexFunc(environments, func(e environment) bool { return e.name == name })
	return environments[max(i, 0)], i >= 0
}

func findStorageClass(name string) storageClass {
	for _, s := range storageClasses {
		if s.name == name {
			return s
		}
	}
	return storageClass{}
}

func (e environment) allZones() []string {
	return []string{e.region + "a", e.region + "b", e.region + "c", e.region + "d"}
}

func (e environment) zones() []string { return e.allZones()[:3] }

// nodeGroups are those with nodes in one of the zones, or all of them when no zone is given.
func (e environment) nodeGroups(zones ...string) []string {
	groups := []string{"general"}
	for _, z := range e.zones() {
		if len(zones) == 0 || slices.Contains(zones, z) {
			groups = append(groups, "high-memory-"+z[len(z)-1:])
		}
	}
	return groups
}
