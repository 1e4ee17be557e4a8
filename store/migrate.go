package store

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

// schema returns the migrator, the file's version and this release's.
func (s *State) schema(ctx context.Context) (migrator *goose.Provider, has, wants int64, err error) {
	files, _ := fs.Sub(migrations, "migrations") // the name is a constant
	if migrator, err = goose.NewProvider(goose.DialectSQLite3, s.mainWriter, files); err != nil {
		return nil, 0, 0, err
	}
	has, wants, err = migrator.GetVersions(ctx)
	if isCorrupt(err) {
		return nil, 0, 0, fmt.Errorf("%s is damaged (%w). %s", filepath.Join(s.dir, MainFile), err, restoreAdvice(s.dir))
	}
	if err != nil {
		return nil, 0, 0, fmt.Errorf("read %s: %w", filepath.Join(s.dir, MainFile), err)
	}
	if has > wants {
		err = fmt.Errorf("%s is from a newer Watchbill (format %d; this one reads up to %d), and was left untouched",
			filepath.Join(s.dir, MainFile), has, wants)
	}
	return migrator, has, wants, err
}

func (s *State) migrate(ctx context.Context) error {
	migrator, has, wants, err := s.schema(ctx)
	if err != nil || has == wants {
		return err
	}
	if has == 0 {
		if err := checkUnused(s.dir); err != nil {
			return err
		}
	} else {
		// Named after the next format, so that a start after a kill half-way keeps the backup that the old release can read.
		backup := filepath.Join(s.dir, fmt.Sprintf("before-format-%d.db", has+1))
		if err := s.Backup(ctx, backup); err != nil {
			return fmt.Errorf("back up before migrating: %w", err)
		}
		s.log.Info("backed up before migrating", "file", backup)
	}
	_, err = migrator.Up(ctx)
	return err
}

func (s *State) requireCurrentSchema(ctx context.Context) error {
	_, has, wants, err := s.schema(ctx)
	if err == nil && has != wants {
		return fmt.Errorf("%s is from an older Watchbill; start this one once to migrate it", s.dir)
	}
	return err
}
