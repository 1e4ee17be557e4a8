package kbcloud_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/kbcloud"
	"example.com/watchbill/providers/kbcloud/sim"
	pt "example.com/watchbill/providers/providertest"
)

var everyOverlay = []string{"classCode", "storageClass", "availabilityZone", "nodeGroup", "env", "labels", "annotations"}

// engineOption is an engine with one mode, in which every component has the declaration given for it, if any.
func engineOption(name string, declarations map[string]values) []byte {
	var components, abilities []values
	for _, component := range slices.Sorted(maps.Keys(declarations)) {
		components = append(components, values{"component": component, "instanceTemplate": declarations[component]})
		abilities = append(abilities, values{"component": component})
	}
	return providers.JSON(values{
		"engineName": name, "versions": []string{"1.0"}, "modes": []values{{"name": "only", "components": components}},
		"hscale": abilities, "vscale": abilities, "storageExpansion": abilities,
	})
}

func subsetOf(t *rapid.T, label string, all ...string) []string {
	return slices.DeleteFunc(rapid.Permutation(all).Draw(t, label), func(string) bool { return rapid.IntRange(0, 2).Draw(t, "drop") == 2 })
}

func drawDeclaration(t *rapid.T, dialect sim.Dialect) values {
	overlays, ops := slices.Clone(everyOverlay), []string{"hscale", "vscale"}
	if dialect == sim.Attributes {
		overlays, ops = overlays[1:], append(ops, "storageExpansion")
	}
	var env []values
	for _, name := range subsetOf(t, "env", "TIER", "weight.max", "A/B") {
		env = append(env, values{
			"name":     name,
			"required": rapid.Bool().Draw(t, "required"),
			"default":  rapid.SampledFrom([]string{"x", "x", ""}).Draw(t, "default"),
		})
	}
	return values{
		"names": rapid.SliceOfNDistinct(rapid.StringMatching(`[a-z]([a-z-]?[a-z0-9])?`), 1, 4, rapid.ID).Draw(t, "names"),
		"ops":   subsetOf(t, "ops", ops...), "env": env, string(dialect): subsetOf(t, "overlays", append(overlays, "fromTheFuture")...),
	}
}

// fillIn sets some of a group's fields, mostly to values that are allowed, over those already given.
func fillIn(t *rapid.T, group *form.Field, given values) values {
	filled := values{}
	maps.Copy(filled, given)
	for _, f := range group.Fields {
		was, _ := given[f.Name].(values)
		switch {
		case f.Type == form.Group:
			filled[f.Name] = fillIn(t, f, was)
		case f.Hidden || given[f.Name] != nil || (f.Error == "" && rapid.IntRange(0, 3).Draw(t, "leave") < 3):
		case f.Type == form.Choice:
			filled[f.Name] = rapid.SampledFrom(f.Choices).Draw(t, f.Path).Value
		case f.Type == form.Number && f.Unit != "":
			filled[f.Name] = rapid.SampledFrom([]int{40, 100, 25, 30, 10, 41}).Draw(t, f.Path)
		case f.Type == form.Number:
			filled[f.Name] = rapid.SampledFrom([]int{2, 3, 2, 1, 2, 3, 1, 9, 0}).Draw(t, f.Path)
		case f.Type == form.Text:
			filled[f.Name] = rapid.StringMatching(`[ -~]{1,8}`).Draw(t, f.Path)
		case f.Type == form.Map:
			key := rapid.SampledFrom([]string{"tier", "example.com/a", "b", "c", "apps.kubeblocks.io/instance-template"}).Draw(t, f.Path)
			filled[f.Name] = values{key: rapid.SampledFrom([]string{"a", "b", ""}).Draw(t, "value")}
		}
	}
	return filled
}

