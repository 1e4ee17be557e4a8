package notify

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/url"

	"github.com/wneessen/go-mail"
)

// mailer sends one round's mails. Each recipient gets a mail of their own, and so a result of their own.
type mailer struct {
	from, helloName string

	session *mailSession
	// unreachable is why connecting or signing in failed. The other recipients share it, so that a wrong password is tried once.
	unreachable error
}

func (m *mailer) send(ctx context.Context, address *url.URL, to string, content digest) error {
	message, err := m.compose(to, content)
	if err != nil {
		return err
	}
	if m.session == nil && m.unreachable == nil {
		m.session, m.unreachable = m.connect(ctx, address)
	}
	if m.unreachable != nil {
		return m.unreachable
	}
	err = m.session.send(ctx, m.from, to, message)
	if err != nil {
		m.close() // a server may hang up after a refusal, which must not cost the next recipient their mail
	}
	return err
}

func (m *mailer) connect(ctx context.Context, address *url.URL) (*mailSession, error) {
	server, err := parseMailServer(address)
	if err != nil {
		return nil, err
	}
	server.helloName = cmp.Or(server.helloName, m.helloName)
	return dialMail(ctx, server)
}

func (m *mailer) compose(to string, content digest) (*mail.Msg, error) {
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	message.Subject("[Watchbill] " + content.title)
	message.SetMessageIDWithValue(rand.Text() + "@" + m.helloName)
	message.SetGenHeader("Auto-Submitted", "auto-generated") // so that out-of-office replies stay away
	message.SetBodyString(mail.TypeTextPlain, content.plain())
	return message, errors.Join(message.FromFormat("Watchbill", m.from), message.To(to))
}

func (m *mailer) close() {
	if m.session != nil {
		m.session.close()
		m.session = nil
	}
}
