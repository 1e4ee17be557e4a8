package faults

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"example.com/watchbill/internal/app/config"
	"example.com/watchbill/internal/testkit/clockfile"
)

// maxWait bounds any one wait. It is generous because the machine may be busy.
const maxWait = 2 * time.Minute

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func build(t *testing.T, flags ...string) string {
	binary := filepath.Join(t.TempDir(), "testserver")
	arguments := append(append([]string{"build", "-ldflags=-s", "-o", binary}, flags...), "../testserver")
	if output, err := exec.CommandContext(t.Context(), "go", arguments...).CombinedOutput(); err != nil {
		t.Fatalf("building the test server: %v\n%s", err, output)
	}
	return binary
}

// app is `watchbill serve` on one data folder, over all its lives.
type app struct {
	t           *testing.T
	binary, dir string
	url         string
	config      config.Config
	// client keeps the cookie of the one person who signs in.
	client        *http.Client
	beforeRestart func(kills int)
	count         func(what string)

	mu        sync.Mutex
	process   *os.Process
	exited    chan struct{}
	killed    bool
	kills     int
	wantKills int
	output    []byte
}

// Write keeps the end of the output in memory, where a full disk does not touch it.
func (a *app) Write(text []byte) (int, error) {
	const kept = 64 << 10
	a.mu.Lock()
	defer a.mu.Unlock()
	a.output = append(a.output, text...)
	if len(a.output) > 2*kept {
		a.output = bytes.Clone(a.output[len(a.output)-kept:])
	}
	return len(text), nil
}

func (a *app) recentOutput() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return string(a.output)
}

func newApp(t *testing.T, binary string, kills int) *app {
	jar, err := cookiejar.New(nil)
	check(t, err)
	return &app{t: t, binary: binary, dir: t.TempDir(), wantKills: kills, client: &http.Client{Timeout: maxWait, Jar: jar}}
}

func (a *app) writeConfig() {
	text, err := yaml.Marshal(a.config)
	check(a.t, err)
	check(a.t, os.WriteFile(a.path("watchbill.yaml"), text, 0o600))
}

func (a *app) path(name string) string { return filepath.Join(a.dir, name) }

// The set-up link is the start's last write. A start on a disk that takes no write at all rightly stops, so the disk fills only after it.
var listening = regexp.MustCompile(`(?s)is listening on (http://\S+)\n.*Set up the first operator`)

func (a *app) start() {
	command := exec.Command(a.binary,
		"-poll", pace.String(),
		"-budget-period", budgetPeriod.String(),
		"-budget-divisor", strconv.Itoa(budgetDivisor),
		"-clock-file", a.path("clock"),
		"serve",
		"--config", a.path("watchbill.yaml"),
		"--data", a.path("data"),
		"--listen", "127.0.0.1:0",
		"--log-level", "debug",
	)
	command.Stdout = a
	command.Stderr = &logReader{output: a, count: a.count}
	exited := make(chan struct{})
	a.mu.Lock()
	a.output = nil
	err := command.Start()
	a.process, a.exited, a.killed = command.Process, exited, false
	a.mu.Unlock()
	check(a.t, err)
	go func() {
		_ = command.Wait() // Its output says why it ended.
		close(exited)
	}()
	for deadline := time.Now().Add(maxWait); !a.hasExited(); time.Sleep(10 * time.Millisecond) {
		if match := listening.FindStringSubmatch(a.recentOutput()); match != nil {
			a.url = match[1]
			return
		}
		if time.Now().After(deadline) {
			a.t.Fatalf("watchbill did not start:\n%s", a.recentOutput())
		}
	}
}

func (a *app) hasExited() bool {
	select {
	case <-a.exited:
		return true
	default:
		return false
	}
}

func (a *app) mayKill() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.kills < a.wantKills
}

// kill is kill -9. It returns once the process is gone.
func (a *app) kill() {
	a.mu.Lock()
	if !a.killed {
		a.killed, a.kills = true, a.kills+1
		if a.kills%100 == 0 {
			a.t.Logf("%d kills at %s", a.kills, time.Now().Format(time.TimeOnly))
		}
		_ = a.process.Kill() // It may have ended by itself, which restartIfKilled reports.
	}
	exited := a.exited
	a.mu.Unlock()
	<-exited
}

// restartIfKilled starts it again after a kill. Ending for any other reason is a failure.
func (a *app) restartIfKilled() {
	for a.hasExited() {
		a.mu.Lock()
		killed, kills := a.killed, a.kills
		a.mu.Unlock()
		if !killed {
			a.t.Fatalf("watchbill ended by itself:\n%s", a.recentOutput())
		}
		a.beforeRestart(kills)
		a.start()
	}
}

// limitFiles makes every write to a file fail, as on a full disk, or lifts that. It says whether it could.
func (a *app) limitFiles(full bool) bool {
	limit := "--fsize=unlimited:"
	if full {
		limit = "--fsize=0:"
	}
	return !a.hasExited() && exec.CommandContext(a.t.Context(), "prlimit", "--pid", strconv.Itoa(a.process.Pid), limit).Run() == nil
}

func (a *app) shiftClock(by time.Duration) {
	check(a.t, clockfile.Set(a.path("clock"), by))
}

func (a *app) operatorToken() string {
	token, err := exec.CommandContext(a.t.Context(), a.binary, "admin", "token", "--data", a.path("data")).Output()
	check(a.t, err)
	return strings.TrimSpace(string(token))
}

var errNotFound = errors.New("not found")

// fetch calls with a token, or without one as the person who has signed in.
func (a *app) fetch(token, method, path string, body any) ([]byte, error) {
	var sent io.Reader
	if body != nil {
		encoded, err := json.Marshal(body)
		check(a.t, err)
		sent = bytes.NewReader(encoded)
	}
	request, err := http.NewRequestWithContext(a.t.Context(), method, a.url+path, sent)
	check(a.t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := a.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode == http.StatusNotFound {
		err = fmt.Errorf("%s %s: %w", method, path, errNotFound)
	} else if err == nil && response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s %s: %d %s", method, path, response.StatusCode, answer)
	}
	return answer, err
}

// call uses the API. Under faults any call may fail, and a failed write may have happened.
func (a *app) call(token, method, path string, body, into any) error {
	answer, err := a.fetch(token, method, "/api/v1"+path, body)
	if err != nil || into == nil {
		return err
	}
	return json.Unmarshal(answer, into)
}
