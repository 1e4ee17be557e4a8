// Package disk replaces files in one step, so that a reader or a crash never finds half of one,
// and sets room aside for a full disk.
package disk

import (
	"errors"
	"os"
	"path/filepath"
)

// Write replaces the private file at path with content.
func Write(path string, content []byte) error {
	return Replace(path, func(partial string) error { return os.WriteFile(partial, content, 0o600) })
}

// Replace has fill write a private file, which takes the place of path once it is whole and on disk.
func Replace(path string, fill func(partial string) error) error {
	partial, err := os.CreateTemp(filepath.Dir(path), ".partial-*")
	if err != nil {
		return err
	}
	defer func() { _, _ = partial.Close(), os.Remove(partial.Name()) }() // gone already, unless it failed
	if err := fill(partial.Name()); err != nil {
		return err
	}
	if err := partial.Sync(); err != nil {
		return err
	}
	if err := os.Rename(partial.Name(), path); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
