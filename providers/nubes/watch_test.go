package nubes_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/faults"
	"example.com/watchbill/providers/nubes/sim"
	pt "example.com/watchbill/providers/providertest"
)

func TestAClusterIsMirroredWithItsGroupsAndAddresses(t *testing.T) {
	c := open(t)
	edit(c, prod, func(in *sim.Instance) {
		in.Params["accessIpListIngress"] = []any{}
		in.Out = map[string]any{"kubernetesApiAddress": "https://192.0.2.10:6443", "ingressAddress": "192.0.2.11",
			"dsn": "postgres://admin:hunter2@db.example", "token": "a.b.c"}
	})
	cluster := c.Cluster(prod, func(d *fleet.Detail) bool { return d.Facts[0].Value == "192.0.2.11" })
	var facts []string
	for _, fact := range cluster.Facts[:len(cluster.Facts)-1] {
		facts = append(facts, fact.Name+": "+fact.Value)
	}
	wantJSON(t, facts, `["Ingress: 192.0.2.11","Kubernetes API: https://192.0.2.10:6443",`+
		`"Who can reach the API: 198.51.100.0/24","Who can reach the ingress: Everyone"]`)
	wantJSON(t, []any{cluster.Version, cluster.Ready, cluster.Usage, len(cluster.Groups), cluster.Created.IsZero()},
		`["2.11.0",6,{"nodes":6,"storageGiB":390},2,false]`)
	panel := string(providers.JSON(c.Panel(act("settings"))))
	isShown := map[string]bool{"hunter2": false, "a.b.c": false, "db.example": true, "80 GB": true, "Everyone": true, `"yes"`: true}
	for text, shown := range isShown {
		if strings.Contains(panel, text) != shown {
			t.Errorf("%s should be shown: %v; the settings panel is %s", text, shown, panel)
		}
	}
}

func TestTheSeededFleetIsListedOverManyPages(t *testing.T) {
	c := pt.Open(t, setup(t, sim.Options{SimOptions: providers.SimOptions{Clusters: 280, Pace: 1 << 40}}))
	healths := map[fleet.Health]int{}
	for _, cluster := range c.Clusters() {
		healths[cluster.Health]++
		if cluster.Team == "" {
			t.Errorf("%s has no team", cluster.Name)
		}
	}
	wantJSON(t, healths, `{"changing":1,"failed":1,"healthy":278}`)
}

func TestAnUnreadableInstanceDoesNotTakeTheConnectionDown(t *testing.T) {
	c := open(t)
	server(c).Inject(faults.Fault{Path: "/instances/" + upstream(c, prod).UID, Status: 500})
	wantJSON(t, c.Cluster(prod, pt.Is(fleet.Unknown)).Usage, `{"unmeasured":1}`)
	if state, err := c.Sink.State(); state != fleet.Connected {
		t.Errorf("the connection is %s: %v", state, err)
	}
	server(c).ClearFaults()
	c.Cluster(prod, pt.Is(fleet.Healthy))
}

func TestAListThatCannotBeTrustedIsAnError(t *testing.T) {
	for body, problem := range map[string]string{
		`{"total":5,"results":[]}`: "ended early", `{"message":"ok"}`: "no results", `<html>`: "no results",
		`{"total":1,"results":[{"instanceUid":"../x","serviceId":150}]}`: "no uid",
		`{"results":[],"pad":"` + strings.Repeat("x", 9<<20) + `"}`:      "larger than",
	} {
		c := open(t, sim.ShturvalFlat())
		untrusted := pt.HandlerTransport(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/instances" {
				_, _ = w.Write([]byte(body))
				return
			}
			server(c).ServeHTTP(w, r)
		}))
		provider, err := c.Through(func(http.RoundTripper) http.RoundTripper { return untrusted })
		if err != nil {
			t.Fatal(err)
		}
		if found := provider.(providers.Checker).Check(t.Context()); !strings.Contains(found[0].Problem, problem) || found[1].Problem != "" {
			t.Errorf("got %+v, want %q", found, problem)
		}
	}
}

func TestAJobStartedElsewhereJoinsTheHistory(t *testing.T) {
	c := open(t)
	op := c.Apply(act("suspend"))
	c.Await("the note", func() bool {
		return slices.ContainsFunc(c.Sink.Notes(), func(a ops.Activity) bool {
			// The key is what lets the mirror leave out Watchbill's own jobs.
			return a.Key == op.Run.Tasks[0] && a.State == ops.StateSucceeded && a.Title == "Suspend "+prod && !a.Ended.IsZero()
		})
	})
}

func TestSecretsAreReadOnlyOnRequest(t *testing.T) {
	for _, wrapped := range []bool{false, true} {
		c := open(t)
		server(c).Set(sim.Behaviour{SecretsInObject: wrapped})
		edit(c, prod, func(in *sim.Instance) {
			in.Secrets = map[string]string{"ключ/1?": "k", "kubeconfig": "a: 1\nb: 2\n"}
		})
		wantJSON(t, c.Panel(act("secrets")).Blocks, `[{"facts":[{"name":"ключ/1?","value":"k","copy":true}]},`+
			`{"title":"kubeconfig","file":{"name":"kubeconfig","content":"a: 1\nb: 2\n"}}]`)

		server(c).Inject(faults.Fault{Path: "/instances/*/vault/*", Times: 1, Status: 500})
		c.Restart()
		c.Panel(act("settings"))
		c.Apply(act("update_secrets"))
		if _, err := c.TryPanel(act("secrets")); err == nil {
			t.Error("something else read the vault first")
		}
	}
}

func TestSettings(t *testing.T) {
	s := setup(t, sim.Options{})
	good := s.Settings
	token := func(content string) map[string]any {
		file := filepath.Join(t.TempDir(), "token")
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return map[string]any{"token": map[string]any{"file": file}}
	}
	for problem, over := range map[string]map[string]any{
		"https://": {"url": "http://nubes.example"}, "retired": {"url": "https://nubes.example/api/v1/index.cfm"},
		"service ids": {"services": []int{}}, "twice": {"services": []int{150, 150}}, "at least 5s": {"poll": "1s"},
		"one line of text": {"user_agent": "a\nb"}, "token: give either": {"token": nil}, "token alone": token("a\nb\n"),
	} {
		s.Settings = with(good, over)
		if _, err := s.Provider(); !strings.Contains(fmt.Sprint(err), problem) {
			t.Errorf("%v: got %v, want %q", over, err, problem)
		}
	}

	s.Settings = with(good, token("\ufeffBearer "+sim.Token+" \r\n"))
	delete(s.Settings, "services")
	if actions := pt.Open(t, s).Provider.Actions(nil); len(actions) != 1 || actions[0].Title != "Create a Shturval cluster" {
		t.Errorf("by default it offers %+v", actions)
	}
}
