package ack

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	mathrand "math/rand/v2"
	"net/http"
	"net/url"
	"time"

	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
)

const (
	apiVersion     = "2015-12-15"
	maxAnswerBytes = 16 << 20
	attemptTimeout = 30 * time.Second
	maxAttempts    = 4
	firstBackoff   = 100 * time.Millisecond
	maxBackoff     = 10 * time.Second
)

// credentials are an access key, with a token if STS issued it.
type credentials struct{ keyID, secret, token string }

// client calls the Container Service API.
type client struct {
	http     *http.Client
	endpoint string
	clock    providers.Clock
	// credentials is asked before each request, so that a rotated key or token is picked up.
	credentials func() (credentials, error)
}

// get reads, and retries whatever may pass.
func (c *client) get(ctx context.Context, action, path string, query url.Values, out any) error {
	request := ops.Step{Name: action, Method: http.MethodGet, Path: withQuery(path, query)}
	for attempt := 1; ; attempt++ {
		err := c.send(ctx, request, out)
		// Asking again sooner than the gateway allows would only be throttled again.
		wait := max(firstBackoff<<(attempt-1), retryAfter(err))
		// An answer that came whole but makes no sense would come again.
		mayPass := isPassing(err) && (providers.StatusOf(err) != 0 || providers.IsTransient(err))
		if !mayPass || attempt == maxAttempts || wait > maxBackoff || !providers.Sleep(ctx, wait+mathrand.N(wait/2)) {
			return err
		}
	}
}

func withQuery(path string, query url.Values) string {
	if len(query) == 0 {
		return path
	}
	return path + "?" + encodeQuery(query)
}

// send makes one request, whose Name is the vendor's action, and decodes the answer into out.
func (c *client) send(ctx context.Context, req ops.Step, out any) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	signed, err := c.newRequest(ctx, req)
	if err != nil {
		return err
	}
	response, err := c.http.Do(signed)
	if err != nil {
		return fmt.Errorf("%s: %w", req.Name, err)
	}
	body, err := providers.ReadAnswer(response, maxAnswerBytes)
	switch {
	case err == nil && response.StatusCode >= http.StatusMultipleChoices:
		return readError(response, body)
	case err == nil && (len(body) > 0 || req.Method == http.MethodGet):
		err = json.Unmarshal(body, out)
	}
	if err != nil {
		return fmt.Errorf("read the answer to %s: %w", req.Name, err)
	}
	return nil
}

func (c *client) newRequest(ctx context.Context, req ops.Step) (*http.Request, error) {
	key, err := c.credentials()
	if err != nil {
		return nil, providers.Later(maxBackoff, "%s", err)
	}
	r, err := http.NewRequestWithContext(ctx, req.Method, c.endpoint+req.Path, bytes.NewReader(req.Body))
	if err != nil {
		return nil, err
	}
	r.Header.Set("Accept", "application/json")
	r.Header.Set("x-acs-action", req.Name)
	r.Header.Set("x-acs-version", apiVersion)
	r.Header.Set("x-acs-date", time.Now().UTC().Format(time.RFC3339))
	r.Header.Set("x-acs-signature-nonce", rand.Text())
	r.Header.Set("x-acs-content-sha256", hexSHA256(req.Body))
	if len(req.Body) > 0 {
		r.Header.Set("Content-Type", "application/json; charset=utf-8")
	}
	if key.token != "" {
		r.Header.Set("x-acs-security-token", key.token)
	}
	sign(r, key.keyID, key.secret)
	return r, nil
}
