package providers

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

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

// IsRejected reports whether a status proves that the server did not act on the request:
// any 4xx but a timeout. After a 5xx it may have.
func IsRejected(status int) bool { return status/100 == 4 && status != http.StatusRequestTimeout }

// longestRetryAfter keeps a mistaken header from stopping an operation for days.
const longestRetryAfter = 10 * time.Minute

// RetryAfter reads how long an answer asks the client to wait, in seconds or until a date. It is 0 if it does not say.
func RetryAfter(header http.Header) (wait time.Duration) {
	if seconds, err := strconv.ParseInt(header.Get("Retry-After"), 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		wait = time.Until(date)
	}
	return min(max(wait, 0), longestRetryAfter)
}
