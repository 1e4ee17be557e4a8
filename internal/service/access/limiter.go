package access

import (
	"hash/maphash"
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// maxBuckets bounds a Limiter to about a megabyte.
const maxBuckets = 8192

// Limiter limits a rate for each key, in bounded memory. While too many keys are active at once,
// the further ones share one allowance, so a flood of keys never buys a fresh one.
type Limiter struct {
	mu       sync.Mutex
	seed     maphash.Seed
	buckets  map[uint64]*rate.Limiter
	overflow *rate.Limiter
	swept    time.Time
}

// NewLimiter allows each key count events at once, and as many again in each period.
func NewLimiter(count int, period time.Duration) *Limiter {
	return &Limiter{
		seed: maphash.MakeSeed(), buckets: map[uint64]*rate.Limiter{},
		overflow: rate.NewLimiter(rate.Limit(float64(count)/period.Seconds()), count),
	}
}

// Allow counts one event, and reports whether it is within the limit.
func (l *Limiter) Allow(key string, now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.buckets) >= maxBuckets && now.Sub(l.swept) > time.Second {
		l.swept = now
		maps.DeleteFunc(l.buckets, func(_ uint64, b *rate.Limiter) bool { return b.TokensAt(now) >= float64(b.Burst()) })
	}
	hash := maphash.String(l.seed, key)
	bucket, exists := l.buckets[hash]
	if !exists {
		bucket = l.overflow
		if len(l.buckets) < maxBuckets {
			bucket = rate.NewLimiter(l.overflow.Limit(), l.overflow.Burst())
			l.buckets[hash] = bucket
		}
	}
	return bucket.AllowN(now, 1)
}

// Forget gives a key its whole allowance back.
func (l *Limiter) Forget(key string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.buckets, maphash.String(l.seed, key))
}
