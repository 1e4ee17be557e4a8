package store_test

import (
	"bytes"
	"database/sql"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/pubsub"
	"example.com/watchbill/store"
	"example.com/watchbill/store/storetest"
)

var quiet = slog.New(slog.DiscardHandler)

func reopen(t *testing.T, dir string, use func(*store.Store)) {
	t.Helper()
	s, err := store.Open(t.Context(), dir, quiet)
	if err != nil {
		t.Fatal(err)
	}
	use(s)
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
}

func addOperations(t *testing.T, s *store.Store, ops ...ops.Operation) {
	t.Helper()
	err := s.Write(t.Context(), func(tx *store.Tx) (err error) {
		for _, op := range ops {
			err = errors.Join(err, tx.AddOperation(t.Context(), op, nil))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestSecondOpenOfAFolderIsRefused(t *testing.T) {
	if _, err := store.Open(t.Context(), storetest.Open(t).Dir(), quiet); !errors.Is(err, store.ErrInUse) {
		t.Error(err)
	}
}

func TestBrokenCacheIsRebuiltAndHistoryKept(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd ?name#")
	reopen(t, dir, func(s *store.Store) {
		put(t, s, cluster("shop", ""))
		addOperations(t, s, ops.Operation{ID: "kept", Created: time.Now()})
	})
	if err := os.WriteFile(filepath.Join(dir, store.CacheFile), bytes.Repeat([]byte("junk"), 2000), 0o600); err != nil {
		t.Fatal(err)
	}
	reopen(t, dir, func(s *store.Store) {
		if _, err := s.Operation(t.Context(), auth.Everything, "kept"); err != nil || names(t, s, filters.Clusters{}) != nil {
			t.Error(err, names(t, s, filters.Clusters{}))
		}
	})
}

func TestDatabaseOfANewerReleaseIsRefusedUntouched(t *testing.T) {
	dir := t.TempDir()
	reopen(t, dir, func(*store.Store) {})
	path := filepath.Join(dir, store.MainFile)
	db, _ := sql.Open("sqlite3", path)
	_, err := db.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)`)
	if err = errors.Join(err, db.Close()); err != nil {
		t.Fatal(err)
	}
	before, _ := os.ReadFile(path)
	_, err = store.Open(t.Context(), dir, quiet)
	if after, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), "newer Watchbill") || !bytes.Equal(before, after) {
		t.Errorf("changed: %v; error: %v", !bytes.Equal(before, after), err)
	}
}

func TestFailedWriteKeepsAndAnnouncesNothing(t *testing.T) {
	s := storetest.Open(t)
	defer s.Subscribe(func(events []pubsub.Event) { t.Error("announced", events) })()
	failure := errors.New("no")
	err := s.Write(t.Context(), func(tx *store.Tx) error {
		return errors.Join(tx.AddOperation(t.Context(), ops.Operation{ID: "lost", Created: tx.Now}, nil), failure)
	})
	if _, found := s.Operation(t.Context(), auth.Everything, "lost"); !errors.Is(err, failure) || found == nil {
		t.Error(err, found)
	}
}
