package notify

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
)

// mailServer is what an smtp:// URL says.
type mailServer struct {
	host, port     string
	user, password string
	// mechanism is empty when it is left to what the server offers.
	mechanism string
	// helloName is empty unless the URL sets one.
	helloName string

	implicitTLS, startTLS, requireStartTLS, skipTLSVerify bool
}

// The values that the URL's parameters take.
var (
	booleans    = map[string]bool{"yes": true, "y": true, "true": true, "1": true, "no": false, "n": false, "false": false, "0": false}
	encryptions = map[string]bool{"implicittls": true, "explicittls": false}
	mechanisms  = map[string]string{"plain": authPlain, "login": authLogin, "crammd5": authCRAMMD5, "oauth2": authOAuth2}
)

var (
	hostName   = regexp.MustCompile(`^[\w.:\[\]-]+$`)
	domainName = regexp.MustCompile(`^([a-z0-9-]+\.)+[a-z][a-z0-9-]*$`)
)

// parseMailServer repeats no part of the URL in an error, since an unescaped password can end up in any of them.
func parseMailServer(address *url.URL) (mailServer, error) {
	if address.Scheme != "smtp" {
		return mailServer{}, errors.New("url must look like smtp://USER:PASSWORD@HOST:587")
	}
	server := mailServer{
		host: address.Hostname(), port: cmp.Or(address.Port(), "25"), user: address.User.Username(),
		implicitTLS: address.Port() == "465", startTLS: true, requireStartTLS: !isLoopback(address.Hostname()),
	}
	server.password, _ = address.User.Password()
	for name, values := range address.Query() {
		if err := server.set(strings.ToLower(name), values[0]); err != nil {
			return mailServer{}, fmt.Errorf("url: %w", err)
		}
	}
	return server, nil
}

func (m *mailServer) set(name, value string) (err error) {
	switch name {
	case "auth":
		m.mechanism, err = oneOf(mechanisms, name, value)
	case "clienthost":
		if !hostName.MatchString(value) {
			return errors.New("clienthost must be a host name")
		}
		if value != "auto" {
			m.helloName = value
		}
	case "encryption":
		m.implicitTLS, err = oneOf(encryptions, name, value)
	case "requirestarttls":
		m.requireStartTLS, err = oneOf(booleans, name, value)
	case "skiptlsverify":
		m.skipTLSVerify, err = oneOf(booleans, name, value)
	case "starttls", "usestarttls":
		m.startTLS, err = oneOf(booleans, name, value)
	default:
		err = errors.New("its parameters can only be auth, clienthost, encryption, requirestarttls, skiptlsverify and starttls")
	}
	return err
}

func oneOf[T any](choices map[string]T, name, value string) (T, error) {
	choice, isKnown := choices[strings.ToLower(value)]
	if !isKnown {
		return choice, fmt.Errorf("%s must be one of %v", name, slices.Sorted(maps.Keys(choices)))
	}
	return choice, nil
}

func isLoopback(host string) bool {
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// helloName is what Watchbill calls itself in EHLO. Relays refuse localhost, and many a name without a domain,
// which is all that a container has.
func helloName(publicURL, from string) string {
	names := []string{from[strings.LastIndex(from, "@")+1:]}
	if public, err := url.Parse(publicURL); err == nil {
		names = slices.Insert(names, 0, public.Hostname())
	}
	for _, name := range names {
		name = strings.ToLower(name)
		if domainName.MatchString(name) && !strings.HasPrefix(name, "localhost.") {
			return name
		}
	}
	machine, _ := os.Hostname()
	if machine == "" || isLoopback(machine) {
		return "watchbill"
	}
	return machine
}
