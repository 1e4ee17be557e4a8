package faults

import (
	"context"
	"net/http/httptest"
	"strings"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	kbcloudsim "example.com/watchbill/providers/kbcloud/sim"
	"example.com/watchbill/providers/providertest"
)

// connectOutsider opens a second client of a simulator, which goes past the proxy and of which Watchbill knows nothing.
func (r *run) connectOutsider(v vendor) providers.Provider {
	server := httptest.NewServer(r.simulators[v.Name])
	r.t.Cleanup(server.Close)
	dir := r.t.TempDir()
	settings, err := r.simulators[v.Name].Settings(server.URL, dir)
	check(r.t, err)
	outsider, err := providertest.Setup{Definition: v.Definition, Settings: settings, Dir: dir}.Provider()
	check(r.t, err)
	return outsider
}

// changeOutside makes a change straight at a simulator, by preference to a cluster that Watchbill is changing.
// A plan that is never submitted supplies the vendor's requests.
func (r *run) changeOutside() {
	v := pick(r.choice, vendors)
	cluster := pick(r.choice, r.clustersOf(v))
	if r.isQuiet(cluster) && r.choice.chance(0.5) {
		return
	}
	action, found := r.pickAction(v, cluster, append([]string{"restart"}, v.scales...))
	if !found {
		return
	}
	root := r.form(action.ID, nil)
	values := r.pickTarget(root)
	if counter := r.pickCounter(root, v); counter != nil {
		size := 2 + r.choice.below(5)
		if r.isAskedFor(cluster, size) {
			return
		}
		values = valueAt(counter.Path, size)
	}
	plan, err := r.plan(r.member, action.ID, values)
	if err != nil || len(plan.Steps) == 0 {
		return
	}
	r.markChanging(cluster.ID, nil)
	if r.sendOutside(v, plan) {
		r.count("outside change")
	}
}

// isAskedFor reports whether an open request wants this size. If someone else set it, the request could rightly
// succeed although its own write was lost, and the check that every success has its write would not hold.
func (r *run) isAskedFor(cluster fleet.Cluster, size int) bool {
	for id := range r.followed {
		if req := r.requests[id]; req != nil && req.touches(cluster.ID) && req.asked == size {
			return true
		}
	}
	return false
}

func (r *run) sendOutside(v vendor, plan ops.Plan) (taken bool) {
	// KubeBlocks Cloud records who started a task, so there the outsider is a person of its own.
	if console, is := r.simulators[v.Name].(*kbcloudsim.Server); is {
		step := plan.Steps[0]
		_, path, _ := strings.Cut(step.Path, kbcloudsim.Organization)
		return console.Act("outsider", step.Method, path, string(step.Body)) == nil
	}
	job := providers.Job{Plan: &plan, Run: &ops.Run{}}
	providers.Driver{
		Provider: r.outsiders[v.Name], Job: job,
		Save: func() error { return nil }, Verify: func(context.Context) error { return nil },
	}.Advance(r.t.Context())
	return job.Run.Step == len(plan.Steps)
}
