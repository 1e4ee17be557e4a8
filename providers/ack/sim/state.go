package sim

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// object is a JSON object as it travels on the wire.
type object = map[string]any

// account is everything that the simulator remembers across restarts.
type account struct {
	Serial   int
	Clusters []*cluster
}

type cluster struct {
	ID, Name, Version, Spec, Profile string
	State                            string
	Tags                             map[string]string
	AutoMode                         bool
	Addons                           []string
	VSwitches                        []string
	Created                          time.Time
	Pools                            []*pool
	Policies                         []object
	Tasks                            []*task
	Checks                           []*check `json:",omitempty"`
	Events                           []event
	NodeEvents                       []nodeEvent
	// Private makes the cluster's Kubernetes API unreachable.
	Private bool
	// Kubeconfig, when set, is handed out in place of one for the built-in Node API.
	Kubeconfig string `json:",omitempty"`
}

type pool struct {
	ID               string
	State            string
	Created, Updated time.Time
	// Config holds the pool's settings under their wire names.
	Config object
	Nodes  []*node
}

type node struct {
	Name, UID, InstanceID, InstanceType, IP, Zone string
	Version, Image                                string
	State                                         string
	Created                                       time.Time
	Revision                                      int
	Labels                                        map[string]string
	// Managers names the client that last wrote each label through the Node API.
	Managers        map[string]string `json:",omitempty"`
	Tainted         bool
	Vulnerabilities []string
	DrainBlocked    bool
	Incident        *incident
}

type event struct {
	ID, Task, Type, Subject, Level, Reason, Message string
	Time                                            time.Time
}

// keptHistory bounds a cluster's tasks and events, so that a demo can run for weeks.
const keptHistory = 200

// appendBounded adds an item and forgets the oldest beyond keptHistory.
func appendBounded[T any](list []T, item T) []T {
	list = append(list, item)
	return list[max(0, len(list)-keptHistory):]
}

// newID gives an identifier that looks like the vendor's and never repeats.
func (a *account) newID(prefix string, digits int) string {
	a.Serial++
	sum := sha256.Sum256([]byte(strconv.Itoa(a.Serial)))
	return prefix + hex.EncodeToString(sum[:])[:digits]
}

func (a *account) newUUID() string {
	h := a.newID("", 32)
	return fmt.Sprintf("%s-%s-%s-%s-%s", h[:8], h[8:12], h[12:16], h[16:20], h[20:])
}

func find[T any](list []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(list, match); i >= 0 {
		return list[i]
	}
	return nil
}

// cluster finds a cluster by its ID or name.
func (a *account) cluster(key string) *cluster {
	return find(a.Clusters, func(c *cluster) bool { return c.ID == key || c.Name == key })
}

// pool finds a pool by its ID or name.
func (c *cluster) pool(key string) *pool {
	return find(c.Pools, func(p *pool) bool { return p.ID == key || p.name() == key })
}

func (c *cluster) node(name string) (*pool, *node) {
	for _, p := range c.Pools {
		if n := p.node(name); n != nil {
			return p, n
		}
	}
	return nil, nil
}

func (p *pool) node(name string) *node {
	return find(p.Nodes, func(n *node) bool { return n.Name == name })
}

func (p *pool) name() string { return text(p.Config, "nodepool_info.name") }

func (p *pool) nodeNames() []string {
	names := make([]string, len(p.Nodes))
	for i, n := range p.Nodes {
		names[i] = n.Name
	}
	return names
}

// at follows a dotted path through nested objects, and gives nil where it ends early.
func at(o object, path string) any {
	var v any = o
	for key := range strings.SplitSeq(path, ".") {
		parent, _ := v.(object)
		v = parent[key]
	}
	return v
}

// put sets a dotted path, making the objects on the way.
func put(o object, path string, v any) {
	key, rest, nested := strings.Cut(path, ".")
	if !nested {
		o[key] = v
		return
	}
	child, ok := o[key].(object)
	if !ok {
		child = object{}
		o[key] = child
	}
	put(child, rest, v)
}

func text(o object, path string) string { s, _ := at(o, path).(string); return s }
func flag(o object, path string) bool   { b, _ := at(o, path).(bool); return b }
func number(o object, path string) int  { f, _ := at(o, path).(float64); return int(f) }
func list(o object, path string) []any  { l, _ := at(o, path).([]any); return l }

func texts(o object, path string) []string {
	var out []string
	for _, v := range list(o, path) {
		if s, ok := v.(string); ok {
			out = append(out, s)
		}
	}
	return out
}

func objects(o object, path string) []object {
	var out []object
	for _, v := range list(o, path) {
		if item, ok := v.(object); ok {
			out = append(out, item)
		}
	}
	return out
}

// stamp writes a time as the service does: RFC 3339 in China Standard Time.
func stamp(t time.Time) string { return t.In(beijing).Format(time.RFC3339Nano) }

var beijing = time.FixedZone("CST", 8*60*60)
