package nubes

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/providers"
)

const (
	maxAnswer = 8 << 20
	readTries = 3
)

type client struct {
	base               string
	http               *http.Client
	token              func() (string, error)
	userAgent, referer string
	pause              time.Duration // before a read's second try; it doubles
}

// apiError is an answer other than a success.
type apiError struct {
	status     int
	message    string
	retryAfter time.Duration
}

func (e *apiError) Error() string {
	return fmt.Sprintf("Nubes answered %d: %s", e.status, e.message)
}

// Unwrap makes the message fit to show, and keeps a failed read from passing for a refusal.
func (e *apiError) Unwrap() error { return fleet.Errorf(fleet.Unavailable, "%s", e.Error()) }

func (e *apiError) says(text string) bool { return strings.Contains(strings.ToLower(e.message), text) }

func (e *apiError) HTTPStatus() int { return e.status }

func unexpected(format string, args ...any) error {
	return fleet.Errorf(fleet.Unavailable, "Nubes answered in a way that Watchbill does not understand: %s.", fmt.Sprintf(format, args...))
}

type secretsKey struct{}

// hiding keeps these values out of the errors of calls made with the context.
func hiding(ctx context.Context, secrets []string) context.Context {
	return context.WithValue(ctx, secretsKey{}, secrets)
}

func (c *client) call(ctx context.Context, method, target string, body []byte) (http.Header, []byte, error) {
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
		wait, _ := time.ParseDuration(response.Header.Get("Retry-After") + "s")
		return nil, nil, &apiError{response.StatusCode, redact(errorText(response.StatusCode, answer), append(slices.Clip(secrets), token)...), min(wait, time.Hour)}
	}
	return response.Header, answer, nil
}

// errorText reads the API's several error bodies.
func errorText(status int, body []byte) string {
	var fields struct{ Title, Detail, Message, Error scalar }
	if json.Unmarshal(body, &fields) != nil {
		if status == http.StatusForbidden {
			return "the request was blocked by the gateway; the connection's user_agent or referer may need setting"
		}
		return http.StatusText(status)
	}
	var gateway struct{ Code, Message scalar }
	if json.Unmarshal([]byte(fields.Error), &gateway) == nil {
		fields.Error = cmp.Or(gateway.Message, gateway.Code)
	}
	text := strings.TrimSpace(strings.Join([]string{fields.Error.text(), fields.Message.text(), fields.Detail.text()}, " "))
	return cmp.Or(text, fields.Title.text(), http.StatusText(status))
}

// read repeats a GET after the faults that pass, a 401 for a valid token among them.
func (c *client) read(ctx context.Context, target string) ([]byte, error) {
	for try := 1; ; try++ {
		_, answer, err := c.call(ctx, http.MethodGet, target, nil)
		_, noAnswer := errors.AsType[*url.Error](err)
		passing := slices.Contains([]int{http.StatusUnauthorized, http.StatusTooManyRequests,
			http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}, providers.StatusOf(err))
		if try == readTries || !noAnswer && !passing || !sleep(ctx, c.pause<<(try-1)) {
			return answer, err
		}
	}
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

// sleep reports whether it lasted, rather than ctx ending.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
