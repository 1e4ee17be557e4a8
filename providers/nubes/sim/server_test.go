package sim_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/watchbill/providers"
	"example.com/watchbill/providers/nubes/sim"
)

// wire talks to a simulator on a clock that the test moves.
type wire struct {
	*sim.Server
	t       *testing.T
	now     time.Time
	options sim.Options
}

func newWire(t *testing.T, services ...sim.Service) *wire {
	w := &wire{t: t, now: time.Date(2026, 3, 16, 9, 0, 0, 0, time.UTC)}
	w.options = sim.Options{Services: services, Now: func() time.Time { return w.now },
		SimOptions: providers.SimOptions{Pace: time.Minute, StateFile: filepath.Join(t.TempDir(), "state.json")}}
	w.restart()
	return w
}

func (w *wire) restart() {
	var err error
	if w.Server, err = sim.NewServer(w.options); err != nil {
		w.t.Fatal(err)
	}
}

// expect makes a call and checks its status, and that the body holds each text.
func (w *wire) expect(status int, method, path string, body any, texts ...string) *httptest.ResponseRecorder {
	w.t.Helper()
	data, _ := json.Marshal(body)
	r := httptest.NewRequestWithContext(w.t.Context(), method, path, strings.NewReader(string(data)))
	r.Header.Set("Authorization", "Bearer "+sim.Token)
	answer := httptest.NewRecorder()
	w.ServeHTTP(answer, r)
	if answer.Code != status {
		w.t.Fatalf("%s %s: status %d, want %d: %s", method, path, answer.Code, status, answer.Body)
	}
	for _, text := range texts {
		if !strings.Contains(answer.Body.String(), text) {
			w.t.Fatalf("%s %s: no %s in %s", method, path, text, answer.Body)
		}
	}
	return answer
}

func (w *wire) post(path string, body any) string {
	w.t.Helper()
	return strings.TrimPrefix(w.expect(http.StatusCreated, "POST", path, body).Header().Get("Location"), "./")
}

func (w *wire) draft(instance, operation string) string {
	w.t.Helper()
	return w.post("/instanceOperations", map[string]any{"instanceUid": instance, "operation": operation})
}

func (w *wire) set(status int, draft, code string, value any) {
	w.t.Helper()
	var form struct {
		InstanceOperation struct{ CfsParams []map[string]any }
	}
	if err := json.Unmarshal(w.expect(200, "GET", "/instanceOperations/"+draft+"?fields=cfsParams", nil).Body.Bytes(), &form); err != nil {
		w.t.Fatal(err)
	}
	var id any
	for _, p := range form.InstanceOperation.CfsParams {
		if p["svcOperationCfsParam"] == code {
			id = p["svcOperationCfsParamId"]
		}
	}
	w.expect(status, "POST", "/instanceOperationCfsParams",
		map[string]any{"instanceOperationUid": draft, "svcOperationCfsParamId": id, "paramValue": value})
}

func (w *wire) filledCreate(vdc, edge string) (instance, draft string) {
	instance = w.post("/instances", map[string]any{"serviceId": 150, "displayName": "shop"})
	draft = w.draft(instance, "create")
	w.expect(400, "GET", "/instanceOperations/"+draft+"/validate-cfs", nil, "vdcUid")
	for code, value := range map[string]string{
		"vdcUid": vdc, "nsxtUid": edge, "clusterName": "shop", "appVersion": "2.12.1",
		"controlPlaneCount": "1", "controlPlaneSizingPolicy": "s", "controlPlaneSizingDisk": "50",
		"workersCount": "2", "workersSizingPolicy": "s", "workersSizingDisk": "50",
		"needExternalAddressAPI": "true", "accessIpListAPI": "[]", "needExternalAddressIngress": "true", "accessIpListIngress": "[]",
	} {
		w.set(201, draft, code, value)
	}
	w.expect(200, "GET", "/instanceOperations/"+draft+"/validate-cfs", nil)
	return instance, draft
}

func TestAJobRunsInStagesAndSurvivesARestart(t *testing.T) {
	w := newWire(t)
	vdc, edge := w.AddSite("shop")
	instance, draft := w.filledCreate(vdc, edge)
	job := "/instanceOperations/" + draft
	w.expect(200, "GET", job, nil, `"dtSubmit":null`)
	w.post(job+"/run", nil)
	w.expect(200, "GET", job, nil, `"isPending":true`, `"dtSubmit":"2026-03-16T12:00:00.000+0300"`)
	w.expect(422, "POST", job+"/run", nil, "Concurrent operations")

	w.restart()
	w.now = w.now.Add(2 * time.Minute)
	w.expect(200, "GET", job, nil, `"isInProgress":true`, "Создание виртуальных машин")
	w.now = w.now.Add(time.Hour)
	w.expect(200, "GET", job+"?fields=isSuccessful", nil, `{"isSuccessful":true}`)
	w.expect(200, "GET", "/instances/"+instance, nil, `"running"`, strings.ToUpper(vdc), "kubernetesApiAddress")
	w.expect(400, "POST", "/instances", map[string]any{"serviceId": 150, "displayName": "shop"}, "not unique")
	w.expect(422, "DELETE", "/instances/"+instance, nil)
}

