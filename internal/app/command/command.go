// Package command is the watchbill program: its commands, their flags, and the wiring of the services.
package command

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // maintenance windows must work on a host without zone files

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"

	"example.com/watchbill/internal/app/cli"
	"example.com/watchbill/web"
)

type commandLine struct {
	Serve    serveCommand    `cmd:"" help:"Run the console."`
	Demo     demoCommand     `cmd:"" help:"Run the console against simulators, on loopback."`
	Simulate simulateCommand `cmd:"" help:"Run one provider's simulator alone, on loopback."`
	Check    checkCommand    `cmd:"" help:"Try a config's connections, and show which team gets which clusters."`
	Backup   backupCommand   `cmd:"" help:"Copy the database, also while serving."`
	Restore  restoreCommand  `cmd:"" help:"Put a backup in the data folder."`
	Admin    struct {
		Token      adminTokenCommand      `cmd:"" help:"Print a new operator API token."`
		ReplaceKey adminReplaceKeyCommand `cmd:"" help:"Let the next start go on without a lost encryption key."`
	} `cmd:"" help:"Act as whoever holds the data folder."`
	Manifests  manifestsCommand  `cmd:"" help:"Print the CRDs and roles for a Cluster API management cluster."`
	Completion completionCommand `cmd:"" help:"Print what a shell needs to complete commands and flags."`
	Version    versionCommand    `cmd:"" help:"Name this build."`
	cli.Commands

	LogLevel slog.Level `default:"info" help:"The least that is logged: debug, info, warn or error."`
}

// Main runs the command that the process was started with, and exits if it fails.
func Main() {
	if err := run(); err != nil {
		message, code := cli.Explain(err)
		fmt.Fprintln(os.Stderr, "watchbill:", message)
		os.Exit(code)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	var line commandLine
	parser := kong.Must(&line, kong.Name("watchbill"), kong.DefaultEnvars("WATCHBILL"), kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Description("A self-service console for clusters, databases and node pools."), kong.BindTo(ctx, (*context.Context)(nil)))
	kongplete.Complete(parser) // exits if a shell is asking
	parsed, err := parser.Parse(os.Args[1:])
	parser.FatalIfErrorf(err)
	return parsed.Run(slog.New(web.WithRequestIDs(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: line.LogLevel}))))
}
