package nubes_test

import (
	"maps"
	"slices"
	"testing"

	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/testkit/conformance"
	"example.com/watchbill/providers/nubes"
	"example.com/watchbill/providers/nubes/sim"
	pt "example.com/watchbill/providers/providertest"
)

func suite(behaviour sim.Behaviour, service sim.Service, changes ...pt.Change) pt.Suite {
	for i := range changes {
		// Only the run changes anything, and so only it is never repeated.
		changes[i].Outcomes = pt.SentAgain
		changes[i].StepOutcomes = map[string]pt.Outcomes{"run": pt.Found}
		if changes[i].Effects == nil {
			changes[i].Effects = runs
		}
	}
	return pt.Suite{
		Changes: changes,
		Start: func(t *testing.T) pt.Setup {
			s := setup(t, serving(service))
			s.Upstream.(*sim.Server).Set(behaviour)
			return s
		},
		Clusters: func(c *pt.Conn) (names []string) {
			for _, in := range server(c).Instances() {
				if in.Service == service.ID() {
					names = append(names, in.Name)
				}
			}
			return names
		},
		Secrets: func(c *pt.Conn) []string {
			secrets := []string{sim.Token}
			for _, in := range server(c).Instances() {
				secrets = slices.AppendSeq(secrets, maps.Values(in.Secrets))
			}
			return secrets
		},
		Foreign: func(c *pt.Conn, _ string) []any {
			return []any{upstream(c, foreignSite+"-vdc").UID, upstream(c, foreignSite+"-edge").UID}
		},
	}
}

// creation counts records as well as runs, so that a twin that was never run is seen too.
func creation(ask func(*pt.Conn, form.Values) pt.Ask) pt.Change {
	return pt.Change{
		Name: "create",
		Ask:  func(c *pt.Conn) pt.Ask { return ask(c, nil) },
		Effects: func(c *pt.Conn) int {
			named := slices.DeleteFunc(server(c).Instances(), func(in sim.Instance) bool { return in.Name != "shop" })
			return max(len(named), runs(c))
		},
		Move: func(c *pt.Conn) { edit(c, freeSite+"-vdc", func(in *sim.Instance) { in.Status = "suspended" }) },
	}
}

func change(ask pt.Ask, move func(*sim.Instance)) pt.Change {
	return pt.Change{Name: ask.Name, Ask: func(*pt.Conn) pt.Ask { return ask }, Move: func(c *pt.Conn) { edit(c, prod, move) }}
}

func suspend(in *sim.Instance) { in.Status = "suspended" }

func TestConformanceOfTheFlatSchema(t *testing.T) {
	conformance.Run(t, suite(sim.Behaviour{}, sim.ShturvalFlat(),
		creation(createFlat),
		change(modify(form.Values{"workersCount": 5}), func(in *sim.Instance) { in.Params["workersSizingDisk"] = 200 }),
		change(act("suspend"), suspend),
		change(act("delete"), suspend),
	))
}

// unconfirmed turns every point that the real API leaves open the other way.
var unconfirmed = sim.Behaviour{
	BareMetadata: true, BrowsersOnly: true, DraftChoices: true, DraftsAreLast: true, DeleteFollowUp: true,
	DeletedNamesFree: true, IDsInBody: true,
	IgnoreSearch: true, MaxPageSize: 3, OmitIsCreated: true, RealmsAsText: true, RunAgain: true, RunNamesAnother: true,
	SecondValueStacks: true, SecretsInObject: true, StateAsText: true, UnknownIs500: true,
}

func TestConformanceOfTheNestedSchemaWithUnconfirmedBehaviour(t *testing.T) {
	conformance.Run(t, suite(unconfirmed, sim.ShturvalNested(),
		creation(createNested),
		change(modify(form.Values{"controlPlaneConfiguration": form.Values{"count": 3}}), func(in *sim.Instance) {
			in.Params["clusterConfiguration"] = form.Values{"appVersion": "2.13.1"}
		}),
		change(act("delete"), suspend),
	))
}

func TestConformanceOfAnUnknownServiceWithASecret(t *testing.T) {
	s := suite(sim.Behaviour{}, sim.Broker(),
		change(modify(form.Values{"replicas": 3, "adminPassword": `s3cret "word"`}), func(in *sim.Instance) { in.Params["backup"] = true }))
	// This one goes over a real socket, so that the suite also meets closed connections.
	s.Start = func(t *testing.T) pt.Setup {
		return pt.Simulated(t, nubes.Definition, simulator(t, serving(sim.Broker())))
	}
	s.Foreign = func(c *pt.Conn, _ string) []any {
		server(c).Add(sim.ServiceShturval, "search-k8s", nil)
		return []any{"search-k8s"}
	}
	conformance.Run(t, s)
}
