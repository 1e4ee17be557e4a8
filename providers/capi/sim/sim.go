// Package sim is a Cluster API management cluster in miniature, for the demo. It speaks Kubernetes'
// wire protocol, with just enough make-believe controllers to scale, upgrade and repair. It proves
// nothing about Cluster API itself: that is the lab's job.
package sim

import (
	"bytes"
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers"
)

// historyLength is how many events a watch can resume across.
const historyLength = 4096

type simulator struct {
	options providers.SimOptions
	closed  chan struct{}
	stop    func()
	running sync.WaitGroup

	mu    sync.RWMutex
	state state
	// clusters is sorted by key.
	clusters []*cluster
	// due holds when each cluster next needs the controllers.
	due map[*cluster]int64
	// history holds the newest events, one for each resource version up to state.Version.
	history []event
	// news is closed, and replaced, when history grows.
	news chan struct{}
}

// state is what the state file holds: the differences from the fleet that the options give.
type state struct {
	Started int64
	Version uint64
	Classes map[string]*class
	Changed map[string]*cluster
}

type event struct {
	kind      *kind
	eventType string
	meta      metadata
	object    []byte
}

// Start makes the fleet and starts its controllers.
func Start(options providers.SimOptions) (providers.Simulator, error) {
	if len(options.Teams) == 0 {
		options.Teams = []string{"default"}
	}
	s := &simulator{
		options: options, closed: make(chan struct{}), news: make(chan struct{}), due: map[*cluster]int64{},
		state: state{Started: time.Now().UnixMilli(), Version: 1, Classes: map[string]*class{}, Changed: map[string]*cluster{}},
	}
	s.stop = sync.OnceFunc(func() { close(s.closed) })
	resumed, err := options.LoadState(&s.state)
	if err != nil {
		return nil, fmt.Errorf("the Cluster API simulator's state: %w", err)
	}
	s.seed()
	if !resumed {
		s.stageTrouble()
	}
	if err := options.SaveState(s.state); err != nil {
		return nil, err
	}
	s.running.Go(s.runControllers)
	return s, nil
}

func (s *simulator) Close() error {
	s.stop()
	s.running.Wait()
	return nil
}

func (s *simulator) Settings(url, dir string) (map[string]any, error) {
	path, err := filepath.Abs(filepath.Join(dir, "capi.kubeconfig"))
	if err != nil {
		return nil, err
	}
	// No credentials: client-go sends none over plain HTTP.
	kubeconfig := encode(fields{
		"apiVersion": "v1", "kind": "Config", "current-context": "simulated",
		"clusters": []fields{{"name": "simulated", "cluster": fields{"server": url}}},
		"contexts": []fields{{"name": "simulated", "context": fields{"cluster": "simulated"}}},
	})
	return fields{"kubeconfig": path}, os.WriteFile(path, kubeconfig, 0o600)
}

func (s *simulator) Rules(team string) (owns, creates []fleet.Rule) {
	return []fleet.Rule{{Namespace: team}}, []fleet.Rule{{Namespace: team}}
}

func (s *simulator) runControllers() {
	ticker := time.NewTicker(min(max(s.options.Pace/4, 10*time.Millisecond), 100*time.Millisecond))
	defer ticker.Stop()
	for {
		select {
		case <-s.closed:
			return
		case now := <-ticker.C:
			if err := s.runDue(now.UnixMilli()); err != nil {
				slog.Warn("The Cluster API simulator could not save its state", "error", err)
			}
		}
	}
}

func (s *simulator) runDue(now int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	// A bounded share each time keeps requests answered when a whole fleet is due.
	const share = 200
	before, done := s.state.Version, 0
	for c, due := range s.due {
		if due <= now && done < share {
			done++
			s.reconcile(c, now)
		}
	}
	if s.state.Version == before {
		return nil
	}
	return s.options.SaveState(s.state)
}

