package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"example.com/watchbill/internal/model/fleet"
)

// endless never ends, so whatever answers it has not waited for its end.
type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, strings.Repeat(" ", len(p))), nil }

func aliasBomb() string {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	return bomb
}

func TestInputPastALimitIsRefusedUnderAMemoryCap(t *testing.T) {
	app := Demo(t)
	pid := strconv.Itoa(app.process.Process.Pid)
	if output, err := exec.CommandContext(t.Context(), "prlimit", "--pid", pid, "--data=536870912").CombinedOutput(); err != nil {
		t.Fatalf("prlimit, of util-linux: %v: %s", err, output)
	}
	cluster := app.Cluster(t, "admin", "provider=capi&health=healthy")
	edit := fleet.Target{Connection: cluster.Connection, Cluster: cluster.ID, Action: "edit"}.ID()
	page, long := "/plans?action="+url.QueryEscape(string(edit)), func(n int) string { return strings.Repeat("x", n) }
	planning := func(values string) io.Reader {
		return strings.NewReader(fmt.Sprintf(`{"action": %q, "values": %s}`, edit, values))
	}
	importing := func(file string) io.Reader {
		body, err := json.Marshal(map[string]any{"action": edit, "file": file})
		check(t, err)
		return strings.NewReader(string(body))
	}
	var manyInputs strings.Builder
	for i := range 20_001 {
		fmt.Fprintf(&manyInputs, "v/%d=&", i)
	}

	for _, c := range []struct {
		name, address string
		body          io.Reader
		status        int
		says          string
	}{
		{"an API body", "/api/v1/plans", endless{}, 413, ""},
		{"a page's body", page, endless{}, 413, ""},
		{"an address", "/clusters?q=" + long(100<<10), nil, 431, ""},
		{"a search", "/api/v1/clusters?q=" + long(201), nil, 422, "200 characters"},
		{"the words of a search", "/api/v1/operations?q=" + strings.Repeat("a+", 21), nil, 422, "20 words"},
		{"a cursor", "/api/v1/operations?cursor=" + strings.Repeat("W1tb", 10_000), nil, 422, "cursor"},
		{"a live view", "/ws?view=/clusters%3Fq%3D" + long(2048), nil, 422, "address"},
		{"rows", "/api/v1/plans", planning(`{"machineDeployments": [{}` + strings.Repeat(",{}", 1000) + `]}`), 422, "at most 1000"},
		{
			"as many rows as fit", "/api/v1/plans", planning(`{"machineDeployments": [{}` + strings.Repeat(",{}", 600_000) + `]}`),
			422, "at most 1000",
		},
		{"a text", "/api/v1/plans", planning(`{"machineDeployments": [{"name": "` + long(257<<10) + `"}]}`), 422, "256 KiB"},
		{"nested JSON", "/api/v1/plans", planning(strings.Repeat("[", 1<<20)), 400, ""},
		{"nested inputs", page, strings.NewReader("v" + strings.Repeat("/a", 1<<20) + "=x"), 422, "32 levels"},
		{"inputs", page, strings.NewReader(manyInputs.String()), 400, ""},
		{"a manifest", "/api/v1/forms/import", importing(long(1<<20 + 1)), 422, ""},
		{"a nested manifest", "/api/v1/forms/import", importing(strings.Repeat("[", 500_000)), 422, ""},
		{"a manifest's aliases", "/api/v1/forms/import", importing(aliasBomb()), 422, ""},
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, app.URL+c.address, c.body)
		check(t, err)
		request.Header.Set("Authorization", "Bearer "+app.Tokens["admin"])
		if c.body != nil {
			request.Method = http.MethodPost
			request.Header.Set("Content-Type", "application/json")
			if c.address == page {
				request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
			}
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		answer, _ := io.ReadAll(response.Body) // the server may hang up on the rest of the request
		check(t, response.Body.Close())
		if response.StatusCode != c.status || !strings.Contains(string(answer), c.says) {
			t.Errorf("%s gave %d, want %d and %q: %.300s", c.name, response.StatusCode, c.status, c.says, answer)
		}
	}

	address := "ws" + strings.TrimPrefix(app.URL, "http") + "/ws"
	header := http.Header{"Authorization": {"Bearer " + app.Tokens["admin"]}}
	socket, _, err := websocket.DefaultDialer.Dial(address, header)
	check(t, err)
	defer socket.Close()
	check(t, socket.SetReadDeadline(time.Now().Add(maxWait)))
	for err = socket.WriteMessage(websocket.TextMessage, []byte(long(1025))); err == nil; {
		_, _, err = socket.ReadMessage()
	}
	if os.IsTimeout(err) {
		t.Error("a socket stayed open after a message past its limit")
	}
	if status := app.Call(t, "admin", http.MethodGet, "/clusters", nil, nil); status != http.StatusOK {
		t.Errorf("afterwards the list gives %d", status)
	}
}
