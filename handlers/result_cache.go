package handlers

import (
	"slices"
	"sync"
	"time"
)

const (
	// The signed-out count as one account.
	maxCachedPerAccount = 16 << 20
	maxCached           = 128 << 20
	// minCachedSize is what the smallest value counts as, which bounds their number.
	minCachedSize = 8 << 10
)

// accountCache keeps values in memory for a while. An account that is over its share loses its own oldest.
// When all together are too much, the account that uses most does.
type accountCache[V any] struct {
	mu       sync.Mutex
	byKey    map[string]*cached[V]
	accounts map[string]*share[V]
	size     int
}

type cached[V any] struct {
	account, key string
	value        V
	size         int
	expiry       *time.Timer
}

// share is one account's values, the oldest first.
type share[V any] struct {
	values []*cached[V]
	size   int
}

func newAccountCache[V any]() *accountCache[V] {
	return &accountCache[V]{byKey: map[string]*cached[V]{}, accounts: map[string]*share[V]{}}
}

func (c *accountCache[V]) get(key string) (value V, isKept bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if found := c.byKey[key]; found != nil {
		return found.value, true
	}
	return value, false
}

// put replaces what the key had.
func (c *accountCache[V]) put(account, key string, value V, size int, lifetime time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(c.byKey[key])
	added := &cached[V]{account: account, key: key, value: value, size: max(size, minCachedSize)}
	added.expiry = time.AfterFunc(lifetime, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.remove(added)
	})
	own := c.accounts[account]
	if own == nil {
		own = &share[V]{}
		c.accounts[account] = own
	}
	c.byKey[key] = added
	own.values = append(own.values, added)
	own.size += added.size
	c.size += added.size
	for own.size > maxCachedPerAccount {
		c.remove(own.values[0])
	}
	for c.size > maxCached {
		c.remove(c.largest().values[0])
	}
}

func (c *accountCache[V]) largest() *share[V] {
	largest := &share[V]{}
	for _, other := range c.accounts {
		if other.size > largest.size {
			largest = other
		}
	}
	return largest
}

func (c *accountCache[V]) remove(old *cached[V]) {
	if old == nil || c.byKey[old.key] != old {
		return
	}
	old.expiry.Stop()
	delete(c.byKey, old.key)
	own := c.accounts[old.account]
	own.values = slices.DeleteFunc(own.values, func(other *cached[V]) bool { return other == old })
	own.size -= old.size
	c.size -= old.size
	if len(own.values) == 0 {
		delete(c.accounts, old.account)
	}
}
