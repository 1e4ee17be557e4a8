package command

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"

	"example.com/watchbill/internal/app/config"
)

// reporting is a fixture with one connection, whose commands run in its folder, which is also their home.
type reporting struct{ *fixture }

func newReporting(t *testing.T) reporting {
	s := newFixture(t)
	s.simulate(0)
	for _, connection := range s.config.Connections {
		if connection.Provider == "nubes" {
			s.config = config.Config{Connections: []config.Connection{connection}}
		}
	}
	return reporting{s}
}

func (s reporting) check(args ...string) (stdout, stderr string, err error) {
	command := s.command(append([]string{"check"}, args...)...)
	command.Dir = s.dir
	command.Env = append(command.Env, "HOME="+s.dir)
	var errors strings.Builder
	command.Stderr = &errors
	output, err := command.Output()
	return string(output), errors.String(), err
}

func (s reporting) read(name string) string {
	content, err := os.ReadFile(s.path(name))
	check(s.T, err)
	return string(content)
}

func (s reporting) wantReport(content string) {
	s.Helper()
	var got report
	if err := json.Unmarshal([]byte(content), &got); err != nil || len(got.Connections) != 1 || len(got.Connections[0].Calls) == 0 {
		s.Errorf("no report (%v):\n%s", err, content)
	}
}

func TestTheReportGoesWhereItIsAskedFor(t *testing.T) {
	s := newReporting(t)
	check(t, os.Mkdir(s.path("bug reports"), 0o700))
	check(t, os.Symlink("report.json", s.path("link")))
	for _, c := range []struct{ given, file string }{
		{"report.json", "report.json"},
		{"./report.json", "report.json"},
		{"link", "report.json"},
		{"~/home.json", "home.json"},
		{s.path("bug reports", "отчёт 1"), "bug reports/отчёт 1"},
	} {
		stdout, stderr, err := s.check("--report=" + c.given)
		if err != nil {
			t.Fatalf("%s: %v\n%s%s", c.given, err, stdout, stderr)
		}
		wantWords(t, stdout, "The answers to", "unseen", "The report is in")
		s.wantReport(s.read(c.file))
	}
	if _, err := os.Readlink(s.path("link")); err != nil {
		t.Errorf("the link was replaced: %v", err)
	}
	for _, given := range []string{"-", "/dev/stdout"} {
		stdout, stderr, err := s.check("--report", given)
		check(t, err)
		s.wantReport(stdout)
		wantWords(t, stderr, "The config is valid", "The answers to")
	}
}

func TestTheReportReplacesNoOtherFile(t *testing.T) {
	s := newReporting(t)
	earlier, _, err := s.check("--report", "-")
	check(t, err)
	kept := map[string]string{
		"notes.txt":      "mine",
		"empty":          "",
		"other.json":     "{}\n",
		"annotated.json": strings.Replace(earlier, "{", `{"note": "mine",`, 1),
	}
	refusals := map[string]string{
		"watchbill.yaml": "is not an earlier report", "link": "is not an earlier report", "dangling": "is a link to nothing",
		".": "is a folder", "~": "is a folder", "": "needs a file's name",
		"absent/report.json": "nothing can be written in the folder absent", "absent/": "nothing can be written in the folder absent",
		"notes.txt/report.json": "not a directory",
	}
	for name, content := range kept {
		check(t, os.WriteFile(s.path(name), []byte(content), 0o600))
		refusals[name] = "is not an earlier report"
	}
	check(t, os.Symlink("notes.txt", s.path("link")))
	check(t, os.Symlink("nothing", s.path("dangling")))
	for given, want := range refusals {
		stdout, stderr, err := s.check("--report", given)
		if err == nil || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%q ended with %v, want %q before any check:\n%s%s", given, err, want, stdout, stderr)
		}
	}

	// This one appears while the checks run.
	kept["late.json"] = "mine"
	upstream := s.simulators["nubes"]
	upstream.intercept.Store(new(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = os.WriteFile(s.path("late.json"), []byte("mine"), 0o600) // It is read below.
		upstream.Simulator.ServeHTTP(w, r)
	})))
	if _, stderr, err := s.check("--report", "late.json"); err == nil || !strings.Contains(stderr, "is not an earlier report") {
		t.Errorf("it ended with %v: %s", err, stderr)
	}
	for name, content := range kept {
		if s.read(name) != content {
			t.Errorf("%s was changed", name)
		}
	}
}

func TestAFailedCheckStillWritesItsReportWithoutTheProvidersWords(t *testing.T) {
	s := newReporting(t)
	s.simulators["nubes"].intercept.Store(new(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"message": "acme-bank may not"}`, http.StatusForbidden)
	})))
	stdout, _, err := s.check("--report", "report.json")
	content := s.read("report.json")
	wantWords(t, stdout, "FAILED Instances: GET /instances", "acme-bank")
	wantWords(t, content, "The call is refused (403).")
	if err == nil || strings.Contains(content, "acme-bank") || strings.Contains(content, "127.0.0.1") {
		t.Errorf("it ended with %v, and reported:\n%s", err, content)
	}
}
