package notify_test

import (
	"context"
	"net"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/service/notify"
)

var operator = auth.Caller{Actor: admin, Scope: auth.Everything}

// wantError expects no error if want is empty. No error may repeat the password.
func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "p@ss")) {
		t.Fatalf("want the error %q, got %v", want, err)
	}
}

func TestMailSignsInAsTheServerOffers(t *testing.T) {
	for _, c := range []struct{ offered, query, used, problem string }{
		{offered: "LOGIN XOAUTH2", used: "LOGIN"},
		{offered: "GSSAPI NTLM LOGIN", used: "LOGIN"},
		{offered: "CRAM-MD5 LOGIN PLAIN", used: "PLAIN"},
		{offered: "CRAM-MD5", used: "CRAM-MD5"},
		{offered: "PLAIN LOGIN", query: "&auth=Login", used: "LOGIN"},
		{offered: "LOGIN XOAUTH2", query: "&auth=oauth2", used: "XOAUTH2"},
		{offered: "LOGIN XOAUTH2", query: "&auth=plain", problem: "504"},
		{offered: "NTLM", problem: "offers NTLM"},
		{problem: "offers none"},
	} {
		t.Run(c.offered+c.query, func(t *testing.T) {
			server := (&smtpServer{mechanisms: c.offered, startTLS: true}).start(t)
			w := newFixture(t, server.destination("smtp://user:p%40ss@HOST?skiptlsverify=yes"+c.query, "a@example.com"))
			wantError(t, w.Test(t.Context(), operator, "mail"), c.problem)
			if c.problem == "" && (!server.got("a@example.com")[0].encrypted || len(server.heard("AUTH "+c.used)) != 1) {
				t.Errorf("the server heard %q", server.heard(""))
			}
		})
	}
}

func TestMailGreetsWithADomainName(t *testing.T) {
	for _, c := range []struct{ publicURL, query, want string }{
		{"https://Watchbill.example.com:8443/console", "", "watchbill.example.com"},
		{"http://localhost:8080", "", "example.org"},
		{"http://localhost.localdomain", "", "example.org"},
		{"http://127.0.0.1:8080", "", "example.org"},
		{"http://[::1]:8080", "", "example.org"},
		{"https://watchbill", "", "example.org"},
		{"https://watchbill.example.com", "?clienthost=out.example.net", "out.example.net"},
		{"https://watchbill.example.com", "?clienthost=auto", "watchbill.example.com"},
	} {
		server := new(smtpServer).start(t)
		w := newFixture(t, server.destination("smtp://HOST"+c.query, "a@example.com"))
		w.options.PublicURL = c.publicURL
		w.restart()
		check(t, w.Test(t.Context(), operator, "mail"))
		if heard := server.heard("EHLO"); !slices.Equal(heard, []string{"EHLO " + c.want}) {
			t.Errorf("with %+v the server heard %q", c, heard)
		}
	}
}

func TestAMailPasswordLeavesLoopbackOnlyOverTLS(t *testing.T) {
	const distant, unencrypted = "smtp://user:p%40ss@mail.invalid", "password was not sent"
	for _, c := range []struct {
		url                   string
		startTLS, implicitTLS bool
		problem               string
	}{
		{url: distant + ":587?skiptlsverify=yes", startTLS: true},
		{url: distant + ":587?skiptlsverify=yes&requirestarttls=no", startTLS: true},
		{url: distant + ":465?skiptlsverify=yes", implicitTLS: true},
		{url: distant + ":2465?skiptlsverify=yes&encryption=ImplicitTLS", implicitTLS: true},
		{url: distant + ":587", startTLS: true, problem: "certificate"},
		{url: distant + ":587?requirestarttls=no", startTLS: true, problem: "certificate"},
		{url: distant + ":465", implicitTLS: true, problem: "certificate"},
		{url: distant + ":587", problem: "does not offer STARTTLS"},
		{url: distant + "?requirestarttls=no", problem: unencrypted},
		{url: distant + "?requirestarttls=no&auth=crammd5", problem: unencrypted},
		{url: distant + "?requirestarttls=no&auth=oauth2", problem: unencrypted},
		{url: distant + "?starttls=no", startTLS: true, problem: unencrypted},
		{url: "smtp://mail.invalid", problem: "does not offer STARTTLS"},
		{url: "smtp://mail.invalid?requirestarttls=no"},
		{url: "smtp://mail.invalid?requireStartTLS=False"},
		{url: "smtp://user:p%40ss@localhost"},
		{url: "smtp://user:p%40ss@127.0.0.2"},
		{url: "smtp://user:p%40ss@[::1]:587"},
		{url: "smtp://user:p%40ss@localhost?requirestarttls=yes", problem: "does not offer STARTTLS"},
	} {
		t.Run(c.url, func(t *testing.T) {
			server := (&smtpServer{mechanisms: "PLAIN LOGIN CRAM-MD5 XOAUTH2", startTLS: c.startTLS, implicitTLS: c.implicitTLS}).start(t)
			address, err := url.Parse(c.url)
			check(t, err)
			conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", server.address)
			check(t, err)
			wantError(t, notify.OpenMail(t.Context(), conn, address), c.problem)
			if signedIn := len(server.heard("AUTH")) > 0; signedIn != (c.problem == "" && address.User != nil) {
				t.Errorf("the server heard %q", server.heard(""))
			}
		})
	}
}

func TestAWrongMailURLStopsTheStartWithoutRepeatingIt(t *testing.T) {
	for address, want := range map[string]string{
		"smtps://user:p%40ss@mail.invalid":        "must look like smtp://",
		"smtp://user:12?p@ss@mail.invalid":        "can only be auth, clienthost",
		"smtp://mail.invalid?auth=p@ss":           "auth must be one of [crammd5 login oauth2 plain]",
		"smtp://mail.invalid?requirestarttls=":    "requirestarttls must be one of",
		"smtp://mail.invalid?clienthost=two+word": "clienthost must be a host name",
	} {
		mail := destination{Name: "mail", Type: "email", URL: credential(t, address)}
		_, err := notify.New(t.Context(), notify.Options{Settings: notify.Settings{Destinations: []destination{mail}}})
		wantError(t, err, want)
	}
}

func TestASilentMailServerIsLeftWhenTheCallerGivesUp(t *testing.T) {
	for _, command := range []string{"EHLO", "RCPT"} {
		server := new(smtpServer).start(t)
		server.reply(command, silence)
		w := newFixture(t, server.destination("smtp://HOST", "a@example.com"))
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			for len(server.heard(command)) == 0 && ctx.Err() == nil {
				time.Sleep(time.Millisecond)
			}
		}()
		wantError(t, w.Test(ctx, operator, "mail"), "did not answer: context canceled")
	}
}
