package connection

import (
	"context"
	"sync"
	"time"
)

// cached holds metadata that changes only when the server is upgraded.
type cached[T any] struct {
	mu      sync.Mutex
	value   T
	expires time.Time
}

const metadataLife = 10 * time.Minute

// get loads outside the lock, so that a slow caller cannot hold another past its deadline.
func (c *cached[T]) get(ctx context.Context, load func(context.Context) (T, error)) (T, error) {
	c.mu.Lock()
	value := c.value
	fresh := time.Now().Before(c.expires)
	c.mu.Unlock()
	if fresh {
		return value, nil
	}
	value, err := load(ctx)
	if err == nil {
		c.set(value, time.Now().Add(metadataLife))
	}
	return value, err
}

func (c *cached[T]) set(value T, expires time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.value = value
	c.expires = expires
}
