package conformance

import (
	"context"
	"strings"
	"testing"

	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/kbcloud"
	"example.com/watchbill/providers/kbcloud/sim"
	pt "example.com/watchbill/providers/providertest"
)

// guessing is a provider whose Find gives the same answer without looking.
type guessing struct {
	providers.Provider
	effect providers.Effect
}

func (g guessing) Find(context.Context, providers.Job, ops.Step) (providers.Effect, error) {
	return g.effect, nil
}

// forgetful is a provider whose Find relies on what Send noted, which a crash loses.
type forgetful struct{ providers.Provider }

func (f forgetful) Send(ctx context.Context, job providers.Job, step ops.Step) error {
	job.Run.Learned["sent"] = "true"
	return f.Provider.Send(ctx, job, step)
}

func (f forgetful) Find(ctx context.Context, job providers.Job, step ops.Step) (providers.Effect, error) {
	if job.Run.Learned["sent"] == "" {
		return providers.CannotTell, nil
	}
	return f.Provider.Find(ctx, job, step)
}

type alteration func(providers.Provider) providers.Provider

func suiteOf(alter alteration) pt.Suite {
	definition := kbcloud.Definition
	definition.Open = func(options providers.Options) (providers.Provider, error) {
		provider, err := kbcloud.Definition.Open(options)
		return alter(provider), err
	}
	return pt.Suite{
		Start: func(t *testing.T) pt.Setup {
			simulator, err := sim.Start(providers.SimOptions{Teams: []string{pt.Team}, Clusters: 1})
			if err != nil {
				t.Fatal(err)
			}
			return pt.Simulated(t, definition, simulator)
		},
		Clusters: func(*pt.Conn) []string { return nil },
	}
}

func TestAFaultyFindFailsTheSuite(t *testing.T) {
	sound := func(p providers.Provider) providers.Provider { return p }
	forgets := func(p providers.Provider) providers.Provider { return forgetful{p} }
	always := func(effect providers.Effect) alteration {
		return func(p providers.Provider) providers.Provider { return guessing{p, effect} }
	}
	restart := pt.Change{
		Outcomes: pt.Found,
		Ask:      func(c *pt.Conn) pt.Ask { return pt.Ask{Name: "restart", Cluster: c.Clusters()[0].Name} },
	}
	for name, tc := range map[string]struct {
		alter   alteration
		loss    pt.Loss
		failure string
	}{
		"a sound one passes":               {sound, pt.CrashAfter, ""},
		"it always gives up":               {always(providers.CannotTell), pt.AnswerLost, "ended unknown, but declares succeeded"},
		"it always says that it happened":  {always(providers.Happened), pt.RequestLost, "ended succeeded, but declares unknown"},
		"it always sends again":            {always(providers.SafeToSend), pt.AnswerLost, "2 effects"},
		"unsaved notes last without crash": {forgets, pt.AnswerLost, ""},
		"it relies on unsaved notes":       {forgets, pt.CrashAfter, "ended unknown, but declares succeeded"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			err := survives(newTrial(t, suiteOf(tc.alter), restart), []pt.Cut{{Loss: tc.loss}})
			if (err == nil) != (tc.failure == "") || err != nil && !strings.Contains(err.Error(), tc.failure) {
				t.Errorf("the suite says %v, want %q", err, tc.failure)
			}
		})
	}
}
