package example_test

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/watchbill/internal/app/demo"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/testkit/conformance"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/example"
	examplesim "example.com/watchbill/providers/example/sim"
	"example.com/watchbill/providers/faults"
	pt "example.com/watchbill/providers/providertest"
)

// vendors has the line that would wire the provider into the product.
var vendors = []demo.Vendor{
	{Definition: example.Definition, Simulate: examplesim.Start, Connection: "example", Share: 2},
}

func setup(t *testing.T, pace time.Duration) pt.Setup {
	t.Helper()
	simulator, err := vendors[0].Simulate(providers.SimOptions{Teams: []string{pt.Team, pt.Other}, Clusters: 2, Pace: pace})
	if err != nil {
		t.Fatal(err)
	}
	return pt.InMemory(t, vendors[0].Definition, simulator)
}

func server(c *pt.Conn) *examplesim.Server { return c.Upstream.(*examplesim.Server) }

var grow = pt.Ask{Name: "resize", Cluster: "payments-1", Values: form.Values{"nodes": 5}}

func TestConformance(t *testing.T) {
	conformance.Run(t, pt.Suite{
		Start:    func(t *testing.T) pt.Setup { return setup(t, 0) },
		Clusters: func(*pt.Conn) []string { return []string{"payments-1", "search-2"} },
		Secrets:  func(*pt.Conn) []string { return []string{examplesim.Token} },
		Changes: []pt.Change{{
			Name:     "resize",
			Ask:      func(*pt.Conn) pt.Ask { return grow },
			Outcomes: pt.SentAgain,
			Effects: func(c *pt.Conn) (changes int) {
				server(c).Edit(func(cluster *examplesim.Cluster) { changes += cluster.Revision })
				return changes
			},
			Move: func(c *pt.Conn) {
				server(c).Edit(func(cluster *examplesim.Cluster) { cluster.Revision++ })
			},
		}},
	})
}

func TestHowAResizeEndsAfterAFault(t *testing.T) {
	for status, want := range map[int]ops.State{
		http.StatusTooManyRequests:     ops.StateSucceeded,
		http.StatusInternalServerError: ops.StateSucceeded,
		http.StatusConflict:            ops.StateOutdated,
		http.StatusForbidden:           ops.StateFailed,
	} {
		synctest.Test(t, func(t *testing.T) {
			c := pt.Open(t, setup(t, time.Second))
			server(c).Inject(faults.Fault{Method: http.MethodPost, Times: 1, Status: status})
			progress := c.Finish(c.Plan(grow)).Progress
			if progress.State != want {
				t.Errorf("after a %d it ended %s, want %s: %s", status, progress.State, want, progress.Message)
			}
		})
	}
}

func TestAResizeRunsUntilItsNodesAreReadyAndFailsIfOvertaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := pt.Open(t, setup(t, time.Hour))
		op := c.Start(c.Plan(grow))
		if progress := op.Advance(); progress.State != ops.StateRunning {
			t.Fatalf("it is %s before any node has joined", progress.State)
		}
		c.Await("a second resize to be ruled out", func() bool {
			action, _ := c.Action(grow)
			return action.Unavailable != ""
		})
		server(c).Edit(func(cluster *examplesim.Cluster) { cluster.Nodes = 9 })
		progress := op.Finish().Progress
		if progress.State != ops.StateFailed || !strings.Contains(progress.Message, "Something else") {
			t.Errorf("it ended %s: %s", progress.State, progress.Message)
		}
	})
}
