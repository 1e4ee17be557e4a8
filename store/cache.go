package store

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
)

//go:embed cache.sql
var cacheSchema string

// cacheVersion changes with the schema, so that a cache of any other shape is thrown away.
var cacheVersion = int32(crc32.ChecksumIEEE([]byte(cacheSchema))>>1 | 1)

const cachePragmas = "_synchronous=NORMAL"

func (s *Store) openCache(ctx context.Context) error {
	s.cache = conn{s.cacheReaders}
	writer, readers := openFile(filepath.Join(s.dir, CacheFile), cachePragmas)
	s.cacheWriter.db.Store(writer)
	s.cacheReaders.db.Store(readers)
	version, err := one(ctx, conn{writer}, column[int32], `PRAGMA user_version`)
	if err == nil && version == cacheVersion {
		return nil
	}
	return s.RebuildCache(ctx)
}

// createCache takes the place of a cache that is closed.
func (s *Store) createCache(ctx context.Context) error {
	path := filepath.Join(s.dir, CacheFile)
	if err := errors.Join(RemoveCache(s.dir), os.WriteFile(path, nil, 0o600)); err != nil {
		return err
	}
	writer, readers := openFile(path, cachePragmas)
	s.cacheWriter.db.Store(writer)
	s.cacheReaders.db.Store(readers)
	return transact(ctx, writer, func(c conn) error {
		return c.run(ctx, fmt.Sprintf("%s PRAGMA user_version = %d;", cacheSchema, cacheVersion))
	})
}

func (s *Store) closeCache() error { return errors.Join(s.cacheReaders.close(), s.cacheWriter.close()) }

// RemoveCache deletes the cache of a data folder that is not open. The next start rebuilds it.
func RemoveCache(dir string) error {
	for _, name := range withJournals(CacheFile) {
		if err := os.Remove(filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// CacheFact reads a named value that lives and goes with the cache. It leaves into alone if there is none.
func (q Queries) CacheFact(ctx context.Context, name string, into any) error {
	return q.cache.each(ctx, func(scan scanner) error { return scan(fromJSON{into}) }, `SELECT value FROM facts WHERE name = ?`, name)
}
