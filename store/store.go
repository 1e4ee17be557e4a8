// Package store holds all SQL. watchbill.db keeps what exists only here and commits
// durably; cache.db mirrors the providers and is rebuilt rather than migrated.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"example.com/watchbill/internal/fleet"
)

// ErrInUse means that Open could not have the folder to itself.
var ErrInUse = errors.New("another Watchbill is using this data folder")

// Store is an open data folder. Reads are methods of Queries, and writes of Tx.
type Store struct {
	Queries
	// Now is the clock. Tests may replace it before they use the store.
	Now func() time.Time

	dir         string
	log         *slog.Logger
	lock        *os.File
	mainWriter  *sql.DB
	closers     []*sql.DB
	stop        atomic.Pointer[fleet.WriteStop]
	seeds       atomic.Pointer[map[string]string]
	subscribing sync.RWMutex
	subscribers map[*func([]fleet.Event)]struct{}

	cacheWriter, cacheReaders *cachePool
	isCacheDamaged            atomic.Bool
	cacheDamage               chan struct{}
}

// Queries reads both files: from the pools of readers in a Store, and in a Tx with its own writes seen.
type Queries struct {
	main, cache conn
	key         Cipher
}

// Open takes the data folder for this process alone, creating and migrating it as needed.
func Open(ctx context.Context, dir string, log *slog.Logger) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := lockFolder(dir)
	if err != nil {
		return nil, err
	}
	s := newStore(dir, log)
	s.lock = lock
	if err := s.open(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// OpenToRead opens watchbill.db, of whatever release, for a short command while a server may hold the folder.
// It neither creates nor migrates it, and cannot read the cache.
func OpenToRead(dir string, log *slog.Logger) (*Store, error) {
	if err := checkNotLost(dir); err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(dir, MainFile)); err != nil {
		return nil, fmt.Errorf("%s is not a Watchbill data folder: %w", dir, err)
	}
	s := newStore(dir, log)
	s.openMain()
	return s, nil
}

// OpenBeside is OpenToRead for a command that also writes, and so needs this release's format.
func OpenBeside(ctx context.Context, dir string, log *slog.Logger) (*Store, error) {
	s, err := OpenToRead(dir, log)
	if err != nil {
		return nil, err
	}
	if err := s.requireCurrentSchema(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func newStore(dir string, log *slog.Logger) *Store {
	s := &Store{Now: time.Now, dir: dir, log: log, subscribers: map[*func([]fleet.Event)]struct{}{}, cacheDamage: make(chan struct{}, 1)}
	s.cacheWriter, s.cacheReaders = &cachePool{store: s}, &cachePool{store: s}
	return s
}

func lockFolder(dir string) (*os.File, error) {
	lock, err := os.OpenFile(filepath.Join(dir, lockFile), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = lock.Close()
		return nil, fmt.Errorf("%s: %w (%w)", dir, ErrInUse, err)
	}
	return lock, nil
}

func (s *Store) open(ctx context.Context) error {
	if err := checkNotLost(s.dir); err != nil {
		return err
	}
	// SQLite would create it readable by everyone; its journal copies this mode.
	file, err := os.OpenFile(filepath.Join(s.dir, MainFile), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	s.openMain()
	if err := s.migrate(ctx); err != nil {
		return err
	}
	if err := errors.Join(s.loadWriteStop(ctx), s.loadSeeds(ctx)); err != nil {
		return err
	}
	return s.openCache(ctx)
}

func (s *Store) openMain() {
	writer, readers := openFile(filepath.Join(s.dir, MainFile), "_synchronous=FULL&_foreign_keys=on&_secure_delete=on")
	s.mainWriter, s.main = writer, conn{readers}
	s.closers = append(s.closers, readers, writer)
}

// Dir is the data folder.
func (s *Store) Dir() string { return s.dir }

// Ping reports whether both files can be read.
func (s *Store) Ping(ctx context.Context) error {
	return errors.Join(s.main.run(ctx, `SELECT 1 FROM settings LIMIT 1`), s.cache.run(ctx, `SELECT 1 FROM facts LIMIT 1`))
}

// Close releases the data folder.
func (s *Store) Close() error {
	err := s.closeCache()
	for _, db := range s.closers {
		err = errors.Join(err, db.Close())
	}
	if s.lock != nil {
		err = errors.Join(err, s.lock.Close())
	}
	return err
}

// Subscribe has listen called after each commit with what changed, until cancel is
// called. It runs on the writer's goroutine, so it must not block or write.
func (s *Store) Subscribe(listen func([]fleet.Event)) (cancel func()) {
	s.subscribing.Lock()
	defer s.subscribing.Unlock()
	s.subscribers[&listen] = struct{}{}
	return func() {
		s.subscribing.Lock()
		defer s.subscribing.Unlock()
		delete(s.subscribers, &listen)
	}
}

// Publish tells subscribers of a change that is not in the store.
func (s *Store) Publish(events ...fleet.Event) {
	if len(events) == 0 {
		return
	}
	s.subscribing.RLock()
	defer s.subscribing.RUnlock()
	for listen := range s.subscribers {
		(*listen)(events)
	}
}
