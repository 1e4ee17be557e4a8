package ack

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/rest"
	"example.com/watchbill/providers/sample"
)

const (
	apiVersion     = "2015-12-15"
	actionHeader   = "x-acs-action"
	maxAnswerBytes = 16 << 20
	attemptTimeout = 30 * time.Second
	maxAttempts    = 4
	firstBackoff   = 100 * time.Millisecond
	maxBackoff     = 10 * time.Second
)

// credentials are an access key, with a token if STS issued it.
type credentials struct{ keyID, secret, token string }

// client calls the Container Service API.
type client struct{ *rest.Client }

// newClient takes options that already keep to the budget, which the clusters' Kubernetes APIs share.
func newClient(options providers.Options, endpoint string, readCredentials func() (credentials, error)) *client {
	return &client{rest.New(options, rest.Config{
		BaseURL: endpoint,
		Sign: func(request *http.Request, body []byte) error {
			key, err := readCredentials()
			if err != nil {
				return providers.Later(maxBackoff, "%s", err)
			}
			authorize(request, body, key)
			return nil
		},
		ParseError: parseError,
		Unreadable: func(request *http.Request, err error) error { return unreadable(request.Header.Get(actionHeader), err) },
		MaxAnswer:  maxAnswerBytes,
		Timeout:    attemptTimeout,
		Retry:      rest.Retry{Attempts: maxAttempts, Backoff: firstBackoff, MaxWait: maxBackoff, When: isRetryable},
	})}
}

// authorize adds the headers that the gateway wants, and signs them.
func authorize(r *http.Request, body []byte, key credentials) {
	r.Header.Set("x-acs-version", apiVersion)
	r.Header.Set("x-acs-date", time.Now().UTC().Format(time.RFC3339))
	r.Header.Set("x-acs-signature-nonce", rand.Text())
	r.Header.Set("x-acs-content-sha256", hexSHA256(body))
	if len(body) > 0 {
		r.Header.Set("Content-Type", "application/json; charset=utf-8")
	}
	if key.token != "" {
		r.Header.Set("x-acs-security-token", key.token)
	}
	sign(r, key.keyID, key.secret)
}

func (c *client) get(ctx context.Context, action, path string, query url.Values, out any) error {
	return c.send(ctx, ops.Step{Name: action, Method: http.MethodGet, Path: withQuery(path, query)}, out)
}

func withQuery(path string, query url.Values) string {
	if len(query) == 0 {
		return path
	}
	return path + "?" + encodeQuery(query)
}

// send makes a call, whose Name is the vendor's action, and decodes the answer into out.
func (c *client) send(ctx context.Context, call ops.Step, out any) error {
	header := http.Header{}
	header.Set(actionHeader, call.Name)
	answer, err := c.Do(ctx, rest.Request{Method: call.Method, Path: call.Path, Header: header, Body: call.Body})
	if _, unanswered := errors.AsType[*url.Error](err); unanswered {
		return fmt.Errorf("%s: %w", call.Name, err)
	}
	if err != nil {
		return err
	}
	if len(answer.Body) == 0 && call.Method != http.MethodGet {
		return nil
	}
	sample.DecodedInto(ctx, call.Path, out)
	if err := json.Unmarshal(answer.Body, out); err != nil {
		return unreadable(call.Name, err)
	}
	return nil
}

func unreadable(action string, err error) error {
	return fmt.Errorf("read the answer to %s: %w", action, err)
}
