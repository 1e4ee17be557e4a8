package nubes

import (
	"maps"
	"slices"
	"sync"
	"time"

	"example.com/watchbill/providers"
)

// cache is the little that polling keeps: enough to tell what changed, and to
// help a form without reading every instance.
type cache struct {
	mu        sync.Mutex
	services  map[int]service
	instances map[string]cachedInstance
}

// cachedInstance is an instance as polling last saw it.
type cachedInstance struct {
	row listed
	// read is when its details were read; it is zero while they should be read at every poll.
	read time.Time
	// noted is the last job whose end is in the history, or that ended before the first poll.
	noted scalar

	vdc, edge, clusterName string
	policies, groups       []string
}

// readShturval keeps what a create form needs to know of the other clusters.
func (c *cachedInstance) readShturval(params map[string]any) {
	c.vdc = settingText(params, "vdcUid")
	c.edge = settingText(params, "nsxtUid")
	c.clusterName = settingText(params, "clusterName")
	c.policies = nil
	for _, g := range nodeGroups(params) {
		c.policies = append(c.policies, g.policy)
	}
}

func newCache() *cache {
	return &cache{services: map[int]service{}, instances: map[string]cachedInstance{}}
}

// service is a service's metadata as last read, or just its id.
func (c *cache) service(id int) service {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.services[id]
	s.ID = id
	return s
}

func (c *cache) putService(s service) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.services[s.ID] = s
}

func (c *cache) instance(uid string) cachedInstance {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.instances[uid]
}

func (c *cache) put(cached cachedInstance) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.instances[cached.row.UID] = cached
}

func (c *cache) remove(uid string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.instances, uid)
}

// each visits every instance, under the lock.
func (c *cache) each(visit func(cachedInstance)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, cached := range c.instances {
		visit(cached)
	}
}

// sitesInUse are the vDCs and gateways that Shturval clusters are in.
func (c *cache) sitesInUse() map[string]bool {
	used := map[string]bool{}
	c.each(func(cached cachedInstance) {
		used[cached.vdc] = true
		used[cached.edge] = true
	})
	return used
}

// sizingPolicies are those of the team's own clusters, since Nubes does not list them.
func (c *cache) sizingPolicies(scope providers.TeamScope) []string {
	const examples = 20
	users := map[string][]listed{}
	c.each(func(cached cachedInstance) {
		for _, policy := range cached.policies {
			users[policy] = append(users[policy], cached.row)
		}
	})
	policies := slices.DeleteFunc(slices.Sorted(maps.Keys(users)), func(policy string) bool {
		return policy == "" || !slices.ContainsFunc(users[policy], func(row listed) bool { return scope.Owns(row.identity()) })
	})
	return policies[:min(len(policies), examples)]
}
