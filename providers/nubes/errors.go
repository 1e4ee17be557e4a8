package nubes

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"example.com/watchbill/internal/model/apperr"
)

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
func (e *apiError) Unwrap() error { return apperr.Errorf(apperr.Unavailable, "%s", e.Error()) }

func (e *apiError) says(text string) bool { return strings.Contains(strings.ToLower(e.message), text) }

func (e *apiError) HTTPStatus() int { return e.status }

func unexpected(format string, args ...any) error {
	return apperr.Errorf(apperr.Unavailable, "Nubes answered in a way that Watchbill does not understand: %s.", fmt.Sprintf(format, args...))
}

type secretsKey struct{}

// hiding keeps these values out of the errors of calls made with the context.
func hiding(ctx context.Context, secrets []string) context.Context {
	return context.WithValue(ctx, secretsKey{}, secrets)
}

// errorText reads the API's several error bodies.
func errorText(status int, body []byte) string {
	if !json.Valid(body) {
		if status == http.StatusForbidden {
			return "the request was blocked by the gateway; the connection's user_agent or referer may need setting"
		}
		return http.StatusText(status)
	}
	var value any
	_ = json.Unmarshal(body, &value) // only a number can be out of range
	told := slices.DeleteFunc(messagesIn(value), func(text string) bool { return text == "" || text == http.StatusText(status) })
	return cmp.Or(strings.Join(slices.Compact(told), ": "), http.StatusText(status))
}

// messagesIn finds the texts for people, under keys in either letter case, and in nested errors and lists of them.
func messagesIn(value any) (texts []string) {
	switch value := value.(type) {
	case string:
		return []string{scalar(value).text()}
	case []any:
		for _, item := range value {
			texts = append(texts, messagesIn(item)...)
		}
	case map[string]any:
		under := map[string]any{}
		for key, item := range value {
			under[strings.ToLower(key)] = item
		}
		for _, key := range []string{"title", "error", "message", "detail", "description", "errors"} {
			texts = append(texts, messagesIn(under[key])...)
		}
		if code, _ := under["code"].(string); cmp.Or(texts...) == "" {
			return []string{code}
		}
	}
	return texts
}
