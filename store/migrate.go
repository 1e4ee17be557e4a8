package store

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pressly/goose/v3"

	"example.com/watchbill/internal/disk"
)

//go:embed migrations/*.sql
var migrations embed.FS

// schema returns the migrator, the file's version and this release's.
func (s *Store) schema(ctx context.Context) (migrator *goose.Provider, has, wants int64, err error) {
	files, _ := fs.Sub(migrations, "migrations") // the name is a constant
	if migrator, err = goose.NewProvider(goose.DialectSQLite3, s.mainWriter, files); err != nil {
		return nil, 0, 0, err
	}
	if has, wants, err = migrator.GetVersions(ctx); err != nil {
		return nil, 0, 0, fmt.Errorf("read %s: %w", filepath.Join(s.dir, MainFile), err)
	}
	if has > wants {
		err = fmt.Errorf("%s is from a newer Watchbill (format %d; this one reads up to %d), and was left untouched",
			filepath.Join(s.dir, MainFile), has, wants)
	}
	return migrator, has, wants, err
}

func (s *Store) migrate(ctx context.Context) error {
	migrator, has, wants, err := s.schema(ctx)
	if err != nil || has == wants {
		return err
	}
	if has > 0 {
		backup := filepath.Join(s.dir, fmt.Sprintf("before-format-%d.db", wants))
		if err := s.Backup(ctx, backup); err != nil {
			return fmt.Errorf("back up before migrating: %w", err)
		}
		s.log.Info("backed up before migrating", "file", backup)
	}
	_, err = migrator.Up(ctx)
	return err
}

func (s *Store) requireCurrentSchema(ctx context.Context) error {
	_, has, wants, err := s.schema(ctx)
	if err == nil && has != wants {
		return fmt.Errorf("%s is from an older Watchbill; start this one once to migrate it", s.dir)
	}
	return err
}

// Backup writes a consistent copy of watchbill.db to path, replacing it only when the copy is whole.
func (s *Store) Backup(ctx context.Context, path string) error {
	if target, err := os.Stat(path); err == nil {
		for _, name := range []string{MainFile, MainFile + "-wal", CacheFile} {
			if own, err := os.Stat(filepath.Join(s.dir, name)); err == nil && os.SameFile(own, target) {
				return fmt.Errorf("%s is the data folder's own file; give the backup another name", path)
			}
		}
	}
	return disk.Replace(path, func(partial string) error { return explain((conn{s.mainWriter}).run(ctx, "VACUUM INTO ?", partial)) })
}
