package notify

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/textproto"
	"slices"
	"strings"
	"time"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"example.com/watchbill/internal/model/notices"
)

// The mechanisms of signing in, as SMTP names them.
const (
	authPlain   = "PLAIN"
	authLogin   = "LOGIN"
	authCRAMMD5 = "CRAM-MD5"
	authOAuth2  = "XOAUTH2"
)

const quitTimeout = 2 * time.Second

// refusalError is a mail server's refusal of the mail to one recipient.
type refusalError struct{ notices.RefusedAddress }

func (e *refusalError) Error() string {
	return "the mail server refused " + e.Address + ": " + e.Reply
}

// mailSession is a connection to a mail server. It uses the library's SMTP client and not mail.Client,
// which hides the server's replies, ignores a cancelled context and leaves the connection open when signing in fails.
type mailSession struct {
	conn   net.Conn
	client *smtp.Client
}

func dialMail(ctx context.Context, server mailServer) (*mailSession, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(server.host, server.port))
	if err != nil {
		return nil, err
	}
	return openMail(ctx, conn, server)
}

// openMail greets the server and signs in. It closes conn if that fails.
func openMail(ctx context.Context, conn net.Conn, server mailServer) (*mailSession, error) {
	s := &mailSession{conn: conn}
	if err := s.within(ctx, func() error { return s.greet(server) }); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return s, nil
}

// within breaks off an exchange when ctx ends.
func (s *mailSession) within(ctx context.Context, exchange func() error) error {
	stop := context.AfterFunc(ctx, func() { _ = s.conn.Close() })
	defer stop()
	err := exchange()
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("the mail server did not answer: %w", ctx.Err())
	}
	return err
}

func (s *mailSession) greet(server mailServer) (err error) {
	config := &tls.Config{ServerName: server.host, InsecureSkipVerify: server.skipTLSVerify}
	conn := s.conn
	if server.implicitTLS {
		conn = tls.Client(conn, config)
	}
	if s.client, err = smtp.NewClient(conn, server.host); err != nil {
		return fmt.Errorf("connecting to the mail server: %w", err)
	}
	if err := s.client.Hello(server.helloName); err != nil {
		return fmt.Errorf("greeting the mail server as %s: %w", server.helloName, err)
	}
	if server.startTLS && !server.implicitTLS {
		if err := s.startTLS(config, server.requireStartTLS); err != nil {
			return err
		}
	}
	if server.user == "" {
		return nil
	}
	return s.signIn(server)
}

func (s *mailSession) startTLS(config *tls.Config, isRequired bool) error {
	isOffered, _ := s.client.Extension("STARTTLS")
	switch {
	case !isOffered && isRequired:
		return errors.New("the mail server does not offer STARTTLS")
	case !isOffered:
		return nil
	}
	if err := s.client.StartTLS(config); err != nil {
		return fmt.Errorf("starting TLS with the mail server: %w", err)
	}
	return nil
}

func (s *mailSession) signIn(server mailServer) error {
	// This holds for every mechanism, whatever the URL's parameters say. The library checks only PLAIN and LOGIN.
	_, isEncrypted := s.client.TLSConnectionState()
	if !isEncrypted && !isLoopback(server.host) {
		return errors.New("the connection to the mail server is not encrypted, so the password was not sent")
	}
	_, offered := s.client.Extension("AUTH")
	var auth smtp.Auth
	switch cmp.Or(server.mechanism, preferredMechanism(offered)) {
	case authPlain:
		auth = smtp.PlainAuth("", server.user, server.password, server.host, isLoopback(server.host))
	case authLogin:
		auth = smtp.LoginAuth(server.user, server.password, server.host, isLoopback(server.host))
	case authCRAMMD5:
		auth = smtp.CRAMMD5Auth(server.user, server.password)
	case authOAuth2:
		auth = smtp.XOAuth2Auth(server.user, server.password)
	default:
		return fmt.Errorf("signing in needs PLAIN, LOGIN or CRAM-MD5, and the mail server offers %s", cmp.Or(offered, "none"))
	}
	if err := s.client.Auth(auth); err != nil {
		return fmt.Errorf("signing in to the mail server: %w", err)
	}
	return nil
}

// preferredMechanism leaves out XOAUTH2, which takes a token in place of a password.
func preferredMechanism(offered string) string {
	for _, mechanism := range []string{authPlain, authLogin, authCRAMMD5} {
		if slices.Contains(strings.Fields(strings.ToUpper(offered)), mechanism) {
			return mechanism
		}
	}
	return ""
}

// send gives a refusalError if the server turns down this recipient or this mail.
func (s *mailSession) send(ctx context.Context, from, to string, message *mail.Msg) error {
	return s.within(ctx, func() error {
		if err := s.client.Mail("<" + from + ">"); err != nil {
			return fmt.Errorf("naming the sender to the mail server: %w", err)
		}
		err := s.client.Rcpt("<" + to + ">")
		isAboutAddress := err != nil
		if err == nil {
			err = s.write(message)
		}
		if reply, isReply := errors.AsType[*textproto.Error](err); isReply {
			// A 5xx to the mail itself can be a daily quota, so only one to the address is taken as permanent.
			return &refusalError{notices.RefusedAddress{
				Address: to, Reply: oneLine(fmt.Sprint(reply.Code, " ", reply.Msg)), Permanent: isAboutAddress && reply.Code >= 500,
			}}
		}
		if err != nil {
			return fmt.Errorf("sending to the mail server: %w", err)
		}
		return nil
	})
}

func (s *mailSession) write(message *mail.Msg) error {
	data, err := s.client.Data()
	if err != nil {
		return err
	}
	if _, err := message.WriteTo(data); err != nil {
		return err
	}
	return data.Close()
}

// close reports nothing, since what the server has taken is delivered however the connection ends.
func (s *mailSession) close() {
	_ = s.conn.SetDeadline(time.Now().Add(quitTimeout))
	_ = s.client.Quit()
	_ = s.conn.Close()
}
