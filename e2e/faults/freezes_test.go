package faults

import (
	"fmt"
	"net/http"
	"time"

	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/policies"
)

// freeze is a time in which a team's changes must not start.
type freeze struct {
	// team is the simulators' name for it, which no rename changes.
	team string
	// from is when the harness first saw it in force, and until when it first asked to lift it.
	from, until time.Time
}

func (f *freeze) covers(team string, at time.Time) bool {
	return f.team == team && at.After(f.from) && (f.until.IsZero() || at.Before(f.until))
}

// freezeLength is long enough for changes to be asked for, and for Watchbill to be killed, meanwhile.
const freezeLength = 20 * pace

// askForFreeze has the admin freeze a team, for longer than any jump of the clock. Only one team is frozen at a time.
func (r *run) askForFreeze() {
	if r.isFrozen {
		return
	}
	const layout, margin = "2006-01-02 15:04", 72 * time.Hour
	now := time.Now().UTC()
	period := policies.Freeze{From: now.Add(-margin).Format(layout), Until: now.Add(margin).Format(layout)}
	rule := form.Values{"name": fmt.Sprint("Freeze ", len(r.requests)), "freezes": []policies.Freeze{period}}
	r.setRules(pick(r.choice, r.app.config.Teams).Name, rule)
}

func (r *run) setRules(team string, rules ...form.Values) {
	plan, err := r.plan(r.admin, ownAction(ops.EditPolicy, team), form.Values{"rules": append([]form.Values{}, rules...)})
	if err != nil || plan.IsEmpty() {
		r.refusals["policy"] = err
		return
	}
	r.submit(r.admin, plan, &request{}, true)
}

// observeFreezes notes those in force, and lifts each once it has lasted or the faults have ended.
// It says whether Watchbill answered.
func (r *run) observeFreezes() bool {
	var policies lists.Page[policies.Policy]
	if r.app.call(r.operator, http.MethodGet, "/policies", nil, &policies) != nil {
		return false
	}
	inForce := map[string]bool{}
	for _, policy := range policies.Items {
		for _, rule := range policy.Rules {
			inForce[rule.Name] = true
			if r.freezes[rule.Name] == nil {
				r.freezes[rule.Name] = &freeze{team: originalName(policy.Team), from: time.Now()}
				r.count("freeze")
			}
			f := r.freezes[rule.Name]
			if time.Since(f.from) < freezeLength && r.isInjecting.Load() {
				continue
			}
			if f.until.IsZero() {
				f.until = time.Now()
			}
			r.setRules(policy.Team)
		}
	}
	for name, f := range r.freezes {
		if f.until.IsZero() && !inForce[name] {
			r.find(noLimitPassed, "%s of %s went although nobody lifted it", name, f.team)
		}
	}
	r.isFrozen = len(inForce) > 0
	return true
}

// unfrozenAt is the first moment, from a given one on, at which a team is not known to be frozen.
func (r *run) unfrozenAt(team string, from time.Time) time.Time {
	for _, f := range r.freezes {
		if f.covers(originalName(team), from) {
			if f.until.IsZero() {
				return time.Now()
			}
			return f.until
		}
	}
	return from
}