func TestFormOffersTheDeclaredOverlaysAndTheSimulatorAcceptsWhatItAccepts(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	// Each case creates and scales a database, so the usual run is short. Pass -rapid.checks for a longer one.
	if flag.Lookup("rapid.checks").Value.String() == "100" {
		check(t, errors.Join(flag.Set("rapid.seed", "4"), flag.Set("rapid.checks", "50")))
	}
	s := pt.Simulated(t, kbcloud.Definition, populated(t, sim.Options{}, 0))
	s.Poll = 10 * time.Millisecond
	c, n, accepted := pt.Open(t, s), 0, map[string]int{}
	// apply runs an ask that the form accepts. The dry run and the write are the simulator's word on it.
	apply := func(t *rapid.T, ask pt.Ask) bool {
		f, draft := c.Form(ask)
		if len(f.Problems()) > 0 {
			return false
		}
		proposal, err := providers.Propose(t.Context(), f, draft)
		if err != nil {
			t.Fatalf("%s: %v %v", ask, err, pt.Problems(err))
		}
		if !proposal.IsEmpty() {
			if op := c.Finish(c.Plan(ask)); op.Progress.State != ops.StateSucceeded {
				t.Fatalf("%s ended %s: %s\n%s", ask, op.Progress.State, op.Progress.Message, proposal.Steps[0].Body)
			}
			accepted[ask.Name]++
		}
		return true
	}
	rapid.Check(t, func(t *rapid.T) {
		dialect := rapid.SampledFrom([]sim.Dialect{sim.Fields, sim.Attributes}).Draw(t, "dialect")
		main := rapid.SampledFrom([]string{"node", "shard"}).Draw(t, "component")
		declarations := map[string]values{main: drawDeclaration(t, dialect)}
		if rapid.Bool().Draw(t, "a plain component too") {
			declarations["proxy"] = nil
		}
		n++
		name := fmt.Sprint("db-", n)
		check(c.T, vendor(c).PutEngine(engineOption("invented", declarations)))
		ask := pt.Ask{Name: "create", Values: values{"name": name, "engine": "invented"}}

		f, draft := c.Form(ask)
		declared, names := declarations[main][string(dialect)].([]string), declarations[main]["names"].([]string)
		overlays := slices.DeleteFunc(slices.Clone(everyOverlay), func(o string) bool { return !slices.Contains(declared, o) })
		want := append([]string{"replicas"}, overlays...)
		group := f.Get("components/" + main + "/instanceTemplates")
		if !slices.Equal(fieldNames(group), names) || (len(draft.Notes) > 0) != slices.Contains(declared, "fromTheFuture") {
			t.Fatalf("templates %v with notes %v", fieldNames(group), draft.Notes)
		}
		for _, template := range group.Fields {
			if !slices.Equal(fieldNames(template), want) {
				t.Fatalf("%s offers %v, want %v", template.Name, fieldNames(template), want)
			}
		}

		// The second round reaches the fields that the first one's choices brought up.
		for range 2 {
			given, _ := ask.Values["components"].(values)
			ask.Values["components"] = fillIn(t, f.Get("components"), given)
			f, _ = c.Form(ask)
		}
		if !apply(t, ask) {
			return
		}
		for _, next := range []pt.Ask{{Name: "scale", Group: main}, {Name: "vscale", Group: main}, {Name: "volume-expand"}} {
			next.Cluster = name
			f, _ := c.Form(next)
			next.Values = fillIn(t, f, nil)
			apply(t, next)
		}
		outside(c, "DELETE", "/clusters/"+name+"?force=true", "")
	})
	for _, action := range []string{"create", "scale", "vscale", "volume-expand"} {
		if accepted[action] == 0 {
			t.Errorf("no %s was accepted, so nothing was shown of it: %v", action, accepted)
		}
	}
	t.Logf("carried out %v", accepted)
}

// BenchmarkFormOf20Templates refreshes a form with every overlay set, as a page does after each choice.
func BenchmarkFormOf20Templates(b *testing.B) {
	s := setup(b, sim.Options{})
	s.Poll = time.Hour
	c := pt.Open(b, s)
	var names []string
	given := values{}
	for i := range 20 {
		names = append(names, fmt.Sprint("rack-", i))
		given[names[i]] = values{
			"replicas":         2,
			"classCode":        "wide.only.node.2c4g.general",
			"storageClass":     "fast-nvme",
			"availabilityZone": []string{zoneA, zoneB, zoneC}[i%3],
			"nodeGroup":        "general",
			"env":              values{"TIER": "gold"},
			"labels":           values{"rack": names[i]},
			"annotations":      values{"example.com/note": "text"},
		}
	}
	check(b, vendor(c).PutEngine(engineOption("wide", map[string]values{"node": {
		"names": names, "fields": everyOverlay, "env": []values{{"name": "TIER"}, {"name": "WEIGHT"}, {"name": "FLAGS"}},
	}})))
	ask := pt.Ask{Name: "create", Values: values{"name": "wide", "engine": "wide", "components": values{"node": templates(given)}}}
	c.Plan(ask)
	request := c.Request(ask)
	request.PlanID = ""
	for b.Loop() {
		f, _, err := providers.Fill(b.Context(), c.Provider, request, ask.Values)
		if err != nil || len(f.Problems()) > 0 {
			b.Fatal(err, f.Problems())
		}
	}
}
