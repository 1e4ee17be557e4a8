package nubes

import (
	"maps"
	"slices"
	"sync"
	"time"

	"example.com/watchbill/providers"
)

// memory is the little that polling keeps: enough to tell what changed, and to
// help a form without reading every instance.
type memory struct {
	mu        sync.Mutex
	services  map[int]service
	instances map[string]recalled
	wanted    map[string]bool // uids to look at before the next poll
	wake      chan struct{}
}

type recalled struct {
	row listed
	// read is when its details were read; it is zero while they should be read at every poll.
	read time.Time
	// noted is the last job whose end is in the history, or that ended before the first poll.
	noted scalar

	vdc, edge, clusterName string
	policies, groups       []string
}

func newMemory() *memory {
	return &memory{services: map[int]service{}, instances: map[string]recalled{}, wanted: map[string]bool{}, wake: make(chan struct{}, 1)}
}

// service is a service's metadata as last read, or just its id.
func (m *memory) service(id int) service {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.services[id]
	s.ID = id
	return s
}

func (m *memory) keepService(s service) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.services[s.ID] = s
}

func (m *memory) recall(uid string) recalled {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.instances[uid]
}

func (m *memory) keep(r recalled) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.instances[r.row.UID] = r
}

func (m *memory) forget(uid string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.instances, uid)
}

// each visits every instance, under the lock.
func (m *memory) each(visit func(recalled)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range m.instances {
		visit(r)
	}
}

// sitesInUse are the vDCs and gateways that Shturval clusters are in.
func (m *memory) sitesInUse() map[string]bool {
	used := map[string]bool{}
	m.each(func(r recalled) { used[r.vdc], used[r.edge] = true, true })
	return used
}

// sizingPolicies are those of the team's own clusters, since Nubes does not list them.
func (m *memory) sizingPolicies(scope providers.TeamScope) []string {
	const examples = 20
	users := map[string][]listed{}
	m.each(func(r recalled) {
		for _, policy := range r.policies {
			users[policy] = append(users[policy], r.row)
		}
	})
	policies := slices.DeleteFunc(slices.Sorted(maps.Keys(users)), func(policy string) bool {
		return policy == "" || !slices.ContainsFunc(users[policy], func(row listed) bool { return scope.Owns(row.identity()) })
	})
	return policies[:min(len(policies), examples)]
}

func (m *memory) want(uid string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.wanted[uid] = true
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

func (m *memory) takeWanted() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer clear(m.wanted)
	return slices.Collect(maps.Keys(m.wanted))
}
