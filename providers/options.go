package providers

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Definition is what a vendor's package exports, as the variable Definition.
type Definition struct {
	// Name is the config's word for the provider, and Title the one for people.
	Name, Title string
	// Open checks the settings and reads the credentials, but calls nothing: a bad
	// config stops the start, and an unreachable provider does not.
	Open func(Options) (Provider, error)
}

// Options is what a connection is opened with.
type Options struct {
	Name string
	// Decode fills a struct with yaml tags from the connection's own keys, and refuses unknown ones.
	Decode func(settings any) error
	// Dir is the folder that relative paths start from.
	Dir string
	// Wrap must be put around every transport that the provider uses. It enforces read_only.
	Wrap func(http.RoundTripper) http.RoundTripper
	// ReadOnly lets a provider skip upkeep that Wrap would refuse.
	ReadOnly bool
	// Poll, if not zero, replaces the provider's own interval between polls.
	Poll time.Duration
	// BudgetScale fits the call budget to a simulator. The zero value leaves it as it is.
	BudgetScale BudgetScale
	Log         *slog.Logger
}

// Path resolves a path from the config.
func (o Options) Path(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(o.Dir, path)
}

// Interval is the time between polls, given the connection's own `poll` (zero if it has none) and the provider's usual one.
func (o Options) Interval(configured, usual time.Duration) (time.Duration, error) {
	const shortest = 5 * time.Second
	if configured != 0 && configured < shortest {
		return 0, fmt.Errorf("poll must be at least %s", shortest)
	}
	return cmp.Or(o.Poll, configured, usual), nil
}

// Poller is a provider whose interval can be configured, so that its rest between polls is not taken for silence.
type Poller interface {
	PollInterval() time.Duration
}

// Client returns an HTTP client for a cloud API. It follows no redirects, which
// would carry credentials and writes to another address.
func (o Options) Client() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 8
	return &http.Client{
		Transport:     o.Wrap(transport),
		Timeout:       time.Minute,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// BaseURL checks a connection's url and returns it without a final slash.
func BaseURL(raw string) (string, error) {
	parsed, err := url.Parse(strings.TrimSpace(raw))
	if err != nil || parsed.Host == "" || parsed.User != nil || parsed.RawQuery != "" {
		return "", errors.New("url must look like https://host/path, without a user name or query")
	}
	local := parsed.Hostname() == "localhost" || net.ParseIP(parsed.Hostname()).IsLoopback()
	if parsed.Scheme != "https" && (parsed.Scheme != "http" || !local) {
		return "", errors.New("url must start with https://, so that credentials are not sent in the clear")
	}
	return strings.TrimRight(parsed.String(), "/"), nil
}

// Credential says where a secret is kept: `{file: PATH}` or `{env: NAME}`.
type Credential struct {
	File string `yaml:"file,omitempty"`
	Env  string `yaml:"env,omitempty"`
}

// IsSet reports whether the config names the credential.
func (c Credential) IsSet() bool { return c != Credential{} }

// Read returns the credential as it is now. Call it for each request, so that a rotated file is picked up.
func (o Options) Read(c Credential) (string, error) {
	secret, from := os.Getenv(c.Env), "the variable "+c.Env
	if (c.File == "") == (c.Env == "") {
		return "", errors.New("give either file or env")
	}
	if c.File != "" {
		content, err := os.ReadFile(o.Path(c.File))
		if err != nil {
			return "", err
		}
		secret, from = Text(content), c.File
	}
	if secret = strings.TrimSpace(secret); secret == "" {
		return "", fmt.Errorf("%s is empty", from)
	}
	return secret, nil
}

// Text decodes a file that a person saved, following its byte order mark if it has one.
func Text(file []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), file) // bad bytes are replaced, not refused
	return string(text)
}
