package kbcloud_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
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

// intercepted puts a handler of the test's in front of the simulator.
type intercepted struct {
	*sim.Server
	serve http.HandlerFunc
}

func (i intercepted) ServeHTTP(w http.ResponseWriter, r *http.Request) { i.serve(w, r) }

func intercept(t testing.TB, s *sim.Server, serve http.HandlerFunc) pt.Setup {
	setup := pt.Simulated(t, kbcloud.Definition, intercepted{s, serve})
	setup.Upstream = s
	return setup
}

func awaitState(c *pt.Conn, want fleet.ConnectionState, cause string) {
	c.T.Helper()
	c.Await("the connection to be "+string(want), func() bool {
		state, err := c.Sink.State()
		return state == want && (err == nil || strings.Contains(err.Error(), cause))
	})
}

func TestTroubleWithAWrite(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		fault   faults.Fault
		state   ops.State
		message string
		writes  int
	}{
		"401 fails at once":           {faults.Fault{Status: 401}, ops.StateFailed, "credentials", 0},
		"400 fails with the message":  {faults.Fault{Status: 400}, ops.StateFailed, "simulated fault", 0},
		"429 is sent again":           {faults.Fault{Status: 429, Times: 2}, ops.StateSucceeded, "", 1},
		"500 after acting is found":   {faults.Fault{Status: 500, AfterActing: true}, ops.StateSucceeded, "", 1},
		"503 is never sent again":     {faults.Fault{Status: 503, Times: 1}, ops.StateUnknown, "", 0},
		"a dropped answer is found":   {faults.Fault{Drop: true, AfterActing: true}, ops.StateSucceeded, "", 1},
		"a dropped request is not":    {faults.Fault{Drop: true, Times: 1}, ops.StateUnknown, "", 0},
		"a slow answer is waited for": {faults.Fault{Delay: 100 * time.Millisecond}, ops.StateSucceeded, "", 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := pt.Open(t, overLoopback(t))
			// The task of an earlier scaling, a moment old, must not be taken for this one's.
			c.Apply(scale(postgres, "postgresql", values{"replicas": 4}))
			tc.fault.Path = "/hscale"
			vendor(c).Inject(tc.fault)
			ends(t, c.Finish(c.Plan(scale(postgres, "postgresql", values{"replicas": 5}))), tc.state, tc.message)
			if got := len(vendor(c).Received()) - 1; got != tc.writes {
				t.Errorf("%d writes took effect, want %d", got, tc.writes)
			}
		})
	}
}

func TestAnotherPersonsTaskIsNotAdopted(t *testing.T) {
	t.Parallel()
	c := open(t, sim.Options{})
	op := c.Start(c.Plan(scale(postgres, "postgresql", values{"replicas": 4})), pt.Cut{Loss: pt.RequestLost})
	op.Advance()
	outside(c, "POST", "/clusters/"+postgres+"/hscale", `{"component":"postgresql","replicas":5}`)
	ends(t, op.Finish(), ops.StateUnknown, "")
}

