package nubes

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"example.com/watchbill/providers"
)

func TestAnAnswerCutShortIsReadAgain(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) == 1 {
			w.Header().Set("Content-Length", "100")
		}
		_, _ = io.WriteString(w, "{}")
	}))
	defer server.Close()
	t.Setenv("NUBES_TEST_TOKEN", "token")
	options := providers.Options{Wrap: func(next http.RoundTripper) http.RoundTripper { return next }}
	c := newClient(options, settings{URL: server.URL, Token: providers.Credential{Env: "NUBES_TEST_TOKEN"}}, time.Millisecond)
	if answer, err := c.read(t.Context(), "/instances"); string(answer) != "{}" || calls.Load() != 2 {
		t.Errorf("got %q and %v after %d calls", answer, err, calls.Load())
	}
}

// FuzzErrorText holds that any error body gives a short message.
func FuzzErrorText(f *testing.F) {
	f.Add([]byte(`{"error":{"code":"X","errors":[{"message":"password=&quot;a&quot;"},"b"]},"TITLE":"Bad Request"}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		if text := redact(errorText(http.StatusBadRequest, body), "token"); text == "" || utf8.RuneCountInString(text) > maxMessage+1 {
			t.Errorf("got %q", text)
		}
	})
}
