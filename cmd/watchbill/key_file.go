package main

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"

	"example.com/watchbill/internal/disk"
	"example.com/watchbill/internal/secret"
	"example.com/watchbill/store"
)

// loadKey reads the configured key, or else the data folder's own, which it makes if there is none.
func loadKey(configured, dir string) (secret.Key, error) {
	path := cmp.Or(configured, filepath.Join(dir, store.KeyFile))
	key, err := readKey(path)
	if configured != "" || !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	if err := disk.Write(path, []byte(secret.Generate()+"\n")); err != nil {
		return key, err
	}
	return readKey(path)
}