func TestMetadataThatChangesBetweenPlanAndApply(t *testing.T) {
	t.Parallel()
	withZone := create("mysql", templates(values{"core": values{"availabilityZone": zoneA}}))
	for name, tc := range map[string]struct {
		ask      pt.Ask
		old, new string
	}{
		"an overlay is withdrawn":     {withZone, `"availabilityZone", `, ""},
		"a template is added":         {withZone, `"reporting"]`, `"reporting", "third"]`},
		"a variable becomes required": {withZone, `"name": "EXTRA_FLAGS"`, `"name": "EXTRA_FLAGS", "required": true`},
		"the action is withdrawn":     {pt.Ask{Name: "restart", Cluster: mysql}, `"restart":`, `"former":`},
		"the server changes dialect": {
			pt.Ask{Name: "vscale", Cluster: mysql, Group: "mysql/core", Values: values{"classCode": class("mysql", "2c4g")}},
			`"fields"`,
			`"attributes"`,
		},
		"scaling stops using templates": {
			scale(mysql, "mysql/core", templates(values{"core": values{"replicas": 3}})),
			`["hscale", "vscale"]`,
			`[]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := open(t, sim.Options{})
			plan := c.Plan(tc.ask)
			editEngine(c, "mysql", tc.old, tc.new)
			ends(t, c.Finish(plan), ops.StateOutdated, "")
			if writes := vendor(c).Received(); len(writes) > 0 {
				t.Errorf("sent %s", writes[0].URL)
			}
		})
	}
}

func TestA429SilencesTheWholeConnection(t *testing.T) {
	t.Parallel()
	c := open(t, sim.Options{})
	plan := c.Plan(scale(postgres, "postgresql", values{"replicas": 4}))
	vendor(c).Inject(faults.Fault{Path: "/clusters", Status: 429, RetryAfter: 10 * time.Minute, Times: 1})
	awaitState(c, fleet.Down, "limiting requests")
	before := vendor(c).Requests()
	if _, _, err := c.TryForm(create("mysql", nil)); apperr.CodeOf(err) != apperr.TooMany {
		t.Errorf("a form gives %v", err)
	}
	op := c.Start(plan)
	if progress := op.Advance(); progress.State != ops.StateRunning || op.Run.HasSent() || vendor(c).Requests() != before {
		t.Errorf("%d requests while asked to wait; the operation is %+v", vendor(c).Requests()-before, progress)
	}
}

// It counts cycles while it waits, so it does not share the processor with parallel tests.
func TestPollingIsBounded(t *testing.T) {
	const databases, mostPerCycle = 2000, 100
	s := populated(t, sim.Options{}, databases)
	var cycles, inCycle, worst atomic.Int64
	c := pt.Open(t, intercept(t, s, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/clusters") {
			cycles.Add(1)
			inCycle.Store(0)
		}
		worst.Store(max(worst.Load(), inCycle.Add(1)))
		s.ServeHTTP(w, r)
	}))
	clusters := c.Clusters()
	if len(clusters) != databases {
		t.Fatalf("%d databases are mirrored after the first cycle", len(clusters))
	}
	// The last database's turn is fifty cycles away. Trouble goes to the front.
	last := clusters[databases-1]
	check(t, s.BreakInstance(last.Name, "", false))
	broken := cycles.Load()
	c.Cluster(last.Key, func(d *fleet.Detail) bool { return len(d.Faults) == 1 })
	if waited := cycles.Load() - broken; worst.Load() > mostPerCycle || waited > 25 {
		t.Errorf("up to %d requests a cycle, and the fault showed after %d cycles", worst.Load(), waited)
	}
}

func TestRefreshReadsOneDatabaseAheadOfItsTurn(t *testing.T) {
	t.Parallel()
	s := pt.Simulated(t, kbcloud.Definition, populated(t, sim.Options{}, 60))
	s.Poll = time.Hour
	c := pt.Open(t, s)
	unread := slices.DeleteFunc(c.Clusters(), func(d *fleet.Detail) bool { return len(d.Members) > 0 })
	if len(unread) != 20 {
		t.Fatalf("the first cycle left %d of 60 unread", len(unread))
	}
	last := unread[0]
	c.Provider.(providers.Refresher).Refresh(last.Key)
	c.Cluster(last.Key, func(d *fleet.Detail) bool { return len(d.Members) > 0 && d.Ready == len(d.Members) })
}

func TestAListingThatMayBePartialRemovesNothing(t *testing.T) {
	t.Parallel()
	s := populated(t, sim.Options{}, 4)
	var answer atomic.Pointer[string]
	c := pt.Open(t, intercept(t, s, func(w http.ResponseWriter, r *http.Request) {
		if text := answer.Load(); text != nil && strings.HasSuffix(r.URL.Path, "/clusters") {
			_, _ = w.Write([]byte(*text))
			return
		}
		s.ServeHTTP(w, r)
	}))
	for _, text := range []string{
		`{}`,
		`{"items":[],"pageResult":{"totalSize":4}}`,
		`{"items":[],"pageResult":{"next":"2"}}`,
		`<html>Sign in</html>`,
		`{"items":[`,
		`{"items":[{}]}`,
	} {
		answer.Store(&text)
		awaitState(c, fleet.Down, "")
		if len(c.Clusters()) != 4 {
			t.Fatalf("%s left %d databases", text, len(c.Clusters()))
		}
		answer.Store(nil)
		awaitState(c, fleet.Connected, "")
	}
}

func TestOneUnreadableDatabaseIsUnknownAndTheConnectionStaysUp(t *testing.T) {
	t.Parallel()
	s := populated(t, sim.Options{}, 10)
	s.Inject(faults.Fault{Path: mysql + "/instances", Status: 500})
	c := pt.Open(t, pt.Simulated(t, kbcloud.Definition, s))
	c.Cluster(mysql, pt.Is(fleet.Unknown))
	c.Cluster(postgres, pt.Is(fleet.Healthy), func(d *fleet.Detail) bool { return len(d.Members) == 3 })
	s.ClearFaults()
	c.Cluster(mysql, pt.Is(fleet.Healthy))
}

func TestAPolicyMadeElsewhereIsLeftAsItIs(t *testing.T) {
	t.Parallel()
	c := rewriting(t, "/backupPolicy", func(answer values) {
		delete(answer, "retentionPeriod")
		answer["backupRepo"] = "offsite"
	})
	ask := pt.Ask{Name: "backupPolicy", Cluster: redis}
	if plan := c.Plan(ask); !plan.IsEmpty() {
		t.Errorf("an untouched form changes %v", plan.Changes)
	}
	ask.Values = values{"cronExpression": "30 4 * * *"}
	sameJSON(t, c.Plan(ask).Steps[0].Body,
		`{"autoBackup":true,"autoBackupMethod":"datafile","backupRepo":"offsite","cronExpression":"30 4 * * *",
			"pitrEnabled":false,"retentionPolicy":"All"}`)
}

func TestOutsideTasksJoinTheHistory(t *testing.T) {
	t.Parallel()
	c := open(t, untilFinished)
	c.Start(c.Plan(pt.Ask{Name: "restart", Cluster: redis})).Advance()
	outside(c, "POST", "/clusters/"+postgres+"/hscale", `{"component":"postgresql","replicas":5}`)
	key := c.Cluster(postgres).Key
	for _, state := range []ops.State{ops.StateRunning, ops.StateSucceeded} {
		c.Await("the task to be noted as "+string(state), func() bool {
			return slices.ContainsFunc(c.Sink.Notes(), func(a ops.Activity) bool {
				isTheTask := a.Cluster == key && a.Title == "Horizontal scaling" && a.Actor == "Database on-call"
				return isTheTask && a.State == state && a.Origin == ops.FromOutside
			})
		})
		check(t, vendor(c).Finish())
	}
	if notes := c.Sink.Notes(); len(notes) != 1 {
		t.Errorf("Watchbill's own task is noted too: %+v", notes)
	}
}

func TestCredentialsAreReadForEachRequest(t *testing.T) {
	t.Parallel()
	for key, secret := range map[string]string{"secret_key": sim.SecretKey, "token": sim.Token} {
		s := setup(t, sim.Options{})
		file := filepath.Join(s.Dir, "secret")
		s.Settings[key] = values{"file": file}
		if key == "token" {
			delete(s.Settings, "access_key")
			delete(s.Settings, "secret_key")
		}
		check(t, os.WriteFile(file, []byte("\ufeff"+secret+"\r\n"), 0o600))
		c := pt.Open(t, s)
		check(t, os.WriteFile(file, []byte("revoked"), 0o600))
		awaitState(c, fleet.Down, "does not accept the connection's credentials")
		if finding := c.Provider.(providers.Checker).Check(t.Context())[0]; finding.Problem == "" || len(c.Clusters()) != 10 {
			t.Errorf("with a wrong %s: %+v, and %d databases", key, finding, len(c.Clusters()))
		}
		check(t, os.WriteFile(file, []byte(secret), 0o600))
		awaitState(c, fleet.Connected, "")
	}
}

func TestBadSettingsStopTheStart(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]values{
		"organization is required": {"organization": " "},
		"https://":                 {"url": "http://kb.example.com"},
		"either access_key and":    {"token": values{"env": "TOKEN"}},
		"secret_key: open":         {"secret_key": values{"file": "missing"}},
		"dialect must be":          {"dialect": "newest"},
		"max_volume_gib":           {"max_volume_gib": 0},
	} {
		s := setup(t, sim.Options{})
		for key, value := range change {
			s.Settings[key] = value
		}
		if _, err := s.Provider(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: %v, want %q", change, err, want)
		}
	}
}

func TestAPasswordIsKeptOutOfTheServersMessage(t *testing.T) {
	t.Parallel()
	const password = "correct horse"
	s := populated(t, sim.Options{}, 2)
	c := pt.Open(t, intercept(t, s, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			http.Error(w, `{"code":400,"message":"`+password+` is too weak"}`, http.StatusBadRequest)
			return
		}
		s.ServeHTTP(w, r)
	}))
	op := c.Finish(c.Plan(pt.Ask{Name: "create-account", Cluster: mysql, Values: values{"name": "app", "password": password}}))
	ends(t, op, ops.StateFailed, "400: •••••• is too weak")
}

// rewriting is a connection on which edit may change the simulator's answers to the reads whose path has a part.
func rewriting(t *testing.T, pathPart string, edit func(answer values)) *pt.Conn {
	return rewritingWhere(t, func(path string) bool { return strings.Contains(path, pathPart) }, edit)
}

func rewritingWhere(t *testing.T, applies func(path string) bool, edit func(answer values)) *pt.Conn {
	s := populated(t, sim.Options{}, 10)
	return pt.Open(t, intercept(t, s, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || !applies(r.URL.Path) {
			s.ServeHTTP(w, r)
			return
		}
		got, answer := httptest.NewRecorder(), values{}
		s.ServeHTTP(got, r)
		_ = json.Unmarshal(got.Body.Bytes(), &answer) // A refusal is JSON too.
		edit(answer)
		maps.Copy(w.Header(), got.Header())
		w.WriteHeader(got.Code)
		_, _ = w.Write(providers.JSON(answer))
	}))
}

func TestTheServersOrderOfComponentsDoesNotOutdateAPlan(t *testing.T) {
	t.Parallel()
	var reversed atomic.Bool
	c := rewriting(t, "/clusters/"+kafka, func(answer values) {
		if components, _ := answer["components"].([]any); reversed.Load() && len(components) > 0 {
			slices.Reverse(components[0].(values)["instanceTemplates"].([]any))
			slices.Reverse(components)
		}
	})
	plan := c.Plan(scale(kafka, "kafka-broker/rack-a", templates(values{"rack-a": values{"replicas": 2}})))
	reversed.Store(true)
	ends(t, c.Finish(plan), ops.StateSucceeded, "")
}

func TestTaskStatusesBeyondTheDocument(t *testing.T) {
	t.Parallel()
	for status, want := range map[string]ops.State{"Finished": ops.StateSucceeded, "Stopped": ops.StateFailed, "Pondering": ops.StateRunning} {
		c := rewriting(t, "/tasks/", func(answer values) { answer["status"] = status })
		progress := c.Start(c.Plan(pt.Ask{Name: "restart", Cluster: redis})).Advance()
		if progress.State != want || progress.Attention != want.IsOpen() {
			t.Errorf("%s gives %+v", status, progress)
		}
	}
}

func TestAnEmptyAnswerEndsNoOperation(t *testing.T) {
	t.Parallel()
	for action, path := range map[string]string{"delete": "/clusters/" + redis, "restart": redis + "/instances"} {
		var empty atomic.Bool
		c := rewriting(t, path, func(answer values) {
			if empty.Load() {
				clear(answer)
			}
		})
		// The vendor takes a delete but does nothing yet, so the database is still there to be misread.
		vendor(c).Inject(faults.Fault{Method: http.MethodDelete, Status: http.StatusAccepted})
		op := c.Start(c.Plan(pt.Ask{Name: action, Cluster: redis}), pt.Cut{Loss: pt.AnswerLost})
		op.Advance()
		empty.Store(true)
		if progress := op.Advance(); progress.State != ops.StateRunning || !strings.Contains(progress.Message, "KubeBlocks Cloud") {
			t.Errorf("%s: %+v", action, progress)
		}
	}
}

func TestARestoreWaitsForItsRecord(t *testing.T) {
	t.Parallel()
	var shown atomic.Bool
	c := rewriting(t, "/again/restore", func(answer values) {
		if !shown.Load() {
			answer["items"] = nil
		}
	})
	op := c.Start(c.Plan(pt.Ask{Name: "restore", Cluster: mysql, Values: values{"name": "again"}}))
	op.Until(func(p ops.Progress) bool { return strings.Contains(p.Message, "the data to be restored") })
	shown.Store(true)
	ends(t, op.Finish(), ops.StateSucceeded, "")
}

// BenchmarkPollOf2000Databases is a connection's first cycle, with the simulator's share of the work.
func BenchmarkPollOf2000Databases(b *testing.B) {
	s := pt.Simulated(b, kbcloud.Definition, populated(b, sim.Options{}, 2000))
	s.Poll = time.Hour
	c := pt.Open(b, s)
	before, cycles := vendor(c).Requests(), 0
	for b.Loop() {
		c.Restart()
		cycles++
	}
	b.ReportMetric(float64(vendor(c).Requests()-before)/float64(cycles), "requests/op")
}
