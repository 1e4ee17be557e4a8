package nubes

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
)

// The keys of Run.Learned.
const (
	learnedDraft       = "draft"
	learnedFaults      = "faults"
	learnedFault       = "lastFault"
	learnedUnconfirmed = "doubtSince"
)

// maxFaults is how many server faults the steps before the run may meet, which are safe to repeat.
const maxFaults = 5

// execution is one operation on its way through Nubes' steps.
type execution struct {
	*provider
	providers.Job
	goal goal
}

func (p *provider) newExecution(job providers.Job, g goal) execution {
	return execution{provider: p, Job: job, goal: g}
}

// redacting keeps the plan's secrets out of the errors of calls made with the context.
func (e execution) redacting(ctx context.Context) context.Context {
	return withSecrets(ctx, secretsOf(e.Plan.Steps))
}

// secretsOf finds the values that the steps carry and do not show.
func secretsOf(steps []ops.Step) (secrets []string) {
	for _, s := range steps {
		var sent, shown valueRequest
		if json.Unmarshal(s.Body, &sent) != nil || json.Unmarshal(s.Shown, &shown) != nil || sent == shown {
			continue
		}
		var masked []string
		leaves(shown.Value, nil, func(path []string, value any) {
			if value == form.Mask {
				masked = append(masked, strings.Join(append(path, ""), "/"))
			}
		})
		leaves(sent.Value, nil, func(path []string, value any) {
			at := strings.Join(append(path, ""), "/")
			isMasked := slices.ContainsFunc(masked, func(above string) bool { return strings.HasPrefix(at, above) })
			text := jsonText(value)
			if isMasked && text != "" {
				secrets = append(secrets, text)
			}
		})
	}
	return secrets
}

func (e execution) instanceUID() string { return cmp.Or(e.goal.Instance, e.Run.CreatedUID) }

func (e execution) draftUID() string { return e.Run.Learned[learnedDraft] }
