package nubes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/rest"
)

// parseError keeps the token, and the secrets of the request, out of the message.
func parseError(e *rest.Error, request *http.Request, answer rest.Answer) {
	secrets, _ := request.Context().Value(secretsKey{}).([]string)
	token := strings.TrimPrefix(request.Header.Get("Authorization"), bearer)
	secrets = append(slices.Clip(secrets), token)
	setMessage(e, redact(errorText(answer.Status, answer.Body), secrets...))
}

func describeThrottle(e *rest.Error) {
	setMessage(e, fmt.Sprintf("it asks for a pause, of which %s are left", e.RetryAfter.Round(time.Second)))
}

func setMessage(e *rest.Error, detail string) {
	e.Detail = detail
	e.Message = fmt.Sprintf("Nubes answered %d: %s", e.Status, detail)
}

// errorSays reports whether Nubes' own message has one of the texts, which are in lower case.
func errorSays(err error, texts ...string) bool {
	message := strings.ToLower(rest.ErrorOf(err).Detail)
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(message, text) })
}

func unreadableAnswer(_ *http.Request, err error) error {
	if errors.Is(err, providers.ErrTooLarge) {
		return unexpected("%v", err)
	}
	return err
}

func unexpected(format string, args ...any) error {
	return apperr.Errorf(apperr.Unavailable, "Nubes answered in a way that Watchbill does not understand: %s.", fmt.Sprintf(format, args...))
}

type secretsKey struct{}

// withSecrets keeps these values out of the errors of calls made with the context.
func withSecrets(ctx context.Context, secrets []string) context.Context {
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
	messages := slices.DeleteFunc(messagesIn(value), func(text string) bool { return text == "" || text == http.StatusText(status) })
	return cmp.Or(strings.Join(slices.Compact(messages), ": "), http.StatusText(status))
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
		byKey := map[string]any{}
		for key, item := range value {
			byKey[strings.ToLower(key)] = item
		}
		for _, key := range []string{"title", "error", "message", "detail", "description", "errors"} {
			texts = append(texts, messagesIn(byKey[key])...)
		}
		if cmp.Or(texts...) == "" {
			code, _ := byKey["code"].(string)
			return []string{code}
		}
	}
	return texts
}
