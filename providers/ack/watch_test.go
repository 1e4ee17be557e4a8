package ack_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/ack"
	"example.com/watchbill/providers/ack/sim"
	pt "example.com/watchbill/providers/providertest"
)

func (w fixture) awaitDown(text string) {
	w.T.Helper()
	w.Await("the connection to be down with "+text, func() bool {
		_, err := w.Sink.State()
		return err != nil && strings.Contains(err.Error(), text)
	})
}

func TestShortPagesAndThrottlingLoseNothing(t *testing.T) {
	t.Parallel()
	s := must[*sim.Server](t)(sim.New(providers.SimOptions{Teams: []string{pt.Team}, Clusters: 4}))
	s.LimitPages(3)
	s.Inject(sim.OnCalls(sim.AnyCall, sim.Throttled, 2))
	w := of(pt.Open(t, pt.InMemory(t, ack.Definition, s)))
	cluster := w.Find(home)
	isComplete := len(w.Clusters()) == 4 && len(cluster.Groups) == 4 && len(cluster.Members) == 14
	if !isComplete || cluster.Ready != 14 || cluster.Health != fleet.Healthy {
		t.Errorf("%d clusters, the first %+v", len(w.Clusters()), cluster)
	}
	check(t, s.RemoveCluster("payments-auto"))
	w.Await("the deleted cluster to go", func() bool { return len(w.Clusters()) == 3 })
}

func TestTasksFromElsewhereJoinTheHistory(t *testing.T) {
	t.Parallel()
	s := must[*sim.Server](t)(sim.New(providers.SimOptions{Teams: []string{pt.Team}, Clusters: 6, Pace: automatic}))
	w := of(pt.Open(t, pt.InMemory(t, ack.Definition, s)))
	if notes := w.Sink.Notes(); len(notes) != 1 || notes[0].Title != "Node pool upgrade" || notes[0].State != ops.StateRunning {
		t.Fatalf("noted %+v", notes)
	}
	w.Apply(w.askIn("payments-sandbox", "resume-task", "", ""))
	w.Await("the task's end to be noted", func() bool { return w.Sink.Notes()[0].State == ops.StateSucceeded })
}

func TestUnknownStatesAreShownAsTheyAre(t *testing.T) {
	t.Parallel()
	w := open(t, manual)
	check(t, w.sim.SetState(home, "hibernating", "half_asleep"))
	w.Cluster(home, pt.Is(fleet.Unknown), func(d *fleet.Detail) bool {
		return d.Phase == "hibernating" && d.Groups[0].Phase == "half_asleep" && d.Groups[0].Health == fleet.Unknown
	})
}

func TestReadinessComesFromNodesNotFromACKsCount(t *testing.T) {
	t.Parallel()
	w := open(t, manual)
	check(t, w.sim.BreakNode(home, w.member("default-nodepool", 0).Name, sim.ComponentFault, false))
	cluster := w.Cluster(home, pt.Is(fleet.Degraded))
	if cluster.Ready != 13 || cluster.Summary != "default-nodepool: "+w.member("default-nodepool", 0).Name+" needs attention." {
		t.Errorf("%d ready: %s", cluster.Ready, cluster.Summary)
	}
}

func TestAClusterThatCannotBeReadKeepsItsPartsAndSaysSo(t *testing.T) {
	t.Parallel()
	w := open(t, manual)
	w.sim.Inject(sim.OnCalls("DescribeClusterNodes", sim.Forbidden, 0))
	cluster := w.Cluster(home, pt.Is(fleet.Unknown))
	if len(cluster.Members) != 14 || !cluster.Unreachable || !strings.Contains(cluster.Notices[0], "lacks cs:DescribeClusterNodes") {
		t.Errorf("%+v", cluster.Cluster)
	}
	findings := w.Provider.(providers.Checker).Check(t.Context())
	if findings[0].Problem != "" || !strings.Contains(findings[1].Problem, "cs:DescribeClusterNodes") {
		t.Errorf("the check found %+v", findings)
	}
}

func TestCredentialsAreReadAgainAndTheirFaultsNamed(t *testing.T) {
	t.Parallel()
	s := setup(t, manual)
	write := func(name, content string) { check(t, os.WriteFile(filepath.Join(s.Dir, name), []byte(content), 0o600)) }
	write("token", "\ufefffirst-token\r\n")
	s.Settings["security_token"] = map[string]any{"file": "token"}
	s.Upstream.(*sim.Server).RequireToken("first-token")
	w := of(pt.Open(t, s))

	w.sim.RequireToken("second-token")
	w.awaitDown("Renew the connection's STS token")
	write("token", "second-token")
	write("ack_access_key_secret", "mistyped")
	w.awaitDown("Check the connection's access key secret")
	// This one is a 404, which must not be taken for a cluster that is gone.
	write("ack_access_key_id", "mistyped")
	w.awaitDown("Check the connection's access key ID")
	if _, _, err := w.TryForm(w.ask("edit", "services", "")); apperr.CodeOf(err) != apperr.Unavailable || len(w.Clusters()) != 2 {
		t.Errorf("with a bad key a form gives %v, and %d clusters are left", err, len(w.Clusters()))
	}
}

func TestBadSettingsStopTheStart(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]map[string]any{
		"region must be":        {"region": "cn/../x"},
		"https://":              {"url": "http://cs.example.com"},
		"access_key_secret: ":   {"access_key_secret": nil},
		"security_token: ":      {"security_token": map[string]any{"file": "missing"}},
		"this one value":        {"access_key_id": map[string]any{"file": "AccessKey.csv"}},
		"poll must be at least": {"poll": "1s"},
	} {
		s := setup(t, manual)
		s.Settings = merged(s.Settings, change)
		check(t, os.WriteFile(filepath.Join(s.Dir, "AccessKey.csv"), []byte("AccessKey ID,AccessKey Secret\r\nmade-up-id,made-up-secret"), 0o600))
		if _, err := s.Provider(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", change, err, want)
		}
	}
	s := setup(t, manual)
	s.Settings["url"] = ""
	s.Settings["region"] = " AP-Southeast-6 "
	if got := must[providers.Provider](t)(s.Provider()).Endpoint(); got != "https://cs.ap-southeast-6.aliyuncs.com (ap-southeast-6)" {
		t.Errorf("the endpoint is %s", got)
	}
}

func TestAStrayAnswerIsNotAnEmptyFleet(t *testing.T) {
	t.Parallel()
	for name, answer := range map[string]string{
		"no paging":     `{}`,
		"a short count": `{"clusters": [], "page_info": {"total_count": 2}}`,
		"a page twice":  `{"clusters": [{"cluster_id": "c1"}], "page_info": {"total_count": 2}}`,
		"not JSON":      `<html>Sign in to the proxy</html>`,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(answer)) }))
		s := overLoopback(t, manual)
		s.Settings["url"] = server.URL
		if findings := must[providers.Provider](t)(s.Provider()).(providers.Checker).Check(t.Context()); findings[0].Problem == "" {
			t.Errorf("%s passes for a listing", name)
		}
		server.Close()
	}
}
