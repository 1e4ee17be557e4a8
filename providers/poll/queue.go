package poll

import (
	"context"
	"slices"
	"sync"
)

// queue holds the keys of the clusters that wait for a refresh, each once, oldest first.
// Anyone may add to it, and one goroutine takes from it.
type queue struct {
	size  int
	added chan struct{}

	mu   sync.Mutex
	keys []string
}

func newQueue(size int) *queue {
	return &queue{size: size, added: make(chan struct{}, 1)}
}

func (q *queue) add(key string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.keys) >= q.size || slices.Contains(q.keys, key) {
		return
	}
	q.keys = append(q.keys, key)
	select {
	case q.added <- struct{}{}:
	default:
	}
}

// wait blocks until there is a key to take. It reports false if ctx ended first.
func (q *queue) wait(ctx context.Context) bool {
	for ctx.Err() == nil && q.isEmpty() {
		select {
		case <-ctx.Done():
		case <-q.added:
		}
	}
	return ctx.Err() == nil
}

func (q *queue) isEmpty() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.keys) == 0
}

func (q *queue) take(limit int) []string {
	q.mu.Lock()
	defer q.mu.Unlock()
	count := min(limit, len(q.keys))
	taken := slices.Clone(q.keys[:count])
	q.keys = slices.Delete(q.keys, 0, count)
	return taken
}