func (s *simulator) reconcile(c *cluster, now int64) {
	next := int64(never)
	moved := s.change(c, func() {
		if class, found := s.classOf(c.Namespace, decode[clusterSpec](c.Spec)); found || c.Deleted != 0 {
			next = pass{c, now, s.options.Pace.Milliseconds()}.reconcile(class)
		}
	})
	switch {
	case c.Gone:
		delete(s.due, c)
		s.clusters = slices.DeleteFunc(s.clusters, func(other *cluster) bool { return other == c })
	case moved:
	case next == never:
		delete(s.due, c)
	default:
		s.due[c] = next
	}
}

func (s *simulator) classOf(namespace string, spec clusterSpec) (classSpec, bool) {
	class := s.state.Classes[cmp.Or(spec.Topology.ClassRef.Namespace, namespace)]
	if class == nil || spec.Topology.ClassRef.Name != className {
		return classSpec{}, false
	}
	return decode[classSpec](class.Spec), true
}

// change runs edit, and publishes each of the cluster's objects that then reads differently.
func (s *simulator) change(c *cluster, edit func()) (moved bool) {
	before := c.everything()
	was := map[string][]byte{}
	for key, o := range before {
		was[key] = encode(o)
	}
	edit()
	after := c.everything()
	// Only a move in the Cluster's own status restarts the clock of its conditions.
	if key := clusters.plural + "/" + c.Name; !bytes.Equal(encode(before[key].Status), encode(after[key].Status)) {
		c.Changed = time.Now().UnixMilli()
		after = c.everything()
	}
	if c.Versions == nil {
		c.Versions = map[string]uint64{}
	}
	start := s.state.Version
	for _, key := range slices.Sorted(maps.Keys(before)) {
		if after[key].Metadata.UID != before[key].Metadata.UID {
			s.publish("DELETED", before[key])
			delete(c.Versions, key)
			delete(was, key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(after)) {
		if old, existed := was[key]; !existed {
			c.Versions[key] = s.publish("ADDED", after[key])
		} else if !bytes.Equal(old, encode(after[key])) {
			c.Versions[key] = s.publish("MODIFIED", after[key])
		}
	}
	if s.state.Version == start {
		return false
	}
	s.state.Changed[c.key()], s.due[c] = c, 0
	return true
}

// everything renders all of a cluster's objects, by "plural/name".
func (c *cluster) everything() map[string]object {
	all := map[string]object{}
	for _, k := range ownedKinds {
		for _, o := range c.objects(k) {
			all[k.plural+"/"+o.Metadata.Name] = o
		}
	}
	return all
}

func (s *simulator) publish(eventType string, o object) (version uint64) {
	s.state.Version++
	o.Metadata.ResourceVersion = strconv.FormatUint(s.state.Version, 10)
	if len(s.history) == 2*historyLength {
		s.history = slices.Clone(s.history[historyLength:])
	}
	s.history = append(s.history, event{o.kind, eventType, o.Metadata, encode(o)})
	close(s.news)
	s.news = make(chan struct{})
	return s.state.Version
}

// search finds where a cluster's key is, or would be, in s.clusters.
func (s *simulator) search(key string) (int, bool) {
	return slices.BinarySearchFunc(s.clusters, key, func(c *cluster, key string) int { return strings.Compare(c.key(), key) })
}

// find returns an object by name. What a cluster owns is named after it, followed by a dash.
func (s *simulator) find(k *kind, namespace, name string) (object, bool) {
	var candidates []object
	if class := s.state.Classes[namespace]; class != nil {
		candidates = class.objects(k)
	}
	for prefix := name; prefix != ""; prefix = prefix[:max(strings.LastIndex(prefix, "-"), 0)] {
		if i, found := s.search(namespace + "/" + prefix); found {
			candidates = append(candidates, s.clusters[i].objects(k)...)
		}
	}
	if i := slices.IndexFunc(candidates, func(o object) bool { return o.Metadata.Name == name }); i >= 0 {
		return candidates[i], true
	}
	return object{}, false
}
