package nubes

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"example.com/watchbill/providers"
)

const maxAnswer = 8 << 20

type client struct {
	base               string
	http               *http.Client
	token              func() (string, error)
	userAgent, referer string
	pause              time.Duration // before a read's second try; it doubles
	quiet              providers.Throttle
}

func (c *client) call(ctx context.Context, method, target string, body []byte) (http.Header, []byte, error) {
	if wait := c.quiet.Left(); wait > 0 {
		return nil, nil, &apiError{http.StatusTooManyRequests, fmt.Sprintf("it asks for a pause, of which %s are left", wait.Round(time.Second)), wait}
	}
	token, err := c.token()
	if err != nil {
		return nil, nil, &providers.Blocked{Reason: err} // nothing was sent
	}
	request, err := http.NewRequestWithContext(ctx, method, c.base+target, bytes.NewReader(body))
	if err != nil {
		return nil, nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", c.userAgent)
	if c.referer != "" {
		request.Header.Set("Referer", c.referer)
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
		request.Close = true // the gateway drops connections after a write
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, nil, err
	}
	answer, err := providers.ReadAnswer(response, maxAnswer)
	switch {
	case errors.Is(err, providers.ErrTooLarge):
		return nil, nil, unexpected("%v", err)
	case err != nil:
		return nil, nil, err
	case response.StatusCode/100 != 2:
		secrets, _ := ctx.Value(secretsKey{}).([]string)
		wait := providers.RetryAfter(response.Header)
		if response.StatusCode == http.StatusTooManyRequests {
			wait = c.quiet.Keep(response.Header, c.pause)
		}
		return nil, nil, &apiError{response.StatusCode, redact(errorText(response.StatusCode, answer), append(slices.Clip(secrets), token)...), wait}
	}
	return response.Header, answer, nil
}

// read repeats a GET after the faults that pass: a 401 for a valid token among them, and a 429 whose pause is short.
func (c *client) read(ctx context.Context, target string) (answer []byte, err error) {
	mayPass := func(err error) bool {
		status := providers.StatusOf(err)
		return providers.IsTransient(err) || status == http.StatusUnauthorized || status == http.StatusTooManyRequests && c.quiet.Left() <= c.pause
	}
	err = providers.RetryRead(ctx, c.pause, mayPass, func() (err error) {
		_, answer, err = c.call(ctx, http.MethodGet, target, nil)
		return err
	})
	return answer, err
}

// get reads the object under the answer's one key.
func get[T any](ctx context.Context, c *client, target, key string) (record T, err error) {
	answer, err := c.read(ctx, target)
	if err != nil {
		return record, err
	}
	var envelope map[string]json.RawMessage
	if json.Unmarshal(answer, &envelope) != nil || !scalar(envelope[key]).isSet() {
		return record, unexpected("the answer has no %q", key)
	}
	if err := json.Unmarshal(envelope[key], &record); err != nil {
		return record, unexpected("%s: %v", key, err)
	}
	return record, nil
}

// post makes one write, and returns the uid of what it created if the answer names one.
func (c *client) post(ctx context.Context, target string, body []byte, uidKey string) (string, error) {
	header, answer, err := c.call(ctx, http.MethodPost, target, body)
	if err != nil {
		return "", err
	}
	var bare scalar
	var object map[string]scalar
	_, _ = json.Unmarshal(answer, &bare), json.Unmarshal(answer, &object)
	for _, candidate := range []string{path.Base(header.Get("Location")), string(bare), string(object[uidKey])} {
		if isUUID(candidate) {
			return strings.ToLower(candidate), nil
		}
	}
	return "", nil
}
