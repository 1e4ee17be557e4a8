package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"example.com/watchbill/internal/access"
	"example.com/watchbill/store"
)

type adminTokenCommand struct {
	dataFlag
	Lifetime time.Duration `default:"720h" help:"How long the token lasts."`
}

func (c adminTokenCommand) Run(ctx context.Context, log *slog.Logger) (err error) {
	// With no server in the folder, take it as serve would, so that a token can be made before the first start.
	s, err := openStore(ctx, c.Data, log)
	if errors.Is(err, store.ErrInUse) {
		s, err = store.OpenBeside(ctx, c.Data, log)
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	token, err := access.FolderToken(ctx, s, c.Lifetime)
	if err == nil {
		fmt.Println(token.Secret)
	}
	return err
}
