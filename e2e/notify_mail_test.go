package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/notices"
	"example.com/watchbill/internal/service/notify"
	"example.com/watchbill/providers"
)

// needNotifyPrograms skips a test that needs Mailpit, Alertmanager or Prometheus, unless the Makefile has provided them.
func needNotifyPrograms(t *testing.T) {
	t.Helper()
	if os.Getenv("WATCHBILL_NOTIFY_PROGRAMS") == "" {
		t.Skip("needs further programs: make test-notify")
	}
}

func secretFile(t *testing.T, text string) providers.Credential {
	t.Helper()
	return providers.Credential{File: writeText(t, filepath.Join(t.TempDir(), "secret"), text)}
}

func fetchJSON(t *testing.T, url string, into any) {
	t.Helper()
	text := fetchText(t, http.DefaultClient, url, "")
	if err := json.Unmarshal([]byte(text), into); err != nil {
		t.Fatalf("%s gave %s: %v", url, text, err)
	}
}

// awaitReady waits for a readiness probe to pass.
func awaitReady(t *testing.T, url string) {
	t.Helper()
	eventually(t, url+" answers", func() bool {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
		check(t, err)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	})
}

// mailpit wants the account "watchbill" with the password "p@ss/word", and knows only the addresses admins and on-call.
type mailpit struct{ smtp, api string }

// startMailpit also has the programs that the test starts later trust its certificate.
func startMailpit(t *testing.T, encryptionFlag string) mailpit {
	t.Helper()
	dir := t.TempDir()
	issueCertificate(t, dir)
	t.Setenv("SSL_CERT_FILE", filepath.Join(dir, "tls.crt"))
	writeText(t, filepath.Join(dir, "accounts"), "watchbill:p@ss/word\n")
	smtp, web := freeAddress(t), freeAddress(t)
	command := exec.Command("mailpit", "--smtp", smtp, "--listen", web, "--database=mail.db",
		"--disable-version-check", "--smtp-disable-rdns", "--smtp-allowed-recipients=^(admins|on-call)@",
		"--smtp-auth-file=accounts", "--smtp-tls-cert=tls.crt", "--smtp-tls-key=tls.key", encryptionFlag)
	command.Dir = dir
	background(t, command)
	awaitReady(t, "http://"+web+"/readyz")
	awaitListener(t, smtp)
	return mailpit{smtp: smtp, api: "http://" + web + "/api/v1"}
}

func (m mailpit) destination(t *testing.T, name, password, query string, to ...string) notify.Destination {
	url := secretFile(t, "smtp://watchbill:"+password+"@"+m.smtp+query)
	return notify.Destination{Name: name, Type: "email", URL: url, From: "watchbill@example.com", To: to}
}

type caughtMail struct {
	ID, Subject, Username string
	To                    []struct{ Address string }
}

// mails lists those whose subject holds the text.
func (m mailpit) mails(t *testing.T, subject string) []caughtMail {
	t.Helper()
	var list struct{ Messages []caughtMail }
	fetchJSON(t, m.api+"/messages", &list)
	return slices.DeleteFunc(list.Messages, func(mail caughtMail) bool { return !strings.Contains(mail.Subject, subject) })
}

func TestNotifyMailpitTakesEachWayOfSigningIn(t *testing.T) {
	needNotifyPrograms(t)
	for flag, query := range map[string]string{"--smtp-require-starttls": "?", "--smtp-require-tls": "?encryption=implicittls&"} {
		t.Run(flag, func(t *testing.T) {
			server := startMailpit(t, flag)
			app := serveTelling(t,
				server.destination(t, "offered", "p%40ss%2Fword", query, "admins@example.com"),
				server.destination(t, "login", "p%40ss%2Fword", query+"auth=login", "admins@example.com"),
				server.destination(t, "wrong", "guess", query, "admins@example.com"))
			app.post(t, "operator", "/notifications/offered/test", nil, nil)
			app.post(t, "operator", "/notifications/login/test", nil, nil)
			var problem json.RawMessage
			app.Call(t, "operator", http.MethodPost, "/api/v1/notifications/wrong/test", nil, &problem)
			wantIn(t, string(problem), "signing in to the mail server: 535")
			if mails := server.mails(t, "A test"); len(mails) != 2 || mails[0].Username != "watchbill" || mails[1].Username != "watchbill" {
				t.Errorf("Mailpit has %+v", mails)
			}
		})
	}
}

func TestNotifyMailpitRefusesOneAddressAndTheOthersGetOneMail(t *testing.T) {
	needNotifyPrograms(t)
	server := startMailpit(t, "--smtp-require-starttls")
	team := server.destination(t, "team-mail", "p%40ss%2Fword", "", "admins@example.com", "left_in_march@example.com", "on-call@example.com")
	team.Events = []notices.Kind{notices.Request, notices.Emergency}
	app := serveTelling(t, team)
	awaitMails := func(subject string) []caughtMail {
		eventually(t, "nothing waits after "+subject, func() bool {
			var list lists.Page[notices.Destination]
			hasCome := len(server.mails(t, subject)) > 0
			app.Call(t, "operator", http.MethodGet, "/api/v1/notifications", nil, &list)
			return hasCome && list.Items[0].Waiting == 0
		})
		return server.mails(t, subject)
	}
	op := app.request(t, "delete", map[string]any{})
	id := awaitMails("asks for “")[0].ID
	var mail struct{ Text string }
	fetchJSON(t, server.api+"/message/"+id, &mail)
	wantIn(t, mail.Text, "asks for “"+op.Title+"”", "https://watchbill.example.com/operations/"+op.ID)
	wantIn(t, fetchText(t, http.DefaultClient, server.api+"/message/"+id+"/raw", ""), "Received: from watchbill.example.com")

	p := firstOperator(t, app)
	app.Restart(t)
	p.Open("/notifications")
	p.Sees("Not reaching everyone")
	p.Sees("left_in_march@example.com is refused · 550")
	p.Audit()
	p.Shot("notifications-refused")

	app.post(t, "operator", "/writes/stop", map[string]any{"reason": "A drill"}, nil)
	awaitMails("A drill")
	var reached []string
	for _, mail := range server.mails(t, "") {
		reached = append(reached, mail.To[0].Address)
	}
	slices.Sort(reached)
	if !slices.Equal(reached, []string{"admins@example.com", "admins@example.com", "on-call@example.com", "on-call@example.com"}) {
		t.Errorf("two notices went to %v", reached)
	}
}
