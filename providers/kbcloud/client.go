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

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/rest"
)

const (
	maxAnswerBytes = 64 << 20
	maxErrorBytes  = 4 << 10
)

// client speaks the vendor's API for one organization.
type client struct {
	*rest.Client
	organization string
}

func newClient(options providers.Options, s settings, interval time.Duration) (*client, error) {
	base, err := providers.BaseURL(s.URL)
	if err != nil {
		return nil, err
	}
	config := rest.Config{
		BaseURL:     strings.TrimSuffix(base, apiRoot),
		Budget:      budget,
		ParseError:  parseError,
		TrustStatus: true, // The Digest transport may have closed the body of a 401.
		Unreadable:  unreadable,
		MaxAnswer:   maxAnswerBytes,
		Retry:       rest.Retry{Backoff: interval / 10},
		Throttle:    rest.Throttle{Default: interval / 2, Describe: describeThrottle},
	}
	if err := (credentials{options, s}).configure(&config); err != nil {
		return nil, err
	}
	return &client{Client: rest.New(options, config), organization: s.Organization}, nil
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
	return c.call(ctx, rest.Request{Method: http.MethodGet, Path: path}, decode)
}

// write sends its request once, since the vendor has no idempotency key.
func (c *client) write(ctx context.Context, method, path string, body []byte, decode decoder) error {
	return c.call(ctx, rest.Request{Method: method, Path: path, Body: body}, decode)
}

func (c *client) call(ctx context.Context, request rest.Request, decode decoder) error {
	answer, err := c.Do(ctx, request)
	if err != nil || decode == nil || answer.Status == http.StatusNoContent {
		return err
	}
	if err := decode(answer.Body); err != nil {
		address, _ := url.Parse(c.BaseURL() + request.Path) // The request was sent to it.
		return cannotRead(request.Method, address, err)
	}
	return nil
}

// badAnswer is the error of an answer that claims success and makes no sense. It is not retried.
func badAnswer(format string, args ...any) error {
	return &rest.Error{Status: http.StatusOK, Kind: apperr.Unavailable, Message: fmt.Sprintf(format, args...)}
}

func cannotRead(method string, address *url.URL, err error) error {
	return badAnswer("The answer of KubeBlocks Cloud to %s %s cannot be read: %v", method, address.Path, err)
}

func unreadable(request *http.Request, err error) error {
	if rest.IsTransient(err) {
		return err
	}
	return cannotRead(request.Method, request.URL, err)
}

func describeThrottle(e *rest.Error) {
	wait := max(e.RetryAfter.Round(time.Second), time.Second)
	e.Kind = apperr.TooMany
	e.Message = fmt.Sprintf("KubeBlocks Cloud is limiting requests. Watchbill waits %s before it asks again.", wait)
}

var errorKinds = map[int]apperr.Code{
	http.StatusBadRequest:          apperr.Invalid,
	http.StatusUnprocessableEntity: apperr.Invalid,
	http.StatusNotFound:            apperr.NotFound,
	http.StatusConflict:            apperr.Conflict,
}

func parseError(e *rest.Error, _ *http.Request, answer rest.Answer) {
	switch e.Status {
	case http.StatusUnauthorized:
		e.Message = "KubeBlocks Cloud does not accept the connection's credentials (401)."
	case http.StatusTooManyRequests:
		reset := providers.RetryAfter(http.Header{"Retry-After": answer.Header.Values("X-Ratelimit-Reset")})
		e.RetryAfter = cmp.Or(reset, e.RetryAfter)
		describeThrottle(e)
	default:
		var body struct{ Reason, Message string }
		start := io.LimitReader(bytes.NewReader(answer.Body), maxErrorBytes)
		_ = json.NewDecoder(start).Decode(&body) // A proxy's error page is not JSON.
		detail := cmp.Or(body.Message, body.Reason, http.StatusText(e.Status))
		e.Kind = cmp.Or(errorKinds[e.Status], apperr.Unavailable)
		e.Message = fmt.Sprintf("KubeBlocks Cloud answered %d: %s", e.Status, detail)
	}
}
