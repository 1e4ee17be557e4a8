package nubes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"example.com/watchbill/providers"
	"example.com/watchbill/providers/rest"
	"example.com/watchbill/providers/sample"
)

// budget is Watchbill's own, since the vendor publishes no limit.
var budget = providers.Budget{Watching: 600, Operating: 300, Asking: 300}

// client adds Nubes' envelopes and calls to the REST client.
type client struct{ *rest.Client }

// newClient takes the backoff before a read's second attempt, which is also the pause after a 429 that names none.
func newClient(o providers.Options, s settings, backoff time.Duration) *client {
	sign := func(request *http.Request, body []byte) error {
		token, err := readToken(o, s.Token)
		if err != nil {
			return err
		}
		request.Header.Set("Authorization", bearer+token)
		request.Header.Set("User-Agent", s.UserAgent)
		if s.Referer != "" {
			request.Header.Set("Referer", s.Referer)
		}
		request.Close = body != nil // The gateway drops connections after a write.
		return nil
	}
	isRetryable := func(err error) bool {
		answer := rest.ErrorOf(err)
		isShortPause := answer.Throttled && answer.RetryAfter <= backoff
		// The gateway sometimes answers 401 to a valid token.
		return rest.IsTransient(err) || isShortPause || answer.Status == http.StatusUnauthorized
	}
	return &client{rest.New(o, rest.Config{
		BaseURL:    s.URL,
		Budget:     budget,
		Sign:       sign,
		ParseError: parseError,
		Unreadable: unreadableAnswer,
		Retry:      rest.Retry{Backoff: backoff, When: isRetryable},
		Throttle:   rest.Throttle{Default: backoff, Describe: describeThrottle},
	})}
}

const bearer = "Bearer "

// readToken also takes a token that was copied together with its scheme.
func readToken(o providers.Options, credential providers.Credential) (string, error) {
	text, err := o.Read(credential)
	if err != nil {
		return "", fmt.Errorf("token: %w", err)
	}
	words := strings.Fields(text)
	if len(words) == 2 && strings.EqualFold(words[0], "Bearer") {
		words = words[1:]
	}
	if len(words) != 1 {
		return "", errors.New("token: it must hold the token alone, on one line")
	}
	return words[0], nil
}

func (c *client) read(ctx context.Context, target string) ([]byte, error) {
	answer, err := c.Get(ctx, target)
	return answer.Body, err
}

// get reads the object under the answer's one key.
func get[T any](ctx context.Context, c *client, target, key string) (record T, err error) {
	answer, err := c.read(ctx, target)
	if err != nil {
		return record, err
	}
	sample.DecodedInto(ctx, target, &record, key)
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
	answer, err := c.Do(ctx, rest.Request{Method: http.MethodPost, Path: target, Body: body})
	if err != nil {
		return "", err
	}
	// The uid comes in a header, as the whole body or in an object, so either decoding may fail.
	var bare scalar
	_ = json.Unmarshal(answer.Body, &bare)
	var object map[string]scalar
	_ = json.Unmarshal(answer.Body, &object)
	for _, candidate := range []string{path.Base(answer.Header.Get("Location")), string(bare), string(object[uidKey])} {
		if isUUID(candidate) {
			return strings.ToLower(candidate), nil
		}
	}
	return "", nil
}
