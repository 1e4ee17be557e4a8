package store

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/watchbill/internal/model/apperr"
)

// ErrCacheDamaged is the answer of everything that needs the cache, from when damage is met until Rebuild.
// Damage is not looked for at a start, since that would read the whole file.
var ErrCacheDamaged = apperr.Errorf(apperr.Unavailable,
	"Watchbill's copy of the fleet was damaged, and is being rebuilt. Try again in a moment.")

// cachePool is the cache's writer or its readers, whose file can be replaced while the store is in use.
type cachePool struct {
	cache *Cache
	db    atomic.Pointer[sql.DB]
}

func (p *cachePool) ExecContext(ctx context.Context, statement string, args ...any) (sql.Result, error) {
	return p.db.Load().ExecContext(ctx, statement, args...)
}

func (p *cachePool) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if p.cache.isDamaged.Load() {
		return nil, ErrCacheDamaged
	}
	return p.db.Load().QueryContext(ctx, query, args...)
}

func (p *cachePool) BeginTx(ctx context.Context, options *sql.TxOptions) (*sql.Tx, error) {
	if p.cache.isDamaged.Load() {
		return nil, ErrCacheDamaged
	}
	return p.db.Load().BeginTx(ctx, options)
}

// close returns once no statement is under way, so that none can touch the journal of the next file.
func (p *cachePool) close() error {
	db := p.db.Load()
	if db == nil {
		return nil
	}
	err := db.Close()
	for db.Stats().OpenConnections > 0 {
		time.Sleep(time.Millisecond)
	}
	return err
}

// noticeDamage raises the alarm if db is the cache, and err says that it is damaged.
func noticeDamage(db any, err error) error {
	pool, isCache := db.(*cachePool)
	if err == nil || !isCache {
		return err
	}
	cache := pool.cache
	// SQLite has no checksums, so damage within a record shows only as it is decoded.
	_, isGarbled := errors.AsType[*jsontext.SyntacticError](err)
	if (isGarbled || isCorrupt(err)) && cache.isDamaged.CompareAndSwap(false, true) {
		cache.state.log.Warn("the cache is damaged, and will be rebuilt from the providers", "file",
			filepath.Join(cache.state.dir, CacheFile), "error", err)
		select {
		case cache.damage <- struct{}{}:
		default:
		}
	}
	if cache.isDamaged.Load() {
		return ErrCacheDamaged
	}
	return err
}

// Damage gets a token when the cache is found damaged. Whoever fills the cache then calls Rebuild.
func (cache *Cache) Damage() <-chan struct{} { return cache.damage }

// Rebuild replaces the cache with an empty one. If it fails, it can be called again.
func (cache *Cache) Rebuild(ctx context.Context) error {
	cache.isDamaged.Store(true)
	_ = cache.close() // what it could not write is not wanted
	if err := cache.create(ctx); err != nil {
		return err
	}
	select {
	case <-cache.damage:
	default:
	}
	cache.isDamaged.Store(false)
	return nil
}
