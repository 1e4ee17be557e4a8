package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"example.com/watchbill/internal/secret"
	"example.com/watchbill/providers"
	"example.com/watchbill/store"
)

// openFolder opens a data folder for one command. The demo lets anyone in, so it
// must never get real data, and serve must never get the demo's accounts.
func openFolder(ctx context.Context, dir, command string, log *slog.Logger) (*store.Store, error) {
	const setting = "command"
	s, err := store.Open(ctx, dir, log)
	if err != nil {
		return nil, err
	}
	var owner string
	switch err = s.Setting(ctx, setting, &owner); {
	case err != nil:
	case owner == "":
		err = s.Write(ctx, func(tx *store.Tx) error { return tx.SetSetting(ctx, setting, command) })
	case owner != command:
		err = fmt.Errorf("%s is the data folder of `watchbill %s`; give `watchbill %s` one of its own", dir, owner, command)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// loadKey reads the configured key, or else the data folder's own, which it makes if there is none.
func loadKey(configured, dir string) (secret.Key, error) {
	path := configured
	if path == "" {
		path = filepath.Join(dir, "secret.key")
	}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) && configured == "" {
		text = []byte(secret.Generate() + "\n")
		err = providers.WriteFile(path, text)
	}
	if err != nil {
		return secret.Key{}, fmt.Errorf("encryption key: %w", err)
	}
	key, err := secret.Parse(providers.Text(text))
	if err != nil {
		return key, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}
