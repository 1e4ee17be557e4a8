package capi

import (
	"context"
	_ "embed"
	"slices"
	"strings"
	"sync"
	"testing"

	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/capi/objects"
	"example.com/watchbill/providers/kube/connection"
	"example.com/watchbill/providers/kube/diff"
	"example.com/watchbill/providers/kube/schema"
	pt "example.com/watchbill/providers/providertest"
)

//go:embed testdata/class.yaml
var harbourClass string

var currentAPI = connection.API{Group: objects.APIGroup, Version: objects.V1beta2}

// leaves lists the paths of all the single values that a schema allows.
func leaves(s *schema.Schema, path ...string) (paths [][]string) {
	switch {
	case s.Items != nil:
		return leaves(s.Items, diff.Under(path, "[]")...)
	case len(s.Properties) == 0:
		return [][]string{path}
	}
	for name, property := range s.Properties {
		paths = append(paths, leaves(property, diff.Under(path, name)...)...)
	}
	return paths
}

// wantEveryFieldReached walks the schema that the connection's server publishes,
// and looks for each field in the form that creates a cluster.
func wantEveryFieldReached(c *pt.Conn, class, version string) {
	c.T.Helper()
	override := document{"overrides": []document{{"name": "berth"}}}
	group := []document{{"name": "a", "variables": override}}
	f, _ := c.Form(pt.Ask{Name: "create", Values: form.Values{
		"class": class, "controlPlane": document{"variables": override}, "machineDeployments": group, "machinePools": group,
	}})
	api := connection.API{Group: objects.APIGroup, Version: version}
	all := leaves(must(c.Provider.(*provider).clusterSchema(c.T.Context(), api)).At("spec"))
	if len(all) < 80 {
		c.T.Fatalf("the schema has only %d fields", len(all))
	}
	for _, path := range all {
		dotted := strings.Join(path, ".")
		switch {
		// Cluster API refuses or drops it, and an import names it.
		case strings.HasSuffix(dotted, ".definitionFrom"):
			continue
		// One choice stands for the class's name and namespace.
		case strings.HasPrefix(dotted, "topology.class"):
			path = []string{"class"}
		// Each variable is a field of its own.
		case strings.HasPrefix(dotted, "topology.variables."):
			path = []string{"variables", "berth"}
		}
		field := f
		for _, name := range slices.DeleteFunc(path, func(name string) bool { return name == "topology" || name == "workers" }) {
			if name == "[]" && field != nil && len(field.Fields) == 0 {
				field = field.Item
			} else {
				field = field.Get(strings.Replace(name, "[]", "0", 1))
			}
			if field != nil && (field.Hidden || field.ReadOnly) {
				field = nil
			}
		}
		if field == nil {
			c.T.Errorf("spec.%s cannot be set", dotted)
		}
	}
}

func wantSaid(t testing.TB, plan *pt.Plan, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !plan.Says(text) {
			t.Errorf("%q does not say %q: %v", plan.Title, text, plan.Consequences)
		}
	}
}

// carryOut checks the plan's words, and runs it to success.
func carryOut(c *pt.Conn, ask pt.Ask, says ...string) *pt.Plan {
	c.T.Helper()
	plan := c.Plan(ask)
	wantSaid(c.T, plan, says...)
	if op := c.Finish(plan); op.Progress.State != ops.StateSucceeded {
		c.T.Fatalf("%s ended %s: %s", ask, op.Progress.State, op.Progress.Message)
	}
	return plan
}

func wantRefusal(c *pt.Conn, ask pt.Ask, path, text string) {
	c.T.Helper()
	_, err := c.TryPlan(ask)
	got, onField := pt.Problems(err)[path]
	if !onField && path == "" && err != nil {
		got = err.Error()
	}
	if !strings.Contains(got, text) {
		c.T.Errorf("%s with %s: got %v %v; want %q at %q", ask, providers.JSON(ask.Values), err, pt.Problems(err), text, path)
	}
}

// firstProblem watches until the connection is down, and says why.
func firstProblem(t *testing.T, setup pt.Setup) string {
	c := &pt.Conn{Setup: setup, T: t, Sink: &pt.Sink{}}
	ctx, stop := context.WithCancel(t.Context())
	var watching sync.WaitGroup
	defer watching.Wait()
	defer stop()
	watching.Go(func() { must(setup.Provider()).Watch(ctx, c.Sink) })
	var problem error
	c.Await("the connection to be down", func() bool { _, problem = c.Sink.State(); return problem != nil })
	return problem.Error()
}
