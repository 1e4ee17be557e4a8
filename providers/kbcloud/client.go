package kbcloud

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/icholy/digest"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/providers"
)

const (
	apiRoot        = "/api/v1"
	maxAnswerBytes = 64 << 20
	maxErrorBytes  = 4 << 10
)

// client sends each write once, since the vendor has no idempotency key.
type client struct {
	http         *http.Client
	base         string
	organization string
	bearer       func() (string, error)
	// pause comes before a read's second try.
	pause time.Duration
	quiet providers.Throttle
	clock providers.Clock
}

func newClient(options providers.Options, s settings) (*client, error) {
	base, err := providers.BaseURL(s.URL)
	if err != nil {
		return nil, err
	}
	c := &client{http: options.Client(), base: strings.TrimSuffix(base, apiRoot), organization: s.Organization, pause: cmp.Or(options.Poll, defaultPoll) / 10}
	c.http.Transport = c.clock.Wrap(c.http.Transport)
	read := func(key string, credential providers.Credential) (string, error) {
		secret, err := options.Read(credential)
		if err != nil {
			return "", &refusal{status: http.StatusUnauthorized, shown: apperr.Errorf(apperr.Unavailable, "%s: %v", key, err)}
		}
		return secret, nil
	}
	if s.Token.IsSet() == (s.AccessKey.IsSet() || s.SecretKey.IsSet()) {
		return nil, errors.New("give either access_key and secret_key, or token")
	}
	if s.Token.IsSet() {
		c.bearer = func() (string, error) { return read("token", s.Token) }
		_, err := c.bearer()
		return c, err
	}
	withKey := func(o *digest.Options) (err error) {
		if o.Username, err = read("access_key", s.AccessKey); err == nil {
			o.Password, err = read("secret_key", s.SecretKey)
		}
		return err
	}
	c.http.Transport = &digest.Transport{
		Transport: c.http.Transport,
		Digest: func(_ *http.Request, challenge *digest.Challenge, o digest.Options) (*digest.Credentials, error) {
			if err := withKey(&o); err != nil {
				return nil, err
			}
			return digest.Digest(challenge, o)
		},
	}
	return c, withKey(&digest.Options{})
}

// refusal is an answer outside 2xx, or one that cannot be read. It unwraps to the error that people are shown.
type refusal struct {
	status int
	wait   time.Duration
	shown  error
}

func (r *refusal) Error() string { return r.shown.Error() }
func (r *refusal) Unwrap() error { return r.shown }

func (r *refusal) HTTPStatus() int { return r.status }

func throttled(wait time.Duration) error {
	return &refusal{http.StatusTooManyRequests, wait, apperr.Errorf(apperr.TooMany,
		"KubeBlocks Cloud is limiting requests. Watchbill waits %s before it asks again.", max(wait.Round(time.Second), time.Second))}
}

func route(parts ...string) string {
	return apiRoot + "/" + strings.Join(mapped(parts, url.PathEscape), "/")
}

func (c *client) org(parts ...string) string {
	return route(append([]string{"organizations", c.organization}, parts...)...)
}

func (c *client) cluster(name string, parts ...string) string {
	return c.org(append([]string{"clusters", name}, parts...)...)
}

// data is the path of what lives inside a database, such as its accounts.
func (c *client) data(db database, parts ...string) string {
	return route("data", db.Engine) + strings.TrimPrefix(c.cluster(db.Name, parts...), apiRoot)
}

// query encodes keys and values given in turn.
func query(pairs ...any) string {
	values := url.Values{}
	for i := 0; i+1 < len(pairs); i += 2 {
		values.Add(fmt.Sprint(pairs[i]), fmt.Sprint(pairs[i+1]))
	}
	return "?" + values.Encode()
}

// decoder takes an answer's body. A nil one drops it.
type decoder func(answer []byte) error

func into(value any) decoder {
	if own, ok := value.(json.Unmarshaler); ok {
		return own.UnmarshalJSON // It checks the text itself, which saves two passes over it.
	}
	return func(answer []byte) error {
		err := json.Unmarshal(answer, value)
		if record, ok := value.(identified); ok && err == nil && !record.isIdentified() {
			return errors.New("it has no id")
		}
		return err
	}
}

func (c *client) get(ctx context.Context, path string, decode decoder) error {
	return providers.RetryRead(ctx, c.pause, providers.IsTransient, func() error { return c.do(ctx, http.MethodGet, path, nil, decode) })
}

func (c *client) do(ctx context.Context, method, path string, body []byte, decode decoder) error {
	if wait := c.quiet.Left(); wait > 0 {
		return throttled(wait)
	}
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/json")
	if len(body) > 0 {
		request.Header.Set("Content-Type", "application/json")
	}
	if c.bearer != nil {
		token, err := c.bearer()
		if err != nil {
			return err
		}
		request.Header.Set("Authorization", "Bearer "+token)
	}
	answer, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.StatusCode/100 != 2 {
		return c.refused(answer)
	}
	content, err := providers.ReadAnswer(answer, maxAnswerBytes)
	if providers.IsTransient(err) {
		return err
	}
	if err == nil && decode != nil && answer.StatusCode != http.StatusNoContent {
		err = decode(content)
	}
	if err != nil {
		return &refusal{status: answer.StatusCode, shown: apperr.Errorf(apperr.Unavailable,
			"The answer of KubeBlocks Cloud to %s %s cannot be read: %v", method, request.URL.Path, err)}
	}
	return nil
}

func (c *client) refused(answer *http.Response) error {
	status := answer.StatusCode
	switch status {
	case http.StatusUnauthorized: // The Digest transport may have closed this body.
		return &refusal{status: status, shown: apperr.Errorf(apperr.Unavailable, "KubeBlocks Cloud does not accept the connection's credentials (401).")}
	case http.StatusTooManyRequests:
		if seconds := answer.Header.Get("X-Ratelimit-Reset"); seconds != "" {
			answer.Header.Set("Retry-After", seconds)
		}
		return throttled(c.quiet.Keep(answer.Header, 5*c.pause))
	}
	var body struct{ Reason, Message string }
	_ = json.NewDecoder(io.LimitReader(answer.Body, maxErrorBytes)).Decode(&body) // A proxy's error page is not JSON.
	code := cmp.Or(map[int]apperr.Code{
		http.StatusBadRequest: apperr.Invalid, http.StatusUnprocessableEntity: apperr.Invalid,
		http.StatusNotFound: apperr.NotFound, http.StatusConflict: apperr.Conflict,
	}[status], apperr.Unavailable)
	return &refusal{status: status, shown: apperr.Errorf(code, "KubeBlocks Cloud answered %d: %s", status, cmp.Or(body.Message, body.Reason, http.StatusText(status)))}
}
