package cli

import (
	"cmp"
	"context"
	"os"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
)

// fileFlags say which change to plan.
type fileFlags struct {
	File   string            `short:"f" required:"" help:"The change file, or - for standard input." placeholder:"FILE"`
	Set    map[string]string `mapsep:"none" help:"Set a value, such as --set disk/size=40." placeholder:"PATH=VALUE"`
	SetEnv map[string]string `mapsep:"none" help:"Set a secret value from a variable." placeholder:"PATH=VARIABLE"`
}

func (c *client) plan(ctx context.Context, flags fileFlags) (plan ops.Plan, err error) {
	file, err := readChange(flags.File)
	if err != nil {
		return plan, err
	}
	for path, value := range flags.Set {
		file.Values.set(path, value)
	}
	for path, variable := range flags.SetEnv {
		if os.Getenv(variable) == "" {
			return plan, apperr.Errorf(apperr.Invalid, "--set-env: the variable %s is empty.", variable)
		}
		file.Values.set(path, os.Getenv(variable))
	}
	action, err := c.findAction(ctx, file.ChangeFile)
	if err != nil {
		return plan, err
	}
	return call[ops.Plan](ctx, c, "/plans", struct {
		Action fleet.ActionID `json:"action"`
		Values map[string]any `json:"values,omitempty"`
	}{action, file.Values.Values})
}

func showPlan(plan ops.Plan) {
	if plan.IsEmpty() {
		say("%s is as the file asks. There is nothing to change.", plan.ClusterName)
		return
	}
	say("%s (%s)\n", plan.Title, plan.ClusterName)
	for _, change := range plan.Changes {
		say("  %s: %s -> %s", change.Label, cmp.Or(change.Before, "(not set)"), cmp.Or(change.After, "(not set)"))
	}
	for _, consequence := range plan.Consequences {
		say("  [%s] %s", consequence.Severity, consequence.Text)
	}
	for _, block := range plan.Blocks {
		if block.File != nil {
			say("\n%s:\n%s", block.File.Name, block.File.Content)
		}
	}
	say("\nApprovals needed: %d. %s", plan.Approvals, plan.Why)
}

type planCommand struct {
	client
	fileFlags
}

func (c *planCommand) Run(ctx context.Context) error {
	plan, err := c.plan(ctx, c.fileFlags)
	if err != nil {
		return err
	}
	return c.show(plan, func() { showPlan(plan) })
}

type applyCommand struct {
	client
	fileFlags
	waitFlags
	Note     string    `help:"A word to the approver."`
	Confirm  string    `env:"-" help:"The name of what the change deletes." placeholder:"NAME"`
	At       time.Time `xor:"when" help:"When to start, such as 2027-03-01T02:00:00+01:00." placeholder:"TIME"`
	InWindow bool      `xor:"when" help:"Start in the next maintenance window."`
}

func (c *applyCommand) Run(ctx context.Context) error {
	plan, err := c.plan(ctx, c.fileFlags)
	if err != nil {
		return err
	}
	if plan.IsEmpty() {
		return c.show(plan, func() { showPlan(plan) })
	}
	if c.Output == "table" {
		showPlan(plan)
	}
	op, err := call[ops.Operation](ctx, &c.client, "/operations", struct {
		Plan     string    `json:"plan"`
		Note     string    `json:"note,omitempty"`
		Confirm  string    `json:"confirm,omitempty"`
		RunAt    time.Time `json:"runAt,omitzero"`
		InWindow bool      `json:"inWindow,omitempty"`
	}{plan.ID, c.Note, c.Confirm, c.At, c.InWindow})
	if err != nil {
		return err
	}
	return c.follow(ctx, op, c.waitFlags)
}