func TestCreateFailsOnUpperCaseUUIDs(t *testing.T) {
	w := newWire(t)
	vdc, edge := w.AddSite("shop")
	instance, draft := w.filledCreate(strings.ToUpper(vdc), edge)
	w.post("/instanceOperations/"+draft+"/run", nil)
	w.now = w.now.Add(time.Hour)
	w.expect(200, "GET", "/instanceOperations/"+draft, nil, `"isSuccessful":false`)
	w.expect(200, "GET", "/instances/"+instance, nil, `"not created"`, `"state":null`)
}

func TestBadValuesAreRefused(t *testing.T) {
	w := newWire(t)
	draft := w.draft(w.post("/instances", map[string]any{"serviceId": 150, "displayName": "shop"}), "create")
	for code, value := range map[string]any{
		"workersCount": 2, "controlPlaneCount": "10", "workersSizingDisk": "19", "clusterName": "shop\n",
		"appVersion": "9", "accessIpListAPI": "", "needExternalAddressAPI": "false", "vdcUid": "shop-vdc", "unknown": "1",
	} {
		w.set(400, draft, code, value)
	}
	w.Define(sim.ShturvalNested())
	w.set(400, draft, "controlPlaneConfiguration", `{"sizingPolicy":"s","sizingDisk":"50","count":1}`)
	w.set(400, draft, "workerConfiguration", `[{}]`)
	w.set(201, draft, "controlPlaneConfiguration", `{"sizingPolicy":"s","sizingDisk":50,"count":1}`)
}

func TestModifyResetsWhatItLeavesOut(t *testing.T) {
	w := newWire(t)
	instance := w.AddExample(150, "shop", map[string]any{"workersCount": 7})
	draft := w.draft(instance, "modify")
	w.set(201, draft, "controlPlaneSizingDisk", "60")
	w.set(201, draft, "workersSizingDisk", "60")
	w.post("/instanceOperations/"+draft+"/run", nil)
	w.now = w.now.Add(time.Hour)
	w.expect(200, "GET", "/instances/"+instance, nil, `"workersCount":2`, `"accessIpListAPI":[]`, `"workersSizingDisk":60`)
}

func TestTheListPagesAndKeepsDeletedRows(t *testing.T) {
	w := newWire(t)
	var last string
	for i := range 3 {
		last = w.AddExample(150, fmt.Sprint("shop-", i), nil)
	}
	w.post("/instanceOperations/"+w.draft(last, "delete")+"/run", nil)
	w.now = w.now.Add(time.Hour)
	w.expect(200, "GET", "/instances?serviceId=150&pageSize=2&page=2", nil, `"total":3`, `"isDeleted":true`)
	w.expect(200, "GET", "/instances?serviceId=150&isDeleted=false&page=2", nil, `"total":2`, `"results":[]`)
}

func TestRunCanFailWithAndWithoutAStart(t *testing.T) {
	w := newWire(t)
	job := "/instanceOperations/" + w.draft(w.AddExample(150, "shop", nil), "reconcile")
	w.Inject(sim.RunFails(false))
	w.expect(500, "POST", job+"/run", nil, "doesn\\u0026#39;t exist")
	w.expect(200, "GET", job, nil, `"submitResult":null`)
	w.Inject(sim.RunFails(true))
	w.expect(500, "POST", job+"/run", nil)
	w.expect(200, "GET", job, nil, `"submitResult":"201"`)
}

func TestLoadServices(t *testing.T) {
	const bucket = `{"service":{"svc":{"svcId":7,"operations":[]}},"operations":[]}`
	for name, c := range map[string]struct {
		files   map[string]string
		problem string
	}{
		"saved on Windows": {files: map[string]string{"A.JSON": "\ufeff" + bucket + "\r\n", "readme.txt": "x"}},
		"empty":            {problem: "no .json file"},
		"twice":            {files: map[string]string{"a.json": bucket, "b.json": bucket}, problem: "a.json and b.json both define service 7"},
		"something else":   {files: map[string]string{"a.json": `{}`}, problem: "a.json: not a service definition"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for file, content := range c.files {
				if err := os.WriteFile(filepath.Join(dir, file), []byte(content), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			services, err := sim.LoadServices(dir)
			if c.problem == "" && (err != nil || services[0].ID() != 7) || c.problem != "" && !strings.Contains(fmt.Sprint(err), c.problem) {
				t.Errorf("got %v, %v; want the problem %q", services, err, c.problem)
			}
		})
	}
}
