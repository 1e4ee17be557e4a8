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

func (s *Store) openCache(ctx context.Context) error {
	path := filepath.Join(s.dir, CacheFile)
	writer, readers := openFile(path, "_synchronous=NORMAL")
	version, err := one(ctx, conn{writer}, column[int32], `PRAGMA user_version`)
	isCurrent := err == nil && version == cacheVersion
	if !isCurrent {
		if err := errors.Join(writer.Close(), readers.Close(), RemoveCache(s.dir), os.WriteFile(path, nil, 0o600)); err != nil {
			return err
		}
		writer, readers = openFile(path, "_synchronous=NORMAL")
	}
	s.cacheWriter, s.cache = writer, conn{readers}
	s.closers = append(s.closers, readers, writer)
	if isCurrent {
		return nil
	}
	return transact(ctx, writer, func(c conn) error {
		return c.run(ctx, fmt.Sprintf("%s PRAGMA user_version = %d;", cacheSchema, cacheVersion))
	})
}

// RemoveCache deletes the cache of a data folder that is not open. The next start rebuilds it.
func RemoveCache(dir string) error {
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if err := os.Remove(filepath.Join(dir, CacheFile+suffix)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// CacheFact reads a named value that lives and goes with the cache. It leaves into alone if there is none.
func (q Queries) CacheFact(ctx context.Context, name string, into any) error {
	return q.cache.each(ctx, func(scan scanner) error { return scan(fromJSON{into}) }, `SELECT value FROM facts WHERE name = ?`, name)
}
