package providertest

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/internal/form"
	"example.com/watchbill/providers"
)

// effects returns a count of what the change does upstream from now on.
func (change Change) effects(c *Conn) func(*Operation) int {
	if change.Effects == nil {
		return func(op *Operation) int { return op.accepted[len(op.plan.Steps)-1] }
	}
	before := change.Effects(c)
	return func(*Operation) int { return change.Effects(c) - before }
}

func (s Suite) happensOnce(t *testing.T, change Change) []fleet.Step {
	c := s.open(t)
	ask := change.Ask(c)
	secrets, before := s.Secrets(c), len(c.Writes())
	plan := c.Plan(ask)
	if writes := c.Writes()[before:]; len(writes) > 0 {
		t.Errorf("planning wrote upstream: %v", writes)
	}
	if plan.Title == "" || len(plan.Steps) == 0 || len(plan.Consequences) == 0 {
		t.Fatalf("a plan needs a title, steps and consequences: %+v", plan.Proposal)
	}
	effects := change.effects(c)
	op := c.Finish(plan)
	if op.Progress.State != fleet.StateSucceeded || effects(op) != 1 {
		t.Fatalf("ended %s with %d effects: %s", op.Progress.State, effects(op), op.Progress.Message)
	}
	if plan.Creates != nil {
		if made := c.Cluster(plan.Creates.Name); made.UID != op.Run.CreatedUID {
			t.Errorf("the run says that it created %q, but the mirror has %q", op.Run.CreatedUID, made.UID)
		}
	}
	secrets = append(secrets, typedSecrets(plan.Form)...)
	checkSecretsAbsent(t, "the plan", providers.JSON(plan.visible()), secrets)
	checkSecretsAbsent(t, "the run or its progress", providers.JSON([]any{op.Run, op.Progress}), secrets)
	checkSecretsAbsent(t, "the mirror", c.Sink.Dump(), secrets)
	return plan.Steps
}

func typedSecrets(f *form.Field) (secrets []string) {
	f.Walk(func(field *form.Field) bool {
		if field.Type == form.Secret && field.IsSet() {
			secrets = append(secrets, field.Text())
		}
		return true
	})
	return secrets
}

func checkSecretsAbsent[T ~string | ~[]byte](t *testing.T, where string, text T, secrets []string) {
	t.Helper()
	for _, secret := range secrets {
		inJSON := strings.Trim(string(providers.JSON(secret)), `"`)
		spellings := []string{secret, inJSON, base64.StdEncoding.EncodeToString([]byte(secret))}
		if secret != "" && slices.ContainsFunc(spellings, func(spelling string) bool { return strings.Contains(string(text), spelling) }) {
			t.Errorf("the secret %q is in %s", secret, where)
		}
	}
}

func (s Suite) isRefusedWhenReadOnly(t *testing.T, change Change) {
	c := s.open(t)
	plan := c.Plan(change.Ask(c))
	effects := change.effects(c)
	c.ReadOnly = true
	c.Restart()
	before := len(c.Writes())
	op := c.Start(plan)
	for range 3 {
		op.Advance()
	}
	if op.Run.HasSent() || op.Progress.State == fleet.StateSucceeded || len(c.Writes()) > before || effects(op) != 0 {
		t.Errorf("a write got past the read-only guard, or was not known to be stopped by it (wrap the error with %%w): %+v, %+v", op.Run, op.Progress)
	}
}

func (s Suite) findsAMovedState(t *testing.T, change Change) {
	c := s.open(t)
	plan := c.Plan(change.Ask(c))
	change.Move(c)
	before := len(c.Writes())
	op := c.Finish(plan)
	if op.Progress.State != fleet.StateOutdated || len(c.Writes()) > before {
		t.Errorf("ended %s (%s) after the writes %v; want outdated and none", op.Progress.State, op.Progress.Message, c.Writes()[before:])
	}
}

// cutsOf meets each step with each loss. Neighbours of one kind share a run, but for the last
// step, after which a run may end unknown.
func cutsOf(steps []fleet.Step) (runs [][]Cut) {
	for _, loss := range Losses {
		for i, step := range steps {
			if i == 0 || i == len(steps)-1 || step.Name != steps[i-1].Name {
				runs = append(runs, nil)
			}
			runs[len(runs)-1] = append(runs[len(runs)-1], Cut{i, loss})
		}
	}
	return runs
}

func (s Suite) survives(t *testing.T, change Change, cuts []Cut) {
	c := s.open(t)
	plan := c.Plan(change.Ask(c))
	effects := change.effects(c)
	op := c.Finish(plan, cuts...)
	if len(op.cuts) > 0 {
		t.Fatalf("the step made no write through Options.Wrap with the context that it was given; ended %s: %s", op.Progress.State, op.Progress.Message)
	}
	switch state, n := op.Progress.State, effects(op); {
	case state == fleet.StateSucceeded && n == 1:
		if plan.Creates != nil && op.Run.CreatedUID == "" {
			t.Error("the new cluster's UID was not learned, so its team would not own it")
		}
	case state == fleet.StateUnknown && n <= 1:
		t.Logf("ended unknown with %d effects", n)
	default:
		t.Errorf("ended %s with %d effects, want one effect or unknown: %s", state, n, op.Progress.Message)
	}
}
