package notify_test

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"mime/quotedprintable"
	"net"
	"net/http/httptest"
	"net/mail"
	"net/textproto"
	"slices"
	"strings"
	"sync"
	"testing"
)

// smtpServer is a mail server on loopback. It refuses a mechanism that it does not offer, as Microsoft 365
// refuses PLAIN, and hangs up on a client that calls itself localhost, as Google's relay does.
type smtpServer struct {
	// mechanisms are those offered for the account "user" with the password "p@ss". With none, it takes mail from anyone.
	mechanisms            string
	startTLS, implicitTLS bool

	t           *testing.T
	address     string
	certificate *tls.Config

	mu sync.Mutex
	// replies replace the answer to a command that starts with the key. The key ". ADDRESS" is the end of a mail to that address.
	replies  map[string]string
	commands []string
	mails    []receivedMail
}

type receivedMail struct {
	to, body  string
	header    mail.Header
	encrypted bool
}

// These two replies are not sent: the server drops the connection, or says nothing.
const (
	hangUp  = "hang up"
	silence = "silence"
)

func (s *smtpServer) start(t *testing.T) *smtpServer {
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	s.t, s.address, s.replies = t, listener.Addr().String(), map[string]string{}
	s.certificate = &tls.Config{Certificates: lender.TLS.Certificates}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go s.serve(conn)
		}
	}()
	return s
}

// destination takes a URL in which HOST stands for the server's address.
func (s *smtpServer) destination(url string, to ...string) *receiver {
	return &receiver{Destination: destination{
		Name: "mail", Type: "email", From: "watchbill@example.org", To: to,
		URL: credential(s.t, strings.Replace(url, "HOST", s.address, 1)),
	}}
}

// reply sets the answer to a command. An empty one restores the usual answer.
func (s *smtpServer) reply(command, answer string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replies[command] = answer
}

// heard lists the commands so far that start with the prefix.
func (s *smtpServer) heard(prefix string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.commands), func(command string) bool { return !strings.HasPrefix(command, prefix) })
}

// got fails unless just these addresses have had a mail since the last call, in this order.
func (s *smtpServer) got(want ...string) []receivedMail {
	s.t.Helper()
	mails := s.take()
	var to []string
	for _, m := range mails {
		to = append(to, m.to)
	}
	if !slices.Equal(to, want) {
		s.t.Fatalf("mail went to %v, and not to %v", to, want)
	}
	return mails
}

func (s *smtpServer) take() []receivedMail {
	s.mu.Lock()
	defer s.mu.Unlock()
	mails := s.mails
	s.mails = nil
	return mails
}

// note records a command, and returns the reply that the test has set for it, if any.
func (s *smtpServer) note(command string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.commands = append(s.commands, command)
	for _, prefix := range slices.Sorted(maps.Keys(s.replies)) {
		if strings.HasPrefix(command, prefix) && s.replies[prefix] != "" {
			return s.replies[prefix]
		}
	}
	return ""
}

// smtpSession is one connection.
type smtpSession struct {
	*smtpServer
	conn                net.Conn
	text                *textproto.Conn
	encrypted, signedIn bool
	to                  string
}

func (s *smtpServer) serve(conn net.Conn) {
	defer conn.Close()
	session := &smtpSession{smtpServer: s, conn: conn, text: textproto.NewConn(conn)}
	if s.implicitTLS {
		session.encrypt()
	}
	for reply := "220 here"; reply != hangUp; {
		if reply != silence {
			_ = session.text.PrintfLine("%s", reply)
		}
		line, err := session.text.ReadLine()
		if err != nil || strings.HasPrefix(reply, "421") {
			return
		}
		reply = s.note(line)
		if reply == "" {
			reply = session.answer(line)
		}
	}
}

func (s *smtpSession) encrypt() {
	s.text, s.encrypted = textproto.NewConn(tls.Server(s.conn, s.certificate)), true
}

func (s *smtpSession) answer(line string) string {
	verb, argument, _ := strings.Cut(line, " ")
	switch verb {
	case "EHLO":
		return s.greet(argument)
	case "STARTTLS":
		_ = s.text.PrintfLine("220 go on")
		s.encrypt()
		return silence
	case "AUTH":
		return s.signIn(argument)
	case "MAIL":
		if s.mechanisms != "" && !s.signedIn {
			return "530 5.7.57 Client not authenticated"
		}
		return "250 ok"
	case "RCPT":
		s.to = strings.Trim(strings.TrimPrefix(argument, "TO:"), "<>")
		return "250 ok"
	case "DATA":
		return s.receive()
	case "QUIT":
		return "221 bye"
	}
	return "500 unknown command"
}

func (s *smtpSession) greet(name string) string {
	if name == "localhost" {
		return "421 4.7.0 Try again later, closing connection. (EHLO)"
	}
	reply := "250-here\r\n"
	if s.startTLS && !s.encrypted {
		reply += "250-STARTTLS\r\n"
	} else if s.mechanisms != "" {
		reply += "250-AUTH " + s.mechanisms + "\r\n"
	}
	return reply + "250 8BITMIME"
}

func (s *smtpSession) signIn(argument string) string {
	mechanism, encoded, _ := strings.Cut(argument, " ")
	if !slices.Contains(strings.Fields(s.mechanisms), mechanism) {
		return "504 5.7.4 Unrecognized authentication type"
	}
	initial, _ := base64.StdEncoding.DecodeString(encoded)
	switch mechanism {
	case "PLAIN":
		s.signedIn = string(initial) == "\x00user\x00p@ss"
	case "LOGIN":
		s.signedIn = s.ask("Username:")+":"+s.ask("Password:") == "user:p@ss"
	case "CRAM-MD5":
		digest := hmac.New(md5.New, []byte("p@ss"))
		digest.Write([]byte("<1@here>"))
		s.signedIn = s.ask("<1@here>") == fmt.Sprintf("user %x", digest.Sum(nil))
	case "XOAUTH2":
		s.signedIn = string(initial) == "user=user\x01auth=Bearer p@ss\x01\x01"
	}
	if !s.signedIn {
		return "535 5.7.3 Authentication unsuccessful"
	}
	return "235 ok"
}

func (s *smtpSession) ask(challenge string) string {
	_ = s.text.PrintfLine("334 %s", base64.StdEncoding.EncodeToString([]byte(challenge)))
	line, _ := s.text.ReadLine()
	answer, _ := base64.StdEncoding.DecodeString(line)
	return string(answer)
}

func (s *smtpSession) receive() string {
	_ = s.text.PrintfLine("354 go on")
	message, err := mail.ReadMessage(s.text.DotReader())
	if err != nil {
		return "554 " + err.Error()
	}
	if message.Header.Get("Content-Transfer-Encoding") == "quoted-printable" {
		message.Body = quotedprintable.NewReader(message.Body)
	}
	body, err := io.ReadAll(message.Body)
	if err != nil {
		return "554 " + err.Error()
	}
	if reply := s.note(". " + s.to); reply != "" {
		return reply
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mails = append(s.mails, receivedMail{to: s.to, body: string(body), header: message.Header, encrypted: s.encrypted})
	return "250 queued"
}
