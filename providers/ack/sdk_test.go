package ack_test

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"sync"
	"testing"
	"time"

	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/ack"
	"example.com/watchbill/providers/ack/sim"
	pt "example.com/watchbill/providers/providertest"
)

// modelCheck holds answers to the SDK's models, and remembers which actions it has seen answered.
type modelCheck struct {
	t       *testing.T
	models  map[string]ack.Model
	checked sync.Map
	// reported keeps polling from repeating a difference.
	reported sync.Map
}

func (m *modelCheck) check(action string, body []byte) {
	var answer any
	if err := json.Unmarshal(body, &answer); err != nil && len(body) > 0 {
		m.t.Errorf("%s: %v", action, err)
	}
	for _, difference := range m.models[action].Answer.Differences(action, answer) {
		if _, isKnown := m.reported.LoadOrStore(difference, true); !isKnown {
			m.t.Error(difference)
		}
	}
	m.checked.Store(action, true)
}

// checkedServer is a simulator whose answers are checked. The SDK has no models of errors, nor of Kubernetes' API.
type checkedServer struct {
	*sim.Server
	models *modelCheck
}

func (s checkedServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer := httptest.NewRecorder()
	s.Server.ServeHTTP(answer, r)
	if action := r.Header.Get("x-acs-action"); action != "" && answer.Code == http.StatusOK {
		s.models.check(action, answer.Body.Bytes())
	}
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w) // A client that left needs no answer.
}

func TestEveryAnswerOfTheSimulatorFitsTheVendorsModels(t *testing.T) {
	t.Parallel()
	models := &modelCheck{t: t, models: ack.SDKModels(t)}
	t.Run("driven by the vendor's SDK", func(t *testing.T) { driveWithTheSDK(t, models) })
	t.Run("driven by the adapter", func(t *testing.T) { driveWithTheAdapter(t, models) })
	for _, action := range sim.Actions() {
		if _, isChecked := models.checked.Load(action); !isChecked {
			t.Errorf("no answer to %s was checked", action)
		}
	}
}

func driveWithTheSDK(t *testing.T, models *modelCheck) {
	server := newSimulator(t, automatic)
	server.RequireToken("made-up-token")
	s := pt.Simulated(t, ack.Definition, checkedServer{server, models})
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	node := exec.CommandContext(ctx, "node", "testdata/sdk/client.js", must[*url.URL](t)(url.Parse(s.Settings["url"].(string))).Port())
	// Without the caller's variables the SDK finds no proxy and no credentials of its own.
	node.Env = []string{"HOME=" + t.TempDir()}
	if output, err := node.CombinedOutput(); err != nil || string(output) != "done\n" {
		t.Fatalf("%v\n%s", err, output)
	}
	if server.PoolSettings(home, "from-sdk") != nil || len(server.Writes()) != 15 {
		t.Errorf("the simulator received %d writes, and has %v", len(server.Writes()), server.PoolSettings(home, "from-sdk"))
	}
}

// driveWithTheAdapter reaches what the SDK's script does not: each kind of cluster, a pool with every setting, and failures.
func driveWithTheAdapter(t *testing.T, models *modelCheck) {
	server := must[*sim.Server](t)(sim.New(providers.SimOptions{Teams: []string{pt.Team}, Clusters: 4}))
	everySetting := models.models["CreateClusterNodePool"].Request.Sample()
	must[string](t)(server.AddPool("payments-sandbox", string(providers.JSON(everySetting))))
	w := fixture{pt.Open(t, pt.InMemory(t, ack.Definition, checkedServer{server, models})), server}

	upgrade := w.started(w.ask("upgrade", "services", `{"runtime_version": "2.1.4"}`))
	w.Apply(w.ask("pause-task", "", ""))
	w.Apply(w.ask("resume-task", "", ""))
	ended(t, w.settled(upgrade), ops.StateSucceeded, "")
	server.FailNextTask("no capacity")
	ended(t, w.settled(w.started(w.ask("scale", "services", `{"desired_size": 6}`))), ops.StateFailed, "no capacity")

	for _, cluster := range w.Clusters() {
		for _, panel := range w.Provider.(providers.Paneler).Panels(cluster) {
			w.Panel(pt.Ask{Name: panel.Name, Cluster: cluster.Key, Group: panel.Group, Member: panel.Member})
		}
	}
}
