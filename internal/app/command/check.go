package command

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/watchbill/internal/app/config"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/service/connections"
	"example.com/watchbill/internal/service/rename"
	"example.com/watchbill/providers"
	"example.com/watchbill/store"
)

type checkCommand struct {
	configFlags
	dataFlag
	Timeout time.Duration `default:"2m" help:"How long each connection may take."`
	All     bool          `help:"Name every cluster, not just the first few of each team."`
}

func (c checkCommand) Run(ctx context.Context, log *slog.Logger) error {
	if c.Config == "" && c.Kubeconfig == "" {
		return errors.New("give --config or --kubeconfig")
	}
	cfg, err := c.load()
	if err != nil {
		return err
	}
	// Stopped rather than read-only, so that the rights to write are still asked about.
	stopped := func() *ops.WriteStop { return &ops.WriteStop{By: auth.Watchbill} }
	connections, err := openConnections(cfg, stopped, Options{}, log)
	if err = errors.Join(err, checkFiles(cfg)); err != nil {
		return err
	}
	if err := c.checkFolder(ctx, cfg, log); err != nil {
		return err
	}
	failed := 0
	for _, connection := range connections {
		failed += c.try(ctx, connection, cfg.Teams)
	}
	if failed > 0 {
		return fmt.Errorf("%d of the checks failed", failed)
	}
	return nil
}

// checkFolder says what a start would say of the data folder, which may be in use and is not changed.
func (c checkCommand) checkFolder(ctx context.Context, cfg config.Config, log *slog.Logger) (err error) {
	if store.IsNew(c.Data) {
		fmt.Printf("The config is valid. It was compared with no stored data, as %s holds none; --data names another folder.\n", c.Data)
		return nil
	}
	s, err := store.OpenToRead(c.Data, log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	key, keyErr := reviewKey(ctx, s, cfg.KeyFile)
	plan, err := rename.Review(ctx, s.Queries, cfg.Names())
	if err = errors.Join(keyErr, err); err != nil {
		return err
	}
	fmt.Println("The config is valid.")
	if key.isOther {
		fmt.Println("At the next start: Another encryption key is taken, and what was encrypted under the former one cannot be read.")
	}
	for _, change := range plan.Changes {
		fmt.Println("At the next start:", change)
	}
	for _, warning := range plan.Warnings {
		fmt.Println("Warning:", warning)
	}
	return nil
}

func checkFiles(cfg config.Config) (err error) {
	if cfg.KeyFile != "" {
		_, err = readKey(cfg.KeyFile)
	}
	if cfg.TLS.CertFile != "" {
		_, tlsErr := (&certificate{files: cfg.TLS}).current(nil)
		err = errors.Join(err, tlsErr)
	}
	return err
}

func (c checkCommand) try(ctx context.Context, connection connections.Connection, teams fleet.Teams) (failed int) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	fmt.Printf("\nConnection %s (%s): %s\n", connection.Name, connection.Definition.Title, connection.Provider.Endpoint())
	var findings []providers.Finding
	if checker, ok := connection.Provider.(providers.Checker); ok {
		findings = checker.Check(ctx)
	}
	clusters, err := listOnce(ctx, connection.Provider)
	if err != nil {
		findings = append(findings, providers.Finding{Title: "List the clusters", Problem: err.Error()})
	}
	for _, finding := range findings {
		if finding.Problem == "" {
			fmt.Println("  ok    ", finding.Title)
			continue
		}
		failed++
		fmt.Printf("  FAILED %s: %s\n", finding.Title, strings.TrimSpace(finding.Problem+"\n         "+finding.Advice))
	}
	if err == nil {
		c.preview(connection.Name, clusters, teams)
	}
	return failed
}

// preview applies the rules alone. Clusters that were created or moved in Watchbill keep their team.
func (c checkCommand) preview(connection string, clusters []fleet.Cluster, teams fleet.Teams) {
	byOwner := map[string][]string{}
	for _, cluster := range clusters {
		owner := "No team, so operators only"
		if matching := teams.Matching(connection, cluster.Identity); len(matching) == 1 && !cluster.OperatorsOnly {
			owner = "Team " + matching[0]
		} else if len(matching) > 1 {
			owner = "Matching " + english.Listed(matching) + ", so operators only"
		}
		byOwner[owner] = append(byOwner[owner], fmt.Sprintf("%q", cluster.Name))
	}
	if len(clusters) == 0 {
		fmt.Println("  It has no clusters.")
	}
	for _, owner := range slices.Sorted(maps.Keys(byOwner)) {
		names := slices.Sorted(slices.Values(byOwner[owner]))
		shown := english.Some(names)
		if c.All {
			shown = strings.Join(names, ", ")
		}
		fmt.Printf("  %s (%d): %s\n", owner, len(names), shown)
	}
}
