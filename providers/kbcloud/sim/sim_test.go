package sim_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/icholy/digest"

	"example.com/watchbill/providers/kbcloud/sim"
)

const clusters = "/api/v1/organizations/acme/clusters"

type vendor struct {
	*sim.Server
	t *testing.T
}

func start(t *testing.T, options sim.Options) vendor {
	t.Helper()
	s, err := sim.New(options)
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return vendor{s, t}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (v vendor) send(method, path, body string) (int, string) {
	r := httptest.NewRequestWithContext(v.t.Context(), method, path, strings.NewReader(body))
	r.Header.Set("Authorization", "Bearer "+sim.Token)
	w := httptest.NewRecorder()
	v.ServeHTTP(w, r)
	return w.Code, w.Body.String()
}

func (v vendor) must(method, path, body string) string {
	v.t.Helper()
	status, answer := v.send(method, path, body)
	if status >= 300 {
		v.t.Fatalf("%s %s: %d %s", method, path, status, answer)
	}
	return answer
}

type pod struct{ Name, Zone, Node, CPU, InstanceTemplate string }

func (v vendor) pods(cluster string) []pod {
	var list struct{ Items []pod }
	check(v.t, json.Unmarshal([]byte(v.must("GET", clusters+"/"+cluster+"/instances", "")), &list))
	return list.Items
}

func TestDigestIsCheckedBeforeAnythingChanges(t *testing.T) {
	v := start(t, sim.Options{})
	server := httptest.NewServer(v)
	defer server.Close()
	for secret, want := range map[string]int{"wrong": 401, sim.SecretKey: 200} {
		client := http.Client{Transport: &digest.Transport{Username: sim.AccessKey, Password: secret}}
		r, err := http.NewRequestWithContext(t.Context(), "POST", server.URL+clusters, strings.NewReader(create("postgresql", `"replicas":2`)))
		check(t, err)
		answer, err := client.Do(r)
		check(t, err)
		_, _ = io.Copy(io.Discard, answer.Body)
		check(t, answer.Body.Close())
		if answer.StatusCode != want {
			t.Errorf("secret %q: status %d, want %d", secret, answer.StatusCode, want)
		}
	}
	if got := v.Received(); len(got) != 1 {
		t.Errorf("received %d writes, want 1", len(got))
	}
}

func TestStateSurvivesACrashInTheMiddleOfATask(t *testing.T) {
	options := sim.Options{StateFile: filepath.Join(t.TempDir(), "state"), Pace: time.Hour}
	first := start(t, options)
	check(t, first.Populate([]string{"payments"}, 5))
	first.must("POST", clusters+"/payments-orders/hscale", `{"component":"mysql","instanceTemplates":[{"name":"core","replicas":4}]}`)
	want := first.must("GET", clusters, "")

	torn, err := os.OpenFile(options.StateFile, os.O_APPEND|os.O_WRONLY, 0)
	check(t, err)
	_, err = torn.WriteString(`{"At":"20`)
	check(t, err)
	check(t, torn.Close())

	second := start(t, options)
	check(t, second.Populate([]string{"payments"}, 5))
	if got := second.must("GET", clusters, ""); got != want {
		t.Errorf("clusters after the restart:\n%s\nwant\n%s", got, want)
	}
	check(t, second.Finish())
	third := start(t, options)
	if pods, writes := third.pods("payments-orders"), third.Received(); len(pods) != 5 || len(writes) != 1 {
		t.Errorf("%d instances after %d writes, want 5 after 1", len(pods), len(writes))
	}
}

func TestASecondOperationIsQueuedOrRefused(t *testing.T) {
	for refuse, want := range map[bool]int{false: 202, true: 409} {
		v := start(t, sim.Options{Pace: time.Hour, RefuseWhileBusy: refuse})
		check(t, v.Populate([]string{"payments"}, 1))
		v.must("POST", clusters+"/payments-orders/restart", `{"component":"mysql"}`)
		if got, _ := v.send("POST", clusters+"/payments-orders/restart", `{"component":"mysql"}`); got != want {
			t.Errorf("RefuseWhileBusy %v: status %d, want %d", refuse, got, want)
		}
	}
}

func TestMetadataFolder(t *testing.T) {
	const option = `{"engineName":"zeta","modes":[{"name":"ring","components":[{"component":"peer"}]}]}`
	for name, tc := range map[string]struct{ file, content, problem string }{
		"clean":            {"zeta.json", option, ""},
		"BOM and capitals": {"ZETA.JSON", "\ufeff" + option + "\r\n", ""},
		"cut short":        {"zeta.json", option[:30], "zeta.json: unexpected end"},
		"something else":   {"package.json", `{"name":"x"}`, "package.json: not an engine option"},
		"no engine":        {"notes.txt", "", "no .json file"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			check(t, os.WriteFile(filepath.Join(dir, tc.file), []byte(tc.content), 0o600))
			s, err := sim.New(sim.Options{MetadataDir: dir})
			if tc.problem != "" {
				if err == nil || !strings.Contains(err.Error(), tc.problem) {
					t.Fatalf("error %v, want %q", err, tc.problem)
				}
				return
			}
			check(t, err)
			check(t, s.Populate([]string{"payments"}, 1))
			if pods := (vendor{s, t}).pods("payments-orders"); len(pods) != 3 {
				t.Errorf("instances %v, want 3", pods)
			}
		})
	}
}
