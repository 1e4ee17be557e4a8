package kbcloud_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/faults"
	"example.com/watchbill/providers/kbcloud"
	"example.com/watchbill/providers/kbcloud/sim"
	pt "example.com/watchbill/providers/providertest"
)

func TestCallsAMinute(t *testing.T) {
	t.Parallel()
	pt.Calls{
		Definition: kbcloud.Definition, Idle: 720, Most: 1800,
		Start:  func(t *testing.T) providers.Simulator { return populated(t, untilFinished, 50) },
		Change: scale(postgres, "postgresql", values{"replicas": 4}),
	}.Run(t)
}

func FuzzAnswers(f *testing.F) {
	grow := scale(mysql, "mysql/core", templates(values{"core": values{"replicas": 3}}))
	pt.FuzzAnswers(f, kbcloud.Definition, populated(f, sim.Options{}, 1), grow)
}

func TestAReadIsRepeatedAfterAGatewaysFault(t *testing.T) {
	t.Parallel()
	c := pt.Open(t, overLoopback(t))
	for _, tc := range []struct {
		fault  faults.Fault
		passes bool
	}{
		{faults.Fault{Status: 502, Times: 2}, true},
		{faults.Fault{Drop: true, Times: 2}, true},
		{faults.Fault{Status: 503, Times: 3}, false},
		{faults.Fault{Status: 403, Times: 1}, false},
	} {
		fault := tc.fault
		fault.Path = "/endpoints"
		vendor(c).Inject(fault)
		if _, err := c.TryPanel(pt.Ask{Name: "endpoints", Cluster: mysql}); (err == nil) != tc.passes {
			t.Errorf("%+v gives %v", fault, err)
		}
	}
}

func TestALostAnswerIsFoundByTheTaskTypeThatTheVendorNames(t *testing.T) {
	t.Parallel()
	for subtype, want := range map[string]ops.State{
		"":                ops.StateSucceeded,
		"scaleOut":        ops.StateSucceeded,
		"VerticalScaling": ops.StateUnknown,
	} {
		c := rewriting(t, "/tasks", func(answer values) {
			tasks, _ := answer["items"].([]any)
			for _, task := range tasks {
				task.(values)["taskType"], task.(values)["subTaskType"] = "cluster-scale", subtype
			}
		})
		plan := c.Plan(scale(postgres, "postgresql", values{"replicas": 4}))
		ends(t, c.Finish(plan, pt.Cut{Loss: pt.AnswerLost}), want, "")
		if !plan.Cancellable {
			t.Error("the plan does not know that the task can be cancelled")
		}
	}
}

func TestAnAnswerPastALimitIsRefused(t *testing.T) {
	t.Parallel()
	s := populated(t, sim.Options{}, 1)
	var answer atomic.Pointer[string]
	c := pt.Open(t, intercept(t, s, func(w http.ResponseWriter, r *http.Request) {
		switch text := answer.Load(); {
		case text == nil || !strings.HasSuffix(r.URL.Path, "/clusters/"+mysql):
			s.ServeHTTP(w, r)
		case *text == "":
			w.Header().Set("Content-Length", fmt.Sprint(64<<20+1))
		default:
			_, _ = w.Write([]byte(*text))
		}
	}))
	sized := func(component string) string {
		return fmt.Sprintf(`{"id":%q,"components":[{"component":"mysql",%s}]}`, c.Cluster(mysql).UID, component)
	}
	for text, want := range map[string]string{
		"": "64 MiB", strings.Repeat(`{"a":`, 65): "64 levels", "[" + strings.Repeat("0,", 500_000): "500,000 list items",
		sized(`"compNum":2000000000`): "cannot have", sized(`"replicas":-3`): "cannot have", sized(`"replicas":9,"cpu":1e308`): "cannot have",
	} {
		answer.Store(&text)
		_, _, err := c.TryForm(pt.Ask{Name: "copy", Cluster: mysql})
		if apperr.CodeOf(err) != apperr.Unavailable || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAfterAStartTheLastUpdatedAreReadFirstAndTheRestAreUnmeasured(t *testing.T) {
	t.Parallel()
	s := pt.Simulated(t, kbcloud.Definition, populated(t, sim.Options{}, 60))
	s.Poll = time.Hour
	clusters := pt.Open(t, s).Clusters()
	slices.SortFunc(clusters, func(a, b *fleet.Detail) int { return b.Created.Compare(a.Created) })
	if i := slices.IndexFunc(clusters, func(d *fleet.Detail) bool { return len(d.Members) == 0 }); i != 40 {
		t.Errorf("the first unread database is number %d by age", i)
	}
	for _, d := range clusters {
		if isRead := len(d.Members) > 0; isRead != (d.Usage.CPU > 0) || isRead == (d.Usage.Unmeasured == 1) {
			t.Errorf("%s has %d members and uses %+v", d.Name, len(d.Members), d.Usage)
		}
	}
}

func TestAnEmptyAnswerOutdatesNoPlan(t *testing.T) {
	t.Parallel()
	for path, ask := range map[string]pt.Ask{
		"/clusters/" + mysql: {Name: "restart", Cluster: mysql},
		"/backupPolicy":      {Name: "backupPolicy", Cluster: mysql, Values: values{"retentionPeriod": "30d"}},
		"/environments":      create("mysql", nil),
	} {
		var empty atomic.Bool
		c := rewritingWhere(t, func(p string) bool { return empty.Load() && strings.HasSuffix(p, path) }, func(answer values) { clear(answer) })
		op := c.Start(c.Plan(ask))
		empty.Store(true)
		if progress := op.Advance(); progress.State != ops.StateRunning || op.Run.HasSent() {
			t.Errorf("with %s empty: %+v", path, progress)
		}
		empty.Store(false)
		ends(t, op.Finish(), ops.StateSucceeded, "")
	}
}
